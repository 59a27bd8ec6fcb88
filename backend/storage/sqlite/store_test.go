package sqlite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/storagetest"
)

// granted opens new stores in which the connection shop may read orders.
func granted(t testing.TB) (*Store, storage.Paths) {
	paths := storage.In(t.TempDir())
	s := openStore(t, paths)
	must(t, storagetest.Change(t.Context(), s, storagetest.AddShop))
	if !storagetest.SnapshotOf(t, s).Policy("shop", nil).AllowsAnything() {
		t.Fatal("the rule does not apply")
	}
	return s, paths
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	content, err := os.ReadFile(from)
	must(t, err)
	must(t, os.WriteFile(to, content, 0o644))
}

func TestACopyOfTheFilesIsAWholePrivateBackup(t *testing.T) {
	paths := storage.In(filepath.Join(t.TempDir(), "odd #% name"))
	if runtime.GOOS != "windows" {
		paths = storage.In(paths.Dir() + "?")
	}
	s := openStore(t, paths)
	storagetest.SaveAll(t, s, storagetest.EveryField())
	backup := storage.In(t.TempDir())
	copyFile(t, paths.Connections, backup.Connections)
	_, err := s.permissions.db.Exec("VACUUM INTO ?", backup.Permissions) // which is not in WAL mode
	must(t, err)
	if got := storagetest.SnapshotOf(t, openStore(t, backup)); !reflect.DeepEqual(got, storagetest.EveryField()) {
		t.Errorf("got %+v", got)
	}
	files, _ := filepath.Glob(filepath.Join(backup.Dir(), "*"))
	for _, file := range append(files, paths.Dir(), paths.Connections+"-wal", paths.Permissions+"-lock") {
		if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to other users (%v)", file, err)
		}
	}
}

func TestEveryFormatIsRead(t *testing.T) {
	for format, paths := range fixtures(t) {
		if got := storagetest.SnapshotOf(t, openStore(t, paths)); !reflect.DeepEqual(got, storagetest.EveryField()) {
			t.Errorf("%s gave %+v", format, got)
		}
	}
}

func TestTheOptionPipelineIsDropped(t *testing.T) {
	paths := storage.In(t.TempDir())
	old, err := openFile(paths.Connections, "connection store", connectionsMigrations[:1])
	must(t, err)
	_, err = old.db.Exec(`INSERT INTO connections VALUES ('1', 'a', '{"options":{"pipeline":"off"}}'),
		('2', 'b', '{"options":{"pipeline":"off","k":"v"}}'), ('3', 'c', '{}')`)
	must(t, errors.Join(err, old.close()))
	want := []storage.Connection{
		{ID: "1", Name: "a"}, {ID: "2", Name: "b", Options: map[string]string{"k": "v"}}, {ID: "3", Name: "c"},
	}
	if got := storagetest.SnapshotOf(t, openStore(t, paths)).Connections; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestANewConnectionInheritsNothingFromACrash(t *testing.T) {
	s, _ := granted(t)
	_, err := s.connections.db.Exec("DELETE FROM connections") // as if only the first of the two files had committed
	must(t, err)
	must(t, storagetest.Change(t.Context(), s, func(e storage.Edit) error {
		return e.AddConnection(&storage.Connection{Name: "shop"})
	}))
	if storagetest.SnapshotOf(t, s).Policy("shop", nil).AllowsAnything() {
		t.Error("the old connection's rule applies")
	}
}

const rulesEach = 5

func addRule(connection string) func(storage.Edit) error {
	return func(e storage.Edit) error { return e.SaveRule(storagetest.AllowOrders(connection)) }
}

func addOwnConnection(dir string) error {
	s, err := OpenStore(storage.In(dir))
	if err != nil {
		return err
	}
	own := &storage.Connection{Name: fmt.Sprint("process", os.Getpid())}
	err = storagetest.Change(context.Background(), s, func(e storage.Edit) error { return e.AddConnection(own) })
	for range rulesEach {
		err = errors.Join(err, storagetest.Change(context.Background(), s, addRule(own.Name)))
	}
	return errors.Join(err, s.Close())
}

func TestProcessesCreateAndWriteAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	var processes [8]*exec.Cmd
	for i := range processes {
		processes[i] = otherProcess(t, "add", dir)
		processes[i].Stdout = os.Stderr
		must(t, processes[i].Start())
	}
	for _, process := range processes {
		must(t, process.Wait())
	}
	got := storagetest.SnapshotOf(t, openStore(t, storage.In(dir)))
	if len(got.Connections) != len(processes) || len(got.Rules) != len(processes)*rulesEach {
		t.Errorf("got %d connections and %d rules", len(got.Connections), len(got.Rules))
	}
}

const firstFormat = "CREATE TABLE t (a); INSERT INTO t VALUES ('kept')"

func migrateEndlessly(path string) error {
	_, err := openFile(path, "test file", []string{firstFormat, `ALTER TABLE t ADD b;
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e8)
		INSERT INTO t (a) SELECT i FROM n`})
	return err
}

func TestAKilledMigrationLeavesTheOldFormat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.db")
	f, err := openFile(path, "test file", []string{firstFormat})
	must(t, err)
	must(t, f.close())
	migrating := otherProcess(t, "migrate", path)
	must(t, migrating.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if wal, err := os.Stat(path + "-wal"); err == nil && wal.Size() > 100_000 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the migration never wrote")
		}
	}
	must(t, migrating.Process.Kill())
	_ = migrating.Wait()

	f, err = openFile(path, "test file", []string{firstFormat, "ALTER TABLE t ADD b DEFAULT 'migrated'"})
	must(t, err)
	defer f.close()
	var rows string
	must(t, f.db.QueryRow("SELECT group_concat(a || ' ' || b) FROM t").Scan(&rows))
	if rows != "kept migrated" {
		t.Errorf("got %.40q", rows)
	}
}

// skipOnWindows is for tests that remove or replace an open file.
func skipOnWindows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let an open file be removed")
	}
}

func TestAFileThatGoesBadAllowsNothing(t *testing.T) {
	skipOnWindows(t)
	run := func(statement string) func(*testing.T, *Store, string) {
		return func(t *testing.T, s *Store, _ string) {
			_, err := s.permissions.db.Exec(statement)
			must(t, err)
		}
	}
	const replaced = "removed or replaced"
	for name, c := range map[string]struct {
		harm  func(t *testing.T, s *Store, path string)
		words string
	}{
		"removed": {func(t *testing.T, _ *Store, path string) { must(t, os.Remove(path)) }, replaced},
		"WAL removed, and then a change elsewhere": {func(t *testing.T, _ *Store, path string) {
			must(t, errors.Join(os.Remove(path+"-wal"), os.Remove(path+"-shm")))
			must(t, otherProcess(t, "add", filepath.Dir(path)).Run())
		}, replaced},
		"emptied": {func(t *testing.T, _ *Store, path string) { must(t, os.Truncate(path, 0)) }, replaced},
		"replaced": {func(t *testing.T, _ *Store, path string) {
			copyFile(t, path, path+".new")
			must(t, os.Rename(path+".new", path))
		}, replaced},
		"overwritten": {func(t *testing.T, _ *Store, path string) {
			must(t, os.WriteFile(path, bytes.Repeat([]byte("junk"), 50_000), 0o600))
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second))) // past the clock's granularity
		}, "is damaged"},
		"newer":          {run("PRAGMA user_version = 99"), "has format 99"},
		"unknown effect": {run("UPDATE rules SET effect = 'forbid'"), "is damaged"},
		"unknown action": {run("UPDATE rules SET actions = 'select,drop'"), "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			s, paths := granted(t)
			c.harm(t, s, paths.Permissions)
			for range 2 {
				_, err := s.Snapshot(t.Context())
				wantFault(t, err, fault.Unavailable, c.words)
				if fault.From(err).Hint.IsZero() {
					t.Error("there is no hint")
				}
			}
			wantFault(t, storagetest.Change(t.Context(), s, addRule("shop")), fault.Unavailable, c.words)
			_ = s.Close()
			if c.words == replaced { // which a restart mends
				return
			}
			again, err := OpenStore(paths)
			if err == nil {
				defer again.Close()
				_, err = again.Snapshot(t.Context())
			}
			wantFault(t, err, fault.Unavailable, c.words)
		})
	}
}

func TestALockedFileIsReadButNotChanged(t *testing.T) {
	for name, lock := range map[string]func(*file) (func(), error){
		"by a stuck Drawbridge": (*file).lock,
		"by another program": func(f *file) (func(), error) {
			tx, err := f.db.Begin()
			return func() { _ = tx.Rollback() }, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			holder, paths := granted(t)
			unlock, err := lock(holder.permissions.file)
			must(t, err)
			s := openStore(t, paths)
			remove := func(e storage.Edit) error { return e.RemoveConnection("shop") }
			wantFault(t, storagetest.Change(t.Context(), s, remove), fault.Unavailable, "is locked")
			if len(storagetest.SnapshotOf(t, s).Rules) != 1 {
				t.Error("the rule is gone")
			}
			unlock()
			must(t, storagetest.Change(t.Context(), s, remove))
		})
	}
}

func TestAFullDiskChangesNothing(t *testing.T) {
	s, _ := granted(t)
	err := storagetest.Change(t.Context(), s, func(e storage.Edit) error {
		_, err := e.(*storeEdit).permissions.tx.Exec("PRAGMA max_page_count = 1")
		long := storagetest.AllowOrders("shop")
		long.Label = strings.Repeat("x", 100_000)
		return cmp.Or(err, e.RemoveRule(1), e.SaveRule(long))
	})
	wantFault(t, err, fault.Unavailable, "is full")
	if rules := storagetest.SnapshotOf(t, s).Rules; len(rules) != 1 || rules[0].ID != 1 {
		t.Errorf("got %d rules", len(rules))
	}
}

func BenchmarkSnapshot(b *testing.B) {
	s, _ := granted(b)
	for b.Loop() {
		storagetest.SnapshotOf(b, s).Policy("shop", nil)
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, rules := range []int{1, 5000} {
		s, paths := granted(b)
		must(b, storagetest.Change(b.Context(), s, func(e storage.Edit) (err error) {
			for i := 1; i < rules && err == nil; i++ {
				err = addRule("shop")(e)
			}
			return err
		}))
		b.Run(fmt.Sprint(rules, " rules"), func(b *testing.B) {
			for b.Loop() {
				again, err := OpenStore(paths)
				must(b, err)
				storagetest.SnapshotOf(b, again)
				must(b, again.Close())
			}
		})
	}
}

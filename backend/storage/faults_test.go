package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/fault"
)

// TestMain lets the tests start this program again as another process on the same files.
func TestMain(m *testing.M) {
	var err error
	switch path := os.Getenv("STORE_TEST_PATH"); os.Getenv("STORE_TEST_JOB") {
	case "add":
		err = addMine(path)
	case "migrate":
		_, err = OpenFile(path, "test file", []string{firstFormat, "ALTER TABLE t ADD b;" + endlessInsert})
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func another(t *testing.T, job, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "STORE_TEST_JOB="+job, "STORE_TEST_PATH="+path)
	cmd.Stdout = os.Stderr
	must(t, cmd.Start())
	return cmd
}

const rulesEach = 5

func addMine(dir string) error {
	s, err := Open(In(dir))
	if err != nil {
		return err
	}
	name := fmt.Sprint("process", os.Getpid())
	err = s.Change(context.Background(), func(e *Edit) error { return e.AddConnection(&Connection{Name: name}) })
	for range rulesEach {
		err = errors.Join(err, s.Change(context.Background(), func(e *Edit) error { return e.SaveRule(allowOrders(name)) }))
	}
	return errors.Join(err, s.Close())
}

func TestProcessesCreateAndWriteAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	var processes [8]*exec.Cmd
	for i := range processes {
		processes[i] = another(t, "add", dir)
	}
	for _, process := range processes {
		must(t, process.Wait())
	}
	if got := snapshotOf(t, open(t, In(dir))); len(got.Connections) != len(processes) || len(got.Rules) != len(processes)*rulesEach {
		t.Errorf("got %d connections and %d rules", len(got.Connections), len(got.Rules))
	}
}

const (
	firstFormat   = "CREATE TABLE t (a); INSERT INTO t VALUES ('kept')"
	endlessInsert = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e8) INSERT INTO t (a) SELECT i FROM n"
)

func TestAKilledMigrationLeavesTheOldFormat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.db")
	db, err := OpenFile(path, "test file", []string{firstFormat})
	must(t, err)
	must(t, db.Close())
	migrating := another(t, "migrate", path)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if wal, err := os.Stat(path + "-wal"); err == nil && wal.Size() > 100_000 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the migration never wrote")
		}
	}
	must(t, migrating.Process.Kill())
	_ = migrating.Wait()

	db, err = OpenFile(path, "test file", []string{firstFormat, "ALTER TABLE t ADD b DEFAULT 'migrated'"})
	must(t, err)
	defer db.Close()
	var rows string
	must(t, db.QueryRow("SELECT group_concat(a || ' ' || b) FROM t").Scan(&rows))
	if rows != "kept migrated" {
		t.Errorf("got %.40q", rows)
	}
}

func TestAFileThatGoesBadAllowsNothing(t *testing.T) {
	run := func(statement string) func(*testing.T, *Store, string) {
		return func(t *testing.T, s *Store, _ string) {
			_, err := s.permissions.DB.Exec(statement)
			must(t, err)
		}
	}
	for name, c := range map[string]struct {
		harm  func(t *testing.T, s *Store, path string)
		words string
		lasts bool // even after a restart
	}{
		"removed": {func(t *testing.T, _ *Store, path string) { must(t, os.Remove(path)) }, "removed or replaced", false},
		"WAL removed, and then a change elsewhere": {func(t *testing.T, _ *Store, path string) {
			must(t, errors.Join(os.Remove(path+"-wal"), os.Remove(path+"-shm")))
			must(t, another(t, "add", filepath.Dir(path)).Wait())
		}, "removed or replaced", false},
		"emptied": {func(t *testing.T, _ *Store, path string) { must(t, os.Truncate(path, 0)) }, "removed or replaced", false},
		"replaced": {func(t *testing.T, _ *Store, path string) {
			copyFile(t, path, path+".new")
			must(t, os.Rename(path+".new", path))
		}, "removed or replaced", false},
		"overwritten": {func(t *testing.T, _ *Store, path string) {
			must(t, os.WriteFile(path, bytes.Repeat([]byte("junk"), 50_000), 0o600))
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second))) // past the clock's granularity
		}, "is damaged", true},
		"newer":          {run("PRAGMA user_version = 99"), "has format 99", true},
		"unknown effect": {run("UPDATE rules SET effect = 'forbid'"), "is damaged", true},
		"unknown action": {run("UPDATE rules SET actions = 'select,drop'"), "is damaged", true},
	} {
		t.Run(name, func(t *testing.T) {
			s, paths := granted(t)
			c.harm(t, s, paths.Permissions)
			for range 2 {
				_, err := s.Snapshot(t.Context())
				wantFault(t, err, fault.Unavailable, c.words)
			}
			wantFault(t, s.Change(t.Context(), func(e *Edit) error { return e.SaveRule(allowOrders("shop")) }), fault.Unavailable, c.words)
			if _ = s.Close(); c.lasts {
				again, err := Open(paths)
				if err == nil {
					defer again.Close()
					_, err = again.Snapshot(t.Context())
				}
				wantFault(t, err, fault.Unavailable, c.words)
			}
		})
	}
}

func TestALockedFileIsReadButNotChanged(t *testing.T) {
	for name, lock := range map[string]func(*File) (func(), error){
		"by a stuck Drawbridge": (*File).Lock,
		"by another program": func(f *File) (func(), error) {
			tx, err := f.DB.Begin()
			return func() { _ = tx.Rollback() }, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			holder, paths := granted(t)
			unlock, err := lock(holder.permissions.File)
			must(t, err)
			s, remove := open(t, paths), func(e *Edit) error { return e.RemoveConnection("shop") }
			wantFault(t, s.Change(t.Context(), remove), fault.Unavailable, "is locked")
			if len(snapshotOf(t, s).Rules) != 1 {
				t.Error("the rule is gone")
			}
			unlock()
			must(t, s.Change(t.Context(), remove))
		})
	}
}

func TestAFullDiskChangesNothing(t *testing.T) {
	s, _ := granted(t)
	err := s.Change(t.Context(), func(e *Edit) error {
		_, err := e.permissions.tx.Exec("PRAGMA max_page_count = 1")
		long := allowOrders("shop")
		long.Label = strings.Repeat("x", 100_000)
		return cmp.Or(err, e.RemoveRule(1), e.SaveRule(long))
	})
	wantFault(t, err, fault.Unavailable, "is full")
	if rules := snapshotOf(t, s).Rules; len(rules) != 1 || rules[0].ID != 1 {
		t.Errorf("got %d rules", len(rules))
	}
}

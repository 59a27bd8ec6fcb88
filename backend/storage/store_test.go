package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, paths Paths) *Store {
	t.Helper()
	s, err := Open(paths)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func snapshotOf(t testing.TB, s *Store) *Snapshot {
	t.Helper()
	snapshot, err := s.Snapshot(t.Context())
	must(t, err)
	return snapshot
}

var orders = policy.Object{Kind: policy.Table, Schema: "public", Name: "orders"}

func allowOrders(connection string) *policy.Rule {
	return &policy.Rule{Connection: connection, Effect: policy.Allow, Kind: policy.Table, Schema: "public", Name: "orders", Actions: policy.Select}
}

func addShop(e *Edit) error {
	return errors.Join(e.AddConnection(&Connection{Name: "shop", Engine: "postgres"}), e.SaveRule(allowOrders("shop")))
}

// granted opens new stores in which the connection shop may read orders.
func granted(t testing.TB) (*Store, Paths) {
	paths := In(t.TempDir())
	s := open(t, paths)
	must(t, s.Change(t.Context(), addShop))
	if !snapshotOf(t, s).Policy("shop", nil).Decide(orders, policy.Select).Allowed {
		t.Fatal("the rule does not apply")
	}
	return s, paths
}

func wantFault(t *testing.T, err error, code fault.Code, words string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), words) || fault.From(err).Hint.IsZero() {
		t.Fatalf("got %v, want %s with %q and a hint", err, code, words)
	}
}

// everyField is what the fixtures in testdata hold.
func everyField() *Snapshot {
	created := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	return &Snapshot{
		Connections: []Connection{{
			ID: "abc", Name: "shop", Revision: 1, Engine: "mssql", Host: "db.example.com", Port: 1433, Instance: "A", Database: "shop", User: "app",
			Options: map[string]string{"k": "v"}, Auth: Auth{Stored: "vault"}, TLS: TLS{"verify-ca", "/ca", "/cert", "/key"},
			SSH: &SSH{"me@example.com", []string{"hop"}, "/id", "/hosts", Auth{Env: "PW"}}, Description: "Läden", Colour: "red", Tag: "production",
			Limits: Limits{1, 2, 3, 4}, NoUndo: true, ClientApproval: true, HashSQL: true, ScrubText: true,
		}},
		Rules: []policy.Rule{
			{ID: 1, Connection: "shop", Role: "r", Effect: policy.Allow, Kind: policy.View, Schema: "dbo", Name: "v", Actions: policy.Select | policy.Trust, Label: "why", Digests: []string{"aa", "bb"}},
			{ID: 2, Connection: "shop", Effect: policy.Deny, Kind: policy.Role, Name: "*", Actions: policy.Assign},
		},
		Shields: []policy.Shield{
			{ID: 3, Connection: "shop", Treatment: policy.Mask, Schema: "dbo", Table: "t", Column: "c", Style: policy.Last4},
			{ID: 4, Connection: "shop", Role: "r", Treatment: policy.Filter, Schema: "dbo", Table: "t", Predicate: "c = 'x'"},
		},
		Tokens: []Token{{"ci", "00ff", policy.Roles{"r"}, 5, created, created.Add(time.Hour)}, {Name: "laptop", SHA256: "ff00", Created: created}},
	}
}

func TestEveryFieldComesBack(t *testing.T) {
	paths := In(filepath.Join(t.TempDir(), "odd ?#% name"))
	s, all := open(t, paths), everyField()
	must(t, s.Change(t.Context(), func(e *Edit) error {
		return errors.Join(e.AddConnection(&all.Connections[0]), e.SaveRule(&all.Rules[0]), e.SaveRule(&all.Rules[1]),
			e.SaveShield(&all.Shields[0]), e.SaveShield(&all.Shields[1]), e.AddToken(&all.Tokens[0]), e.AddToken(&all.Tokens[1]))
	}))
	// The files alone, copied while they are open, are a whole backup.
	backup := In(t.TempDir())
	copyFile(t, paths.Connections, backup.Connections)
	copyFile(t, paths.Permissions, backup.Permissions)
	if got := snapshotOf(t, open(t, backup)); !reflect.DeepEqual(got, everyField()) {
		t.Errorf("got %+v", got)
	}
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(backup.Audit), "*"))
	for _, file := range append(files, paths.Dir(), paths.Connections+"-wal", paths.Permissions+"-lock") {
		if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to other users (%v)", file, err)
		}
	}
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	content, err := os.ReadFile(from)
	must(t, err)
	must(t, os.WriteFile(to, content, 0o644))
}

// A new format adds a folder to testdata, and the old ones stay as they are.
func TestEveryFormatIsRead(t *testing.T) {
	formats, _ := filepath.Glob("testdata/format*")
	if len(formats) < max(len(connectionsMigrations), len(permissionsMigrations)) {
		t.Fatal("a format has no fixture")
	}
	for _, format := range formats {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(format)))
		if got := snapshotOf(t, open(t, In(dir))); !reflect.DeepEqual(got, everyField()) {
			t.Errorf("%s gave %+v", format, got)
		}
	}
}

func TestSnapshotFollowsOtherWriters(t *testing.T) {
	writer, paths := granted(t)
	reader := open(t, paths)
	first := snapshotOf(t, reader)
	must(t, writer.Change(t.Context(), func(*Edit) error { return nil }))
	if again := snapshotOf(t, reader); again != first || again.Policy("shop", nil) != first.Policy("shop", nil) {
		t.Error("nothing changed, yet it was loaded again")
	}
	for range 20 {
		deny := allowOrders("shop")
		deny.Effect = policy.Deny
		for _, edit := range []func(*Edit) error{func(e *Edit) error { return e.SaveRule(deny) }, func(e *Edit) error { return e.RemoveRule(deny.ID) }} {
			before := snapshotOf(t, reader).Policy("shop", nil).Decide(orders, policy.Select).Allowed
			must(t, writer.Change(t.Context(), edit))
			if snapshotOf(t, reader).Policy("shop", nil).Decide(orders, policy.Select).Allowed == before {
				t.Fatal("a change did not apply to the next snapshot")
			}
		}
	}
}

func TestAFailedChangeLeavesNothing(t *testing.T) {
	s := open(t, In(t.TempDir()))
	err := s.Change(t.Context(), func(e *Edit) error { return errors.Join(addShop(e), e.RemoveRule(9)) })
	wantFault(t, err, fault.Invalid, "no rule or shield 9")
	if got := snapshotOf(t, s); len(got.Connections)+len(got.Rules) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestANewConnectionInheritsNothing(t *testing.T) {
	s, _ := granted(t)
	// As after a crash between the two files' commits.
	_, err := s.connections.DB.Exec("DELETE FROM connections")
	must(t, err)
	must(t, s.Change(t.Context(), func(e *Edit) error { return e.AddConnection(&Connection{Name: "shop"}) }))
	if snapshotOf(t, s).Policy("shop", nil).AllowsAnything() {
		t.Error("the old connection's rule applies")
	}
}

func TestAStaleEditIsRefused(t *testing.T) {
	s, _ := granted(t)
	mine, theirs := *snapshotOf(t, s).Connection("shop"), *snapshotOf(t, s).Connection("shop")
	must(t, s.Change(t.Context(), func(e *Edit) error { return e.UpdateConnection(&theirs) }))
	wantFault(t, s.Change(t.Context(), func(e *Edit) error { return e.UpdateConnection(&mine) }), fault.Changed, "in the meantime")
}

func TestLocate(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, dir)
	}
	for _, name := range []string{DirVariable, ConnectionsVariable, PermissionsVariable, AuditVariable} {
		t.Setenv(name, "")
	}
	if paths, err := Locate(); err != nil || !strings.HasPrefix(paths.Dir(), dir) || filepath.Base(paths.Dir()) != "drawbridge" {
		t.Errorf("got %v, %v", paths, err)
	}
	want := In(dir)
	want.Audit = filepath.Join(dir, "logs", "a.db")
	t.Setenv(DirVariable, dir)
	t.Setenv(AuditVariable, want.Audit)
	if paths, err := Locate(); err != nil || paths != want || !paths.Holds(filepath.Join(dir, "logs", "undo.db")) || paths.Holds(filepath.Join(dir, "shop.db")) {
		t.Errorf("got %v, %v", paths, err)
	}
}

func BenchmarkSnapshot(b *testing.B) {
	s, _ := granted(b)
	for b.Loop() {
		snapshotOf(b, s).Policy("shop", nil)
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, rules := range []int{1, 5000} {
		s, paths := granted(b)
		must(b, s.Change(b.Context(), func(e *Edit) (err error) {
			for i := 1; i < rules && err == nil; i++ {
				err = e.SaveRule(allowOrders("shop"))
			}
			return err
		}))
		b.Run(fmt.Sprint(rules, " rules"), func(b *testing.B) {
			for b.Loop() {
				again, err := Open(paths)
				must(b, err)
				snapshotOf(b, again)
				must(b, again.Close())
			}
		})
	}
}

package storage

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestLocate(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, dir)
	}
	for _, name := range []string{DirVariable, ConnectionsVariable, PermissionsVariable, AuditVariable} {
		t.Setenv(name, "")
	}
	paths, err := Locate()
	if err != nil || !strings.HasPrefix(paths.Dir(), dir) || filepath.Base(paths.Dir()) != "drawbridge" {
		t.Errorf("got %v, %v", paths, err)
	}
	want := In(dir)
	want.Audit = filepath.Join(dir, "logs", "a.db")
	t.Setenv(DirVariable, dir)
	t.Setenv(AuditVariable, want.Audit)
	if paths, err = Locate(); err != nil || paths != want {
		t.Errorf("got %v, %v", paths, err)
	}
	for name, own := range map[string]bool{"undo.db": true, "approvals.db": true, "a.db-wal": true, "shop.db": false} {
		if paths.Holds(filepath.Join(dir, "logs", name)) != own {
			t.Errorf("Holds is wrong about %s", name)
		}
	}
}

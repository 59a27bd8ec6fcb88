//go:build !windows

package approval

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"drawbridge/backend/fault"
)

func onlyAddress(t *testing.T, dir string) (address string) {
	t.Helper()
	notices := approvers(dir).notices()
	if len(notices) != 1 {
		t.Fatalf("notices: %v", notices)
	}
	for _, address = range notices {
	}
	return address
}

func TestSocketThatOthersCouldReachIsNotAsked(t *testing.T) {
	spoilers := map[string]func(folder string) error{
		"open to all": func(folder string) error { return os.Chmod(folder, 0o777) },
	}
	if os.Geteuid() == 0 {
		spoilers["another user's"] = func(folder string) error { return os.Chown(folder, 65534, 65534) }
	}
	for name, spoil := range spoilers {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			attach(t, dir, "window")
			if err := spoil(filepath.Dir(onlyAddress(t, dir))); err != nil {
				t.Fatal(err)
			}
			wantCode(t, await(t, ask(t.Context(), dir, &Request{})).err, fault.NeedsApproval)
		})
	}
}

func TestOpenFolderGetsAPrivateSocketElsewhere(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(string(approvers(dir)), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(string(approvers(dir)), 0o755); err != nil {
		t.Fatal(err)
	}
	attach(t, dir, "window")
	if err := checkPrivate(filepath.Dir(onlyAddress(t, dir))); err != nil {
		t.Error(err)
	}
}

func TestKilledApproverIsAbsentAndSweptAway(t *testing.T) {
	dir := t.TempDir()
	listener, err := approvers(dir).post()
	if err != nil {
		t.Fatal(err)
	}
	dead := onlyAddress(t, dir)
	socket := listener.(*posted).Listener.(*net.UnixListener)
	socket.SetUnlinkOnClose(false)
	_ = socket.Close()
	wantCode(t, await(t, ask(t.Context(), dir, &Request{})).err, fault.NeedsApproval)
	attach(t, dir, "window")
	if _, err := os.Lstat(dead); err == nil || onlyAddress(t, dir) == dead {
		t.Error("the dead approver's socket is still there")
	}
}

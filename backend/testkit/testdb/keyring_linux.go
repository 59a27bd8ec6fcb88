package testdb

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
)

// Keyring is a real gnome-keyring, unlocked, on a session bus of its own.
type Keyring struct {
	// Address is the value for DBUS_SESSION_BUS_ADDRESS.
	Address string
	// Dir holds the keyring's files.
	Dir string

	daemon *os.Process
	bus    *dbus.Conn
}

// StartKeyring starts one that ends with the test. It changes no variable of this process.
func StartKeyring(t testing.TB) *Keyring {
	t.Helper()
	dir, err := os.MkdirTemp("", "drawbridge-keyring-") // a socket's path must be short
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	k := &Keyring{Address: "unix:path=" + filepath.Join(dir, "bus"), Dir: dir}
	config := filepath.Join(dir, "bus.conf")
	check(t, os.WriteFile(config,
		fmt.Appendf(nil, `<busconfig><type>session</type><listen>%s</listen><policy context="default">
		<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`, k.Address),
		0o600))

	k.start(t, func() (err error) {
		k.bus, err = dbus.Connect(k.Address)
		return err
	}, "dbus-daemon", "--nofork", "--config-file="+config)
	t.Cleanup(func() { _ = k.bus.Close() })
	k.daemon = k.start(t, func() error {
		_, err := k.bus.Object("org.freedesktop.secrets", loginCollection).GetProperty(
			"org.freedesktop.Secret.Collection.Locked")
		return err
	}, "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	return k
}

const loginCollection = "/org/freedesktop/secrets/collection/login"

func (k *Keyring) start(t testing.TB, ready func() error, argv ...string) *os.Process {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = []string{"HOME=" + k.Dir, "XDG_RUNTIME_DIR=" + k.Dir, "DBUS_SESSION_BUS_ADDRESS=" + k.Address}
	cmd.Stdin = strings.NewReader("login password")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // the signal comes when this thread ends
	t.Cleanup(runtime.UnlockOSThread)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for deadline := time.Now().Add(time.Minute); ready() != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s did not start: %v", argv[0], ready())
		}
	}
	return cmd.Process
}

// Lock locks the keyring. Nothing on its bus can ask for the password.
func (k *Keyring) Lock(t testing.TB) {
	t.Helper()
	check(t, k.bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").
		Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{loginCollection}).Err)
}

// Items counts the secrets that the keyring holds.
func (k *Keyring) Items(t testing.TB) int {
	t.Helper()
	var items []dbus.ObjectPath
	check(t, k.bus.Object("org.freedesktop.secrets", loginCollection).StoreProperty(
		"org.freedesktop.Secret.Collection.Items", &items))
	return len(items)
}

// Freeze makes the keyring stop answering, until thaw is called.
func (k *Keyring) Freeze(t testing.TB) (thaw func()) {
	t.Helper()
	check(t, k.daemon.Signal(syscall.SIGSTOP))
	return func() { check(t, k.daemon.Signal(syscall.SIGCONT)) }
}

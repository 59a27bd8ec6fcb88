package secret

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	busVariable = "DBUS_SESSION_BUS_ADDRESS"
	busFile     = "session-bus"
)

// inDesktopSession runs a keyring operation once the session bus is known. Left to itself, the D-Bus library
// would start a daemon when it finds no bus. MCP clients strip the environment, so the socket that last worked
// is noted in the data folder.
func inDesktopSession(dir string, operation func() error) error {
	note := filepath.Join(dir, busFile)
	noted, _ := os.ReadFile(note)
	address := os.Getenv(busVariable)
	if address == "" || strings.HasPrefix(address, "autolaunch:") {
		socket := firstOwnSocket(string(noted), os.ExpandEnv("$XDG_RUNTIME_DIR/bus"),
			fmt.Sprintf("/run/user/%d/bus", os.Getuid()))
		if socket == "" {
			return errors.New("there is no D-Bus session bus")
		}
		address = "unix:path=" + (&url.URL{Path: socket}).EscapedPath()
		if err := os.Setenv(busVariable, address); err != nil {
			return err
		}
		// The next login may put the bus elsewhere.
		defer func() { _ = os.Unsetenv(busVariable) }()
	}
	if err := operation(); err != nil {
		return err
	}
	if socket := socketOf(address); socket != "" && socket != string(noted) {
		_ = replaceFile(note, []byte(socket)) // the usual places still serve without it
	}
	return nil
}

// firstOwnSocket passes over other users' sockets: a name under /tmp is anybody's once its session has ended.
func firstOwnSocket(paths ...string) string {
	for _, path := range paths {
		var info syscall.Stat_t
		if syscall.Lstat(path, &info) == nil && info.Mode&syscall.S_IFMT == syscall.S_IFSOCK &&
			int(info.Uid) == os.Getuid() {
			return path
		}
	}
	return ""
}

func socketOf(address string) string {
	escaped, isPath := strings.CutPrefix(address, "unix:path=")
	if !isPath {
		return ""
	}
	if end := strings.IndexAny(escaped, ",;"); end >= 0 {
		escaped = escaped[:end]
	}
	path, _ := url.PathUnescape(escaped)
	return path
}

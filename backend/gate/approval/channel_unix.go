//go:build !windows

package approval

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const sparePrefix = "drawbridge-channel-"

var errNotPrivate = errors.New("the channel's folder is open to another user")

// listen opens a socket beside the notice. A socket's path holds about 100 bytes, and some file systems hold no
// sockets at all, so the second choice is a private folder in /tmp: $TMPDIR may be too long as well.
func listen(name string) (net.Listener, string, error) {
	listener, address, err := listenAt(name + ".sock")
	if err == nil {
		return listener, address, nil
	}
	spare, err := os.MkdirTemp("/tmp", sparePrefix)
	if err != nil {
		return nil, "", err
	}
	if listener, address, err = listenAt(filepath.Join(spare, "channel.sock")); err != nil {
		_ = os.Remove(spare)
	}
	return listener, address, err
}

func listenAt(path string) (net.Listener, string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, "", err
	}
	if err := checkPrivate(filepath.Dir(path)); err != nil {
		return nil, "", err
	}
	listener, err := net.Listen("unix", path)
	return listener, path, err
}

// dial checks the folder first: once a dead approver's folder has left /tmp, anybody can make one of that name.
func dial(address string) (net.Conn, error) {
	if err := checkPrivate(filepath.Dir(address)); err != nil {
		return nil, err
	}
	return net.DialTimeout("unix", address, dialTimeout)
}

func checkPrivate(folder string) error {
	info, err := os.Lstat(folder)
	if err != nil {
		return err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() || info.Mode().Perm()&0o077 != 0 {
		return errNotPrivate
	}
	return nil
}

// abandoned reports whether a failure to dial means that nobody will ever answer there.
func abandoned(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

func release(address string) {
	if info, err := os.Lstat(address); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(address)
	}
	if folder := filepath.Dir(address); strings.HasPrefix(filepath.Base(folder), sparePrefix) {
		_ = os.Remove(folder)
	}
}

package mcp

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// OpenStdin returns the standard input in non-blocking mode, so that Go waits for it in its poller. A blocking read
// holds on to its thread, and the request that was just read has to wait until another thread has woken up.
func OpenStdin() (in *os.File, restore func()) {
	unchanged := func() {}
	if !isOwnPipe(os.Stdin) {
		return os.Stdin, unchanged
	}
	flags, err := unix.FcntlInt(uintptr(unix.Stdin), unix.F_GETFL, 0)
	if err != nil {
		return os.Stdin, unchanged
	}
	duplicate, err := unix.FcntlInt(uintptr(unix.Stdin), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.Stdin, unchanged
	}
	_ = unix.SetNonblock(duplicate, true) // it works without, only more slowly
	restore = func() { _, _ = unix.FcntlInt(uintptr(unix.Stdin), unix.F_SETFL, flags) }
	return os.NewFile(uintptr(duplicate), os.Stdin.Name()), restore
}

// isOwnPipe is false of a terminal, whose mode is its shell's too, and of a socket that is also an output.
func isOwnPipe(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return false
	}
	stdout, _ := os.Stdout.Stat()
	stderr, _ := os.Stderr.Stat()
	return !os.SameFile(info, stdout) && !os.SameFile(info, stderr)
}

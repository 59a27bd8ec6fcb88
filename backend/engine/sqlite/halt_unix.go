//go:build unix

package sqlite

import "golang.org/x/sys/unix"

func setAccess(memory []byte, allowed bool) error {
	protection := unix.PROT_NONE
	if allowed {
		protection = unix.PROT_READ | unix.PROT_WRITE
	}
	return unix.Mprotect(memory, protection)
}

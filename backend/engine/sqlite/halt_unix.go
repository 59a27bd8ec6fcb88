//go:build unix

package sqlite

import "golang.org/x/sys/unix"

func setAccess(memory []byte, allowed bool) {
	protection := unix.PROT_NONE
	if allowed {
		protection = unix.PROT_READ | unix.PROT_WRITE
	}
	_ = unix.Mprotect(memory, protection) // nothing more can be done
}

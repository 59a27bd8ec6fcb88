//go:build !windows

package clientconfig

import "syscall"

func withoutConsole() *syscall.SysProcAttr { return nil }

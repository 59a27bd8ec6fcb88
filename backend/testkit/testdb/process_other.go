//go:build !linux

package testdb

import (
	"os/exec"
	"syscall"
)

const quitSignal = syscall.SIGQUIT

func confine(*exec.Cmd) {}

func handOver(string) error { return nil }

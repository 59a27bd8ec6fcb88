//go:build !windows

package secret

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand gives the command a session of its own, so that a timeout ends its children too, and so that it
// cannot draw a prompt on the terminal of the MCP client.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

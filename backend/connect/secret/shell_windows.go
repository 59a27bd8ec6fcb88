package secret

import (
	"context"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

// shellCommand hands the line to cmd.exe as it is: cmd does not follow the quoting that os/exec applies.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	system, _ := windows.GetSystemDirectory()
	command := exec.CommandContext(ctx, filepath.Join(system, "cmd.exe"))
	command.SysProcAttr = &syscall.SysProcAttr{
		CmdLine: `cmd.exe /d /s /c "` + line + `"`, CreationFlags: windows.CREATE_NO_WINDOW,
	}
	return command
}

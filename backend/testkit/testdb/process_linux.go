package testdb

import (
	"os"
	"os/exec"
	"syscall"
)

// quitSignal ends PostgreSQL at once, and MySQL and MariaDB in good order.
const quitSignal = syscall.SIGQUIT

const nobody = 65534

// confine has the program end with the test process. The servers refuse to run as root.
func confine(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: quitSignal}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
}

// handOver gives a file to the user that the servers run as.
func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

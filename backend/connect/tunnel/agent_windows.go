package tunnel

import (
	"context"
	"io"
	"os"
)

func dialAgent(context.Context) (io.ReadWriteCloser, error) {
	return os.OpenFile(`\\.\pipe\openssh-ssh-agent`, os.O_RDWR, 0)
}

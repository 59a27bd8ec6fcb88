package approval

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"strings"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

const pipePrefix = `\\.\pipe\drawbridge-`

var errNotPrivate = errors.New("the channel belongs to another user")

// listen opens a named pipe that the current user owns and alone may open.
func listen(string) (net.Listener, string, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, "", err
	}
	sid := user.User.Sid.String()
	address := pipePrefix + rand.Text()
	listener, err := winio.ListenPipe(address, &winio.PipeConfig{
		SecurityDescriptor: "O:" + sid + "D:P(A;;GA;;;" + sid + ")",
		// With no buffers, each write would wait for its reader.
		InputBufferSize: 4096, OutputBufferSize: 4096,
	})
	return listener, address, err
}

// dial checks the pipe's owner: once an approver has died, anybody can open a pipe of that name.
func dial(address string) (net.Conn, error) {
	if !strings.HasPrefix(address, pipePrefix) {
		return nil, errNotPrivate
	}
	timeout := 5 * dialTimeout // a pipe has no backlog, so the requests of a burst take turns
	conn, err := winio.DialPipe(address, &timeout)
	if err != nil {
		return nil, err
	}
	if err := checkOwner(conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func checkOwner(conn net.Conn) error {
	pipe, ok := conn.(interface{ Fd() uintptr })
	if !ok {
		return errNotPrivate
	}
	security, err := windows.GetSecurityInfo(windows.Handle(pipe.Fd()), windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := security.Owner()
	if err != nil {
		return err
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	if owner == nil || !owner.Equals(user.User.Sid) {
		return errNotPrivate
	}
	return nil
}

// abandoned reports whether a failure to dial means that nobody will ever answer there.
func abandoned(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// release has nothing to do: a pipe goes with its process.
func release(string) {}

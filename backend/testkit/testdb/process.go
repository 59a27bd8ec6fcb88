package testdb

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

// process is a server with a folder and a loopback port of its own. Under root, its programs run as nobody.
type process struct {
	dir  string
	port int

	argv    []string
	ready   func() error
	running *os.Process
	exited  chan struct{}
}

// newProcess makes the folder and picks the port. Main stops the server and removes the folder.
func newProcess(name string) (*process, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	dir, err := os.MkdirTemp("", "drawbridge-"+name+"-")
	if err != nil {
		return nil, err
	}
	p := &process{dir: dir, port: listener.Addr().(*net.TCPAddr).Port}
	atExit(func() {
		p.stop(quitSignal)
		_ = os.RemoveAll(dir)
	})
	return p, handOver(dir)
}

func (p *process) command(argv []string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = p.dir
	confine(cmd)
	return cmd
}

// run runs a set-up program to its end.
func (p *process) run(argv ...string) error {
	if output, err := p.command(argv).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", argv[0], err, output)
	}
	return nil
}

// start starts the server, and waits until ready returns nil.
func (p *process) start(ready func() error, argv ...string) error {
	log, err := os.Create(filepath.Join(p.dir, "output.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := p.command(argv)
	cmd.Stdout, cmd.Stderr = log, log
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The server is told to quit when the thread that started it ends.
		runtime.LockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	if err := <-started; err != nil {
		return err
	}
	p.argv, p.ready, p.running, p.exited = argv, ready, cmd.Process, exited

	deadline := time.After(2 * time.Minute)
	for err = ready(); err != nil; err = ready() {
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start: %w\n%s", argv[0], err, output)
	}
	return nil
}

// stop signals the server, and waits for it to end.
func (p *process) stop(signal os.Signal) {
	if p.running == nil {
		return
	}
	_ = p.running.Signal(signal)
	select {
	case <-p.exited:
	case <-time.After(20 * time.Second):
		_ = p.running.Kill()
		<-p.exited
	}
	p.running = nil
}

// restart stops the server with the signal, and starts it as before.
func (p *process) restart(signal os.Signal) error {
	p.stop(signal)
	return p.start(p.ready, p.argv...)
}

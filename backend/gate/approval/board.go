package approval

import (
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	noticeSuffix = ".address"
	dialTimeout  = time.Second
)

// A board is a folder of notices, each holding the address on which one process listens.
type board string

// post starts to listen, and puts up a notice that is taken down when the listener is closed.
func (b board) post() (net.Listener, error) {
	if err := os.MkdirAll(string(b), 0o700); err != nil {
		return nil, err
	}
	b.sweep()
	name := filepath.Join(string(b), rand.Text()[:10])
	listener, address, err := listen(name)
	if err != nil {
		return nil, err
	}
	posted := &posted{Listener: listener, notice: name + noticeSuffix, address: address}
	// Renamed into place, so that nobody reads half an address.
	if err = os.WriteFile(name, []byte(address), 0o600); err == nil {
		err = os.Rename(name, posted.notice)
	}
	if err != nil {
		_ = posted.Close()
		return nil, err
	}
	return posted, nil
}

// notices maps each notice's path to its address.
func (b board) notices() map[string]string {
	entries, _ := os.ReadDir(string(b)) // no folder, no notices
	found := map[string]string{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), noticeSuffix) {
			continue
		}
		notice := filepath.Join(string(b), entry.Name())
		if address, err := os.ReadFile(notice); err == nil {
			found[notice] = string(address)
		}
	}
	return found
}

// sweep takes down the notices of processes that were killed.
func (b board) sweep() {
	for notice, address := range b.notices() {
		conn, err := dial(address)
		if err == nil {
			_ = conn.Close()
		} else if abandoned(err) {
			takeDown(notice, address)
		}
	}
}

func takeDown(notice, address string) {
	_ = os.Remove(notice)
	release(address)
}

type posted struct {
	net.Listener
	notice, address string
}

func (p *posted) Close() error {
	defer takeDown(p.notice, p.address)
	return p.Listener.Close()
}

// accept serves each connection, and then closes it, until the listener is closed.
func accept(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of file descriptors, most likely
			time.Sleep(lookAgain)
			continue
		}
		go func() {
			serve(conn)
			_ = conn.Close()
		}()
	}
}

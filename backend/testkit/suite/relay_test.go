package suite

import (
	"net"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"drawbridge/backend/storage"
)

// mishap is what a relay does to a statement.
type mishap string

const (
	statementLost mishap = "the statement is lost"
	answerLost    mishap = "the answer is lost"
	// The server gets the statement, and then no connection carries anything, not even a new one.
	serverHangs mishap = "the server hangs"
)

// relay stands on loopback between the product and a test's server.
type relay struct {
	trap   atomic.Pointer[trap]
	silent atomic.Bool
}

type trap struct {
	statement *regexp.Regexp
	mishap    mishap
	seen      atomic.Int64
}

// throughRelay leads the connection through a new relay.
func (p *product) throughRelay() *relay {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(p.t)
	p.t.Cleanup(func() { _ = listener.Close() })
	r, server := &relay{}, net.JoinHostPort(p.db.Config.Host, strconv.Itoa(p.db.Config.Port))
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.carry(client, server)
		}
	}()
	p.configure(func(c *storage.Connection) { c.Port, c.TLS.Mode = listener.Addr().(*net.TCPAddr).Port, "disable" })
	return r
}

// spoil makes the mishap befall the first statement that matches. The trap counts them all.
func (r *relay) spoil(statement string, how mishap) *trap {
	t := &trap{statement: regexp.MustCompile(statement), mishap: how}
	r.trap.Store(t)
	return t
}

func (r *relay) carry(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var loseAnswer atomic.Bool
	var directions sync.WaitGroup
	defer directions.Wait()
	directions.Go(func() { r.pump(server, client, func([]byte) bool { return !loseAnswer.Load() }) })
	r.pump(client, server, func(chunk []byte) bool {
		t := r.trap.Load()
		if t == nil || !t.statement.Match(chunk) || t.seen.Add(1) > 1 {
			return true
		}
		if t.mishap == serverHangs {
			r.silent.Store(true)
			_, _ = server.Write(chunk)
		}
		loseAnswer.Store(t.mishap == answerLost)
		return t.mishap != statementLost
	})
}

// pump copies until either end closes or goOn fails, and then closes both.
func (r *relay) pump(from, to net.Conn, goOn func(chunk []byte) bool) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !goOn(buffer[:n]) {
			return
		}
		if !r.silent.Load() {
			_, _ = to.Write(buffer[:n]) // the other direction notices a failure
		}
	}
}

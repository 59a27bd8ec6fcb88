package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/policy"
)

// StdioIdentity is who the audit names for a client that needs no token.
const StdioIdentity = "stdio"

const (
	// lastWords is how long calls may run on after the input ends, so that `cat calls | drawbridge --cli` is
	// answered. A call that waits for approval gets none of it.
	lastWords = time.Second
	// windDown bounds the wait for stopped calls to roll back and be recorded.
	windDown = 5 * time.Second
	// announceAfter keeps the announcement to the window out of the start-up.
	announceAfter = 300 * time.Millisecond
	// spareWorkers is how many idle workers are kept for their grown stacks.
	spareWorkers = 2
)

// ServeStdio serves one client, a message a line, until its input or the context ends.
func (s *Service) ServeStdio(ctx context.Context, in io.Reader, out io.Writer, roles policy.Roles) error {
	caller := gate.Caller{Identity: StdioIdentity, Roles: roles}
	session := s.newSession(ctx, caller, caller.Identity, newSighting(caller, "stdio"))
	defer session.end()
	p := &pipe{
		session: session, in: bufio.NewReaderSize(in, 64<<10), out: out,
		turn: make(chan struct{}), spare: make(chan struct{}, spareWorkers), left: make(chan struct{}),
	}
	session.standing, session.leaving = p, p.left
	go p.work()
	defer s.announce(announceAfter, func() []approval.Client { return session.seen.appendTo(nil) })()

	var err error
	select {
	case <-p.left:
		err = p.readErr
		p.calls.wait(lastWords)
	case <-session.ctx.Done():
	}
	session.end()
	p.calls.wait(windDown)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// announce shows the window this server's clients. A server works as well without that, so failures are dropped.
func (s *Service) announce(after time.Duration, clients func() []approval.Client) (withdraw func()) {
	start := sync.OnceValues(func() (io.Closer, error) { return s.Presence.Announce(clients), nil })
	timer := time.AfterFunc(after, func() { _, _ = start() })
	return func() {
		if timer.Stop() {
			return
		}
		if announced, err := start(); err == nil {
			_ = announced.Close()
		}
	}
}

// pipe is the stdio transport. Its workers take turns to read: the one that has read a request passes the turn on
// and runs the request itself, so that a call never waits for another thread to wake.
type pipe struct {
	session *session
	in      *bufio.Reader
	turn    chan struct{}
	spare   chan struct{}
	calls   callCount
	left    chan struct{} // closed when the input has ended
	readErr error

	mu  sync.Mutex
	out io.Writer
}

func (p *pipe) work() {
	for {
		work := p.next()
		if work == nil {
			close(p.left)
			return
		}
		p.calls.add(1)
		select {
		case p.turn <- struct{}{}:
		default:
			go p.work()
		}
		work()
		p.calls.add(-1)
		if !p.awaitTurn() {
			return
		}
	}
}

func (p *pipe) awaitTurn() bool {
	select {
	case p.spare <- struct{}{}:
		defer func() { <-p.spare }()
	default:
		return false
	}
	select {
	case <-p.turn:
		return true
	case <-p.session.ctx.Done():
		return false
	}
}

// next reads until there is work to do, or no more input.
func (p *pipe) next() (work func()) {
	for work == nil && p.readErr == nil {
		if m := p.read(); m != nil {
			work = p.session.receive(p.session.ctx, m, p)
		}
	}
	return work
}

// read gives nil for a blank line. Of a line that is too long it keeps only the two ends.
func (p *pipe) read() *message {
	var line, head []byte
	for {
		part, err := p.in.ReadSlice('\n')
		line = append(line, part...)
		if head == nil && len(line) > MaxMessageBytes+len("\r\n") {
			head = bytes.Clone(line[:idReach])
		}
		if head != nil {
			line = bytes.Clone(line[len(line)-idReach:])
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			p.readErr = err
			break
		}
	}
	if head != nil {
		return oversized(head, line)
	}
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	return parse(line)
}

// send ends the session when the client no longer reads.
func (p *pipe) send(line []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := p.out.Write(line)
	if err != nil {
		p.session.end()
	}
	return err
}

func (p *pipe) answer(line []byte, _ int64) { _ = p.send(line) }

// callCount counts running calls. Unlike a WaitGroup, it may be added to while it is waited on.
type callCount struct{ running atomic.Int64 }

func (c *callCount) add(n int64) { c.running.Add(n) }

func (c *callCount) wait(limit time.Duration) {
	for end := time.Now().Add(limit); c.running.Load() > 0 && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}

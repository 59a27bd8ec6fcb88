package approval

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"drawbridge/backend/fault"
)

// MaxPending is how many requests can wait for one approver. Further ones fail at once.
const MaxPending = 32

// TooMany is the failure of a request that is past MaxPending.
func TooMany() *fault.Error {
	return fault.New(fault.Unavailable, "%d requests are already waiting for approval", MaxPending).
		WithHint("Nothing was written. Call again once some of them have been answered.")
}

// receiptTimeout bounds the wait for a server that is alive but stopped.
const receiptTimeout = 5 * time.Second

// Inbox is an approver: the requests that wait for the person at one window or terminal.
type Inbox struct {
	by       string
	listener net.Listener
	detach   context.CancelFunc
	changed  chan struct{}

	mu      sync.Mutex
	waiting []*waiting
	closed  bool
}

type waiting struct {
	request  *Request
	conn     net.Conn
	answered bool
	receipt  receipt
	err      error         // why no receipt came
	ended    chan struct{} // closed once receipt and err are final
}

// Attach makes this process an approver for the stores in dir. by is "window" or "terminal".
func Attach(dir, by string) (*Inbox, error) {
	listener, err := approvers(dir).post()
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot listen for approval requests: %v", err).
			WithHint("Check that this user can write to %s.", dir)
	}
	ctx, detach := context.WithCancel(context.Background())
	inbox := &Inbox{by: by, listener: listener, detach: detach, changed: make(chan struct{}, 1)}
	go accept(listener, func(conn net.Conn) { inbox.hold(ctx, conn) })
	return inbox, nil
}

// Changed signals, to one reader, that Pending has changed. It is closed by Close.
func (in *Inbox) Changed() <-chan struct{} { return in.changed }

// Pending lists the requests that wait, oldest first.
func (in *Inbox) Pending() []*Request {
	in.mu.Lock()
	defer in.mu.Unlock()
	requests := []*Request{}
	for _, w := range in.waiting {
		if !w.answered {
			requests = append(requests, w.request)
		}
	}
	return requests
}

// Decide answers a request, once. It fails with fault.Declined when the answer came too late to count.
func (in *Inbox) Decide(id string, approved bool) error {
	if w := in.claim(id); w != nil {
		_ = w.conn.SetDeadline(time.Now().Add(receiptTimeout))
		_ = json.NewEncoder(w.conn).Encode(answer{Approved: approved, By: in.by})
		<-w.ended
		if w.receipt.Taken {
			return nil
		}
		if errors.Is(w.err, os.ErrDeadlineExceeded) {
			return fault.New(fault.Unknown, "the answer was sent, but the server has not confirmed it").
				WithHint("The audit log will say what became of the write.")
		}
	}
	return fault.New(fault.Declined, "this request no longer waits: it lapsed, was withdrawn, or was answered elsewhere")
}

// Close detaches. Requests that no other approver holds fail as if nobody had been attached.
func (in *Inbox) Close() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return nil
	}
	in.closed = true
	close(in.changed)
	defer in.detach()
	return in.listener.Close()
}

func (in *Inbox) claim(id string) *waiting {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, w := range in.waiting {
		if w.request.ID == id && !w.answered {
			w.answered = true
			return w
		}
	}
	return nil
}

// hold keeps a request pending for as long as its connection lives.
func (in *Inbox) hold(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	lines := json.NewDecoder(conn)
	var asked question
	if lines.Decode(&asked) != nil || asked.Request == nil {
		return
	}
	w := &waiting{request: asked.unpack(), conn: conn, ended: make(chan struct{})}
	_ = conn.SetDeadline(w.request.Expires.Add(time.Second)) // a stopped server cannot withdraw it
	if !in.add(w) {
		_ = json.NewEncoder(conn).Encode(answer{Full: true})
		return
	}
	w.err = lines.Decode(&w.receipt)
	in.remove(w)
	close(w.ended)
}

func (in *Inbox) add(w *waiting) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.waiting) >= MaxPending {
		return false
	}
	in.waiting = append(in.waiting, w)
	in.signal()
	return true
}

func (in *Inbox) remove(w *waiting) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.waiting = slices.DeleteFunc(in.waiting, func(other *waiting) bool { return other == w })
	in.signal()
}

func (in *Inbox) signal() {
	if in.closed {
		return
	}
	select {
	case in.changed <- struct{}{}:
	default:
	}
}

package approval

import (
	"context"
	"slices"
	"sync"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

const (
	// inboxPoll is the longest that a request takes to appear.
	inboxPoll = 100 * time.Millisecond
	// collectTimeout bounds the wait for a server that has died or is stopped. It is less than HeartbeatTimeout,
	// after which an uncollected request disappears too.
	collectTimeout = storage.HeartbeatTimeout * 2 / 3
)

// Inbox is an approver: the requests that wait for the person at one window or terminal.
type Inbox struct {
	store     Store
	by        string
	heartbeat *heartbeat
	changed   chan struct{}

	mu      sync.Mutex
	pending []*Request
	closed  bool
}

// Attach makes this process an approver until the inbox is closed. by is "window" or "terminal".
func (b *Broker) Attach(ctx context.Context, by string) (*Inbox, error) {
	h := b.newHeartbeat(approverKind, heartbeatInterval, storage.HeartbeatTimeout)
	if err := h.beat(ctx, nil); err != nil {
		return nil, err
	}
	inbox := &Inbox{store: b.store, by: by, heartbeat: h, changed: make(chan struct{}, 1)}
	h.start(inboxPoll, func(ctx context.Context) error {
		if err := inbox.refresh(ctx); err != nil {
			return err // without a beat: an approver that cannot see requests is not attached
		}
		return h.beat(ctx, nil)
	})
	return inbox, nil
}

// Changed signals, to one reader, that Pending has changed. It is closed by Close.
func (in *Inbox) Changed() <-chan struct{} { return in.changed }

// Pending lists the requests that wait, oldest first. A request keeps its pointer for as long as it waits.
func (in *Inbox) Pending() []*Request {
	in.mu.Lock()
	defer in.mu.Unlock()
	return append([]*Request{}, in.pending...)
}

// refresh reads the waiting requests. After an error none are pending, as none could be answered.
func (in *Inbox) refresh(ctx context.Context) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return nil
	}
	pending, err := in.load(ctx)
	if !slices.Equal(pending, in.pending) {
		in.pending = pending
		select {
		case in.changed <- struct{}{}:
		default:
		}
	}
	return err
}

func (in *Inbox) load(ctx context.Context) (requests []*Request, err error) {
	ids, err := in.store.WaitingRequests(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if i := slices.IndexFunc(in.pending, func(r *Request) bool { return r.ID == id }); i >= 0 {
			requests = append(requests, in.pending[i])
			continue
		}
		body, err := in.store.RequestBody(ctx, id)
		if err != nil {
			return nil, err
		} else if body == nil { // withdrawn just now
			continue
		}
		request, err := decodeRequest(body)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

// Answer decides a request, and waits for its server to collect the verdict. It fails with fault.Declined when the
// answer came too late to count.
func (in *Inbox) Answer(ctx context.Context, id string, approved bool) error {
	return in.AnswerAs(ctx, id, approved, in.by)
}

// AnswerAs is Answer for an inbox that several people share. by goes into the Verdict.
func (in *Inbox) AnswerAs(ctx context.Context, id string, approved bool, by string) error {
	decided, err := in.store.DecideRequest(ctx, id, Verdict{Approved: approved, By: by})
	_ = in.refresh(context.WithoutCancel(ctx)) // the next poll reports a failure
	if err != nil {
		return err
	}
	if !decided {
		return fault.New(fault.Declined,
			"this request no longer waits: it lapsed, was withdrawn, or was answered elsewhere").WithID("approval.gone")
	}
	for start := time.Now(); err == nil && time.Since(start) < collectTimeout; time.Sleep(verdictPoll) {
		var found bool
		if _, found, err = in.store.RequestVerdict(ctx, id); err == nil && !found {
			return nil
		}
	}
	return fault.New(fault.Unknown, "the answer was sent, but the server has not confirmed it").
		WithHint("The audit log will say what became of the write.").WithCause(err).WithID("approval.unconfirmed")
}

// Close detaches. When no other approver is attached, the waiting requests fail as if nobody had been.
func (in *Inbox) Close() error {
	err := in.heartbeat.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.closed {
		in.closed = true
		in.pending = nil
		close(in.changed)
	}
	return err
}

package approval

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Store holds the requests, and the heartbeats of approvers and servers.
type Store interface {
	AddRequest(ctx context.Context, request storage.ApprovalRequest, limit int) error
	RenewRequest(ctx context.Context, id string) error
	RequestVerdict(ctx context.Context, id string) (verdict *Verdict, found bool, err error)
	RemoveRequest(ctx context.Context, id string) error

	WaitingRequests(ctx context.Context) (ids []string, err error)
	RequestBody(ctx context.Context, id string) ([]byte, error)
	DecideRequest(ctx context.Context, id string, verdict Verdict) (decided bool, err error)

	SaveHeartbeat(ctx context.Context, beat storage.Heartbeat) error
	Heartbeats(ctx context.Context, kind string) (details [][]byte, err error)
}

const (
	// verdictPoll is how often the store is read while a verdict is expected.
	verdictPoll = 50 * time.Millisecond
	// heartbeatInterval leaves room for a busy machine to miss several beats.
	heartbeatInterval = storage.HeartbeatTimeout / 6
)

// MaxPending is how many requests can wait at once. Further ones fail at once.
const MaxPending = 32

// TooMany is the failure of a request that is past MaxPending.
func TooMany() *fault.Error {
	return fault.New(fault.Unavailable, "%d requests are already waiting for approval", MaxPending).
		WithHint("Nothing was written. Call again once some of them have been answered.").WithID("approval.queueFull")
}

var errNobody = fault.New(fault.NeedsApproval, "this write needs a person's approval, and nobody is there to give it").
	WithHint("Nothing was written. " +
		"Ask the operator to open the Drawbridge window or run `drawbridge approvals`, then call again.")

var errLapsed = fault.New(fault.Declined, "nobody answered the request in time, so it lapsed").
	WithHint("Nothing was written. Ask the operator to watch for the request, then call again.")

// Broker connects servers with approvers. It does not touch the store until it is used.
type Broker struct{ store Store }

// NewBroker makes a broker.
func NewBroker(store Store) *Broker { return &Broker{store} }

// Attached reports whether any approver could be asked now.
func (b *Broker) Attached(ctx context.Context) bool {
	err := b.requireApprover(ctx)
	if fault.Is(err, fault.Unavailable) {
		slog.Warn("cannot tell whether an approver is attached", "error", err)
	}
	return err == nil
}

func (b *Broker) requireApprover(ctx context.Context) error {
	approvers, err := b.store.Heartbeats(ctx, approverKind)
	if err == nil && len(approvers) == 0 {
		return errNobody
	}
	return err
}

// Ask implements Asker. Every approver sees the request, and the first answer counts. A refusal by the person
// is a Verdict and no error. Ask gives the request a new ID, and sets Expires unless it is set.
func (b *Broker) Ask(ctx context.Context, request *Request) (Verdict, error) {
	request.ID = rand.Text()
	if request.Expires.IsZero() {
		request.Expires = time.Now().Add(Lapse)
	}
	waiting, cancel := context.WithDeadline(ctx, request.Expires)
	defer cancel()
	verdict, err := b.submit(waiting, request)
	switch {
	case ctx.Err() != nil: // an answer that crossed the withdrawal does not count
		return Verdict{}, fault.New(fault.Declined, "the request was withdrawn before anybody answered it")
	case waiting.Err() != nil:
		return Verdict{}, errLapsed
	case errors.Is(err, storage.ErrTooManyRequests):
		return Verdict{}, TooMany()
	}
	return verdict, err
}

// submit keeps the request in the store for as long as it waits.
func (b *Broker) submit(ctx context.Context, request *Request) (Verdict, error) {
	if err := b.requireApprover(ctx); err != nil {
		return Verdict{}, err
	}
	body, err := encodeRequest(request)
	if err != nil {
		return Verdict{}, err
	}
	row := storage.ApprovalRequest{ID: request.ID, Expires: request.Expires, Body: body}
	if err := b.store.AddRequest(ctx, row, MaxPending); err != nil {
		return Verdict{}, err
	}
	defer func() {
		if err := b.store.RemoveRequest(context.WithoutCancel(ctx), request.ID); err != nil {
			slog.Warn("an approval request was left for the next clean-up", "error", err)
		}
	}()
	return b.awaitVerdict(ctx, request.ID)
}

func (b *Broker) awaitVerdict(ctx context.Context, id string) (Verdict, error) {
	poll, renew := time.Tick(verdictPoll), time.Tick(heartbeatInterval)
	for {
		var problem error
		select {
		case <-ctx.Done():
			return Verdict{}, ctx.Err()
		case <-renew:
			problem = cmp.Or(b.store.RenewRequest(ctx, id), b.requireApprover(ctx))
		case <-poll:
		}
		// The verdict is read last, so that it counts even if its approver leaves at once.
		verdict, found, err := b.store.RequestVerdict(ctx, id)
		switch {
		case verdict != nil && err == nil:
			return *verdict, nil
		case problem != nil || err != nil:
			return Verdict{}, cmp.Or(err, problem)
		case !found: // it expired, or this process was suspended and taken for dead
			return Verdict{}, errLapsed
		}
	}
}

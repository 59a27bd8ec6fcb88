package storagetest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drawbridge/backend/storage"
)

// ApprovalStore holds approval requests and heartbeats.
type ApprovalStore interface {
	AddRequest(ctx context.Context, request storage.ApprovalRequest, limit int) error
	RenewRequest(ctx context.Context, id string) error
	RequestVerdict(ctx context.Context, id string) (verdict *storage.Verdict, found bool, err error)
	RemoveRequest(ctx context.Context, id string) error
	WaitingRequests(ctx context.Context) (ids []string, err error)
	RequestBody(ctx context.Context, id string) ([]byte, error)
	DecideRequest(ctx context.Context, id string, verdict storage.Verdict) (decided bool, err error)
	SaveHeartbeat(ctx context.Context, beat storage.Heartbeat) error
	Heartbeats(ctx context.Context, kind string) (details [][]byte, err error)
}

// Approvals tests an ApprovalStore. open returns two views of one new store, as two processes would have them.
func Approvals(t *testing.T, open func(*testing.T) (ApprovalStore, ApprovalStore)) {
	runEach(t, open, map[string]func(*testing.T, ApprovalStore, ApprovalStore){
		"requests wait in order, up to a limit": requestsWaitInOrder,
		"only one answer counts":                onlyOneAnswerCounts,
		"a dead request is removed":             deadRequestIsRemoved,
		"a heartbeat ends or runs out":          heartbeatEnds,
	})
}

func addRequest(t *testing.T, s ApprovalStore, id string, lifetime time.Duration) error {
	request := storage.ApprovalRequest{ID: id, Expires: time.Now().Add(lifetime), Body: []byte("body of " + id)}
	return s.AddRequest(t.Context(), request, 3)
}

func wantWaiting(t *testing.T, s ApprovalStore, want ...string) {
	t.Helper()
	got, err := s.WaitingRequests(t.Context())
	Must(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("%q are waiting, want %q", got, want)
	}
}

func wantBody(t *testing.T, s ApprovalStore, id, want string) {
	t.Helper()
	got, err := s.RequestBody(t.Context(), id)
	Must(t, err)
	if string(got) != want {
		t.Errorf("the body of %s is %q, want %q", id, got, want)
	}
}

func requestsWaitInOrder(t *testing.T, s, other ApprovalStore) {
	for _, id := range []string{"c", "a", "b"} {
		Must(t, addRequest(t, s, id, time.Hour))
	}
	if err := addRequest(t, other, "d", time.Hour); !errors.Is(err, storage.ErrTooManyRequests) {
		t.Errorf("a request past the limit gave %v", err)
	}
	Must(t, s.RemoveRequest(t.Context(), "a"))
	Must(t, addRequest(t, other, "d", time.Hour))
	wantWaiting(t, other, "c", "b", "d")
	wantBody(t, other, "b", "body of b")
	wantBody(t, other, "a", "")
}

func onlyOneAnswerCounts(t *testing.T, s, other ApprovalStore) {
	Must(t, addRequest(t, s, "r", time.Hour))
	if verdict, found, err := s.RequestVerdict(t.Context(), "r"); verdict != nil || !found || err != nil {
		t.Fatalf("before any answer: %v, %v, %v", verdict, found, err)
	}
	var counted atomic.Pointer[storage.Verdict]
	var approvers sync.WaitGroup
	for i := range 8 {
		approvers.Go(func() {
			answer := storage.Verdict{Approved: i%2 == 0, By: string(rune('a' + i))}
			decided, err := []ApprovalStore{s, other}[i%2].DecideRequest(t.Context(), "r", answer)
			if err != nil || decided && counted.Swap(&answer) != nil {
				t.Errorf("an answer failed, or counted after another: %v", err)
			}
		})
	}
	approvers.Wait()
	wantWaiting(t, other)
	verdict, _, err := s.RequestVerdict(t.Context(), "r")
	Must(t, err)
	if want := counted.Load(); verdict == nil || want == nil || *verdict != *want {
		t.Fatalf("got %v, want %v", verdict, want)
	}
	Must(t, s.RemoveRequest(t.Context(), "r"))
	if _, found, err := other.RequestVerdict(t.Context(), "r"); found || err != nil {
		t.Errorf("after its removal: %v, %v", found, err)
	}
}

func deadRequestIsRemoved(t *testing.T, s, other ApprovalStore) {
	Must(t, addRequest(t, s, "renewed", time.Hour))
	Must(t, addRequest(t, s, "abandoned", time.Hour))
	Must(t, addRequest(t, s, "expired", time.Second))
	for start := time.Now(); time.Since(start) <= storage.HeartbeatTimeout; {
		time.Sleep(100 * time.Millisecond)
		Must(t, s.RenewRequest(t.Context(), "renewed"))
		Must(t, s.RenewRequest(t.Context(), "expired"))
	}
	wantWaiting(t, other, "renewed")
	for _, id := range []string{"abandoned", "expired"} {
		decided, err := other.DecideRequest(t.Context(), id, storage.Verdict{Approved: true})
		if decided || err != nil {
			t.Errorf("deciding %s gave %v, %v", id, decided, err)
		}
		wantBody(t, other, id, "")
	}
}

func heartbeatEnds(t *testing.T, s, other ApprovalStore) {
	for _, beat := range []storage.Heartbeat{
		{ID: "stays", Kind: "server", Lifetime: time.Hour, Detail: []byte("old")},
		{ID: "stays", Kind: "server", Lifetime: time.Hour, Detail: []byte("new")},
		{ID: "another kind", Kind: "approver", Lifetime: time.Hour},
		{ID: "quits", Kind: "server", Lifetime: time.Hour},
		{ID: "quits", Kind: "server"},
		{ID: "dies", Kind: "server", Lifetime: 50 * time.Millisecond},
	} {
		Must(t, s.SaveHeartbeat(t.Context(), beat))
	}
	time.Sleep(60 * time.Millisecond)
	got, err := other.Heartbeats(t.Context(), "server")
	Must(t, err)
	if len(got) != 1 || string(got[0]) != "new" {
		t.Errorf("got %q", got)
	}
}

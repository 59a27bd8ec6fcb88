package approval

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/sqlite"
	"drawbridge/backend/storage/storagetest"
)

const testTimeout = 20 * time.Second

// brokerIn opens the store afresh, as another process would.
func brokerIn(t *testing.T, dir string) *Broker {
	store := sqlite.NewApprovals(storage.In(dir).Approvals())
	t.Cleanup(func() { _ = store.Close() })
	return NewBroker(store)
}

type asked struct {
	verdict Verdict
	err     error
}

func ask(t *testing.T, dir string, request *Request) <-chan asked {
	return askUntil(t.Context(), brokerIn(t, dir), request)
}

func askUntil(ctx context.Context, broker *Broker, request *Request) <-chan asked {
	result := make(chan asked, 1)
	go func() {
		verdict, err := broker.Ask(ctx, request)
		result <- asked{verdict, err}
	}()
	return result
}

func await(t *testing.T, result <-chan asked) asked {
	t.Helper()
	select {
	case got := <-result:
		return got
	case <-time.After(testTimeout):
		t.Fatal("Ask did not return")
		return asked{}
	}
}

func wantCode(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Fatalf("got %v, want an error with code %s", err, code)
	}
}

func attach(t *testing.T, dir, by string) *Inbox {
	t.Helper()
	inbox, err := brokerIn(t, dir).Attach(t.Context(), by)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = inbox.Close() })
	return inbox
}

func pending(t *testing.T, inbox *Inbox, n int) []*Request {
	t.Helper()
	for timeout := time.After(testTimeout); ; {
		if requests := inbox.Pending(); len(requests) == n {
			return requests
		}
		select {
		case <-inbox.Changed():
		case <-timeout:
			t.Fatalf("%d requests are pending, want %d", len(inbox.Pending()), n)
		}
	}
}

func TestNobodyAttached(t *testing.T) {
	dir := t.TempDir()
	wantCode(t, await(t, ask(t, dir, &Request{})).err, fault.NeedsApproval)
	inbox, broker := attach(t, dir, "window"), brokerIn(t, dir)
	before := broker.Attached(t.Context())
	_ = inbox.Close()
	if after := broker.Attached(t.Context()); !before || after {
		t.Errorf("attached before it left: %v; after: %v", before, after)
	}
	wantCode(t, await(t, ask(t, dir, &Request{})).err, fault.NeedsApproval)
}

func TestAnswerCountsOnce(t *testing.T) {
	dir := t.TempDir()
	inbox := attach(t, dir, "window")
	for _, want := range []Verdict{{Approved: true, By: "window, by ann"}, {By: "window"}} {
		result := ask(t, dir, &Request{})
		id := pending(t, inbox, 1)[0].ID
		storagetest.Must(t, inbox.AnswerAs(t.Context(), id, want.Approved, want.By))
		if got := await(t, result); got != (asked{verdict: want}) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		wantCode(t, inbox.Answer(t.Context(), id, true), fault.Declined)
	}
}

func TestRequestCrossesIntact(t *testing.T) {
	dir := t.TempDir()
	inbox := attach(t, dir, "window")
	type name string
	sent := &Request{
		SQL: "DELETE FROM t\nWHERE a = '\x1b[2J'", Rows: 1 << 60,
		Parameters: map[string]string{"n": "9007199254740993"},
		Sample:     Sample{Columns: []string{"a", "b"}, Before: [][]*string{{new(""), nil}}},
		Cascades:   []Cascade{{Table: "lines", Effect: "set null", Rows: 3}},
		Reasons: []fault.Text{
			fault.Textf("%d of %d, %.1f%%, %t", 0, int64(9007199254740993), 2.0, false),
			fault.Textf("%q %q %s %d: %v", "", name("t"), time.Minute, uint8(7), errors.New("broken")),
		},
		NoUndo: []fault.Text{fault.Textf("because %s", fault.Textf("%d rows", 5)).WithID("because")},
	}
	ask(t, dir, sent)
	got := *pending(t, inbox, 1)[0]
	want := *sent
	for i, text := range append(want.Reasons, want.NoUndo...) {
		crossed := append(got.Reasons, got.NoUndo...)[i]
		if crossed.ID != text.ID || crossed.Format != text.Format || crossed.String() != text.String() {
			t.Errorf("got %q, want %q", crossed, text)
		}
	}
	if !got.Expires.Equal(want.Expires) {
		t.Errorf("expires %v, want %v", got.Expires, want.Expires)
	}
	got.Reasons, got.NoUndo, got.Expires = want.Reasons, want.NoUndo, want.Expires
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestWithdrawnOrLapsedRequestCannotBeApproved(t *testing.T) {
	for _, why := range []string{"withdrawn", "lapsed"} {
		dir := t.TempDir()
		inbox := attach(t, dir, "window")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		request := &Request{}
		if why == "lapsed" {
			request.Expires = time.Now().Add(200 * time.Millisecond)
		}
		result := askUntil(ctx, brokerIn(t, dir), request)
		if why == "withdrawn" {
			pending(t, inbox, 1)
			cancel()
		}
		err := await(t, result).err
		if wantCode(t, err, fault.Declined); !strings.Contains(err.Error(), why) {
			t.Errorf("%q does not say %s", err, why)
		}
		wantCode(t, inbox.Answer(t.Context(), request.ID, true), fault.Declined)
		pending(t, inbox, 0)
	}
}

func TestFirstOfTwoApproversDecides(t *testing.T) {
	dir := t.TempDir()
	window := attach(t, dir, "window")
	result := ask(t, dir, &Request{})
	id := pending(t, window, 1)[0].ID
	terminal := attach(t, dir, "terminal") // after the request went out
	pending(t, terminal, 1)
	if err := terminal.Answer(t.Context(), id, false); err != nil {
		t.Fatal(err)
	}
	wantCode(t, window.Answer(t.Context(), id, true), fault.Declined)
	if got := await(t, result); got != (asked{verdict: Verdict{By: "terminal"}}) {
		t.Errorf("got %+v", got)
	}
}

func TestRequestFailsWhenTheLastApproverLeaves(t *testing.T) {
	dir := t.TempDir()
	window, terminal := attach(t, dir, "window"), attach(t, dir, "terminal")
	first := ask(t, dir, &Request{})
	id := pending(t, window, 1)[0].ID
	second := ask(t, dir, &Request{})
	pending(t, window, 2)
	pending(t, terminal, 2)
	_ = window.Close()
	if err := terminal.Answer(t.Context(), id, true); err != nil || !await(t, first).verdict.Approved {
		t.Fatalf("the remaining approver could not approve: %v", err)
	}
	_ = terminal.Close()
	wantCode(t, await(t, second).err, fault.NeedsApproval)
}

func TestPendingIsBounded(t *testing.T) {
	dir := t.TempDir()
	inbox := attach(t, dir, "window")
	server := brokerIn(t, dir)
	for range MaxPending {
		askUntil(t.Context(), server, &Request{})
	}
	oldest := pending(t, inbox, MaxPending)[0]
	wantCode(t, await(t, ask(t, dir, &Request{})).err, fault.Unavailable)
	if err := inbox.Answer(t.Context(), oldest.ID, false); err != nil {
		t.Fatal(err)
	}
	ask(t, dir, &Request{})
	pending(t, inbox, MaxPending)
}

func TestAnAnswerToADeadServerIsNotConfirmed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inbox := attach(t, dir, "window")
	row := storage.ApprovalRequest{ID: "r", Expires: time.Now().Add(Lapse), Body: []byte(`{"id": "r"}`)}
	storagetest.Must(t, brokerIn(t, dir).store.AddRequest(t.Context(), row, MaxPending))
	wantCode(t, inbox.Answer(t.Context(), "r", true), fault.Unknown)
}

func TestRequestOutlastsTheHeartbeatTimeout(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inbox := attach(t, dir, "window")
	result := ask(t, dir, &Request{})
	id := pending(t, inbox, 1)[0].ID
	time.Sleep(storage.HeartbeatTimeout + time.Second)
	storagetest.Must(t, inbox.Answer(t.Context(), id, true))
	if got := await(t, result); !got.verdict.Approved {
		t.Errorf("got %+v", got)
	}
}

func TestNoFileIsMadeUntilOneIsNeeded(t *testing.T) {
	dir := t.TempDir()
	wantCode(t, await(t, ask(t, dir, &Request{})).err, fault.NeedsApproval)
	storagetest.Must(t, brokerIn(t, dir).Announce(func() []storage.Client { return nil }).Close())
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("got %v", files)
	}
}

func TestClientsOfEveryLiveServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var newest io.Closer
	for i, name := range []string{"middle", "oldest", "newest"} {
		since := time.Unix([]int64{2, 1, 3}[i], 0)
		clients := []storage.Client{{Name: name, Since: since}}
		server := brokerIn(t, dir).Announce(func() []storage.Client { return clients })
		t.Cleanup(func() { _ = server.Close() })
		newest = server
	}
	broker := brokerIn(t, dir)
	names := func() []string {
		clients, err := broker.Clients(t.Context())
		storagetest.Must(t, err)
		return each(clients, func(c storage.Client) string { return c.Name })
	}
	for start := time.Now(); len(names()) < 3; time.Sleep(verdictPoll) {
		if time.Since(start) > testTimeout {
			t.Fatalf("got %q", names())
		}
	}
	storagetest.Must(t, newest.Close())
	if got := names(); !reflect.DeepEqual(got, []string{"oldest", "middle"}) {
		t.Errorf("got %q", got)
	}
}

package approval

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/fault"
)

const patience = 20 * time.Second

type asked struct {
	verdict Verdict
	err     error
}

func ask(ctx context.Context, dir string, request *Request) <-chan asked {
	result := make(chan asked, 1)
	go func() {
		verdict, err := NewDesk(dir).Ask(ctx, request)
		result <- asked{verdict, err}
	}()
	return result
}

func await(t *testing.T, result <-chan asked) asked {
	t.Helper()
	select {
	case got := <-result:
		return got
	case <-time.After(patience):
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
	inbox, err := Attach(dir, by)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = inbox.Close() })
	return inbox
}

func pending(t *testing.T, inbox *Inbox, n int) []*Request {
	t.Helper()
	for timeout := time.After(patience); ; {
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
	wantCode(t, await(t, ask(t.Context(), dir, &Request{})).err, fault.NeedsApproval)
	_ = attach(t, dir, "window").Close()
	wantCode(t, await(t, ask(t.Context(), dir, &Request{})).err, fault.NeedsApproval)
}

func TestAnswerCountsOnce(t *testing.T) {
	deep := filepath.Join(t.TempDir(), strings.Repeat("a long folder name ", 8)+"é")
	for _, dir := range []string{t.TempDir(), deep} {
		inbox := attach(t, dir, "window")
		for _, approved := range []bool{true, false} {
			result := ask(t.Context(), dir, &Request{})
			id := pending(t, inbox, 1)[0].ID
			if err := inbox.Decide(id, approved); err != nil {
				t.Fatal(err)
			}
			if got := await(t, result); got != (asked{verdict: Verdict{Approved: approved, By: "window"}}) {
				t.Errorf("got %+v for approved=%v", got, approved)
			}
			wantCode(t, inbox.Decide(id, true), fault.Declined)
		}
		_ = inbox.Close()
		if left, _ := os.ReadDir(string(approvers(dir))); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestRequestCrossesIntact(t *testing.T) {
	dir := t.TempDir()
	inbox := attach(t, dir, "window")
	type name string
	sent := &Request{
		SQL: "DELETE FROM t\nWHERE a = '\x1b[2J'", Parameters: map[string]string{"n": "9007199254740993"}, Rows: 1 << 60,
		Sample:   Sample{Columns: []string{"a", "b"}, Before: [][]*string{{new(""), nil}}},
		Cascades: []Cascade{{Table: "lines", Effect: "set null", Rows: 3}},
		Reasons: []fault.Text{
			fault.Textf("%d of %d, %.1f%%, %t", 0, int64(9007199254740993), 2.0, false),
			fault.Textf("%q %q %s %d: %v", "", name("t"), time.Minute, uint8(7), errors.New("broken")),
		},
		NoUndo: []fault.Text{fault.Textf("because %s", fault.Textf("%d rows", 5))},
	}
	ask(t.Context(), dir, sent)
	got := *pending(t, inbox, 1)[0]
	want := *sent
	for i, text := range append(want.Reasons, want.NoUndo...) {
		if crossed := append(got.Reasons, got.NoUndo...)[i]; crossed.Format != text.Format || crossed.String() != text.String() {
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
		request := &Request{ID: why}
		if why == "lapsed" {
			request.Expires = time.Now().Add(200 * time.Millisecond)
		}
		result := ask(ctx, dir, request)
		if why == "withdrawn" {
			pending(t, inbox, 1)
			cancel()
		}
		err := await(t, result).err
		if wantCode(t, err, fault.Declined); !strings.Contains(err.Error(), why) {
			t.Errorf("%q does not say %s", err, why)
		}
		wantCode(t, inbox.Decide(why, true), fault.Declined)
		pending(t, inbox, 0)
	}
}

func TestFirstOfTwoApproversDecides(t *testing.T) {
	dir := t.TempDir()
	window := attach(t, dir, "window")
	result := ask(t.Context(), dir, &Request{ID: "r"})
	pending(t, window, 1)
	terminal := attach(t, dir, "terminal") // after the request went out
	pending(t, terminal, 1)
	if err := terminal.Decide("r", false); err != nil {
		t.Fatal(err)
	}
	wantCode(t, window.Decide("r", true), fault.Declined)
	if got := await(t, result); got != (asked{verdict: Verdict{By: "terminal"}}) {
		t.Errorf("got %+v", got)
	}
}

func TestRequestFailsWhenTheLastApproverLeaves(t *testing.T) {
	dir := t.TempDir()
	window, terminal := attach(t, dir, "window"), attach(t, dir, "terminal")
	first, second := ask(t.Context(), dir, &Request{ID: "first"}), ask(t.Context(), dir, &Request{ID: "second"})
	pending(t, window, 2)
	pending(t, terminal, 2)
	_ = window.Close()
	if err := terminal.Decide("first", true); err != nil || !await(t, first).verdict.Approved {
		t.Fatalf("the remaining approver could not approve: %v", err)
	}
	_ = terminal.Close()
	wantCode(t, await(t, second).err, fault.NeedsApproval)
}

func TestPendingIsBounded(t *testing.T) {
	dir := t.TempDir()
	inbox := attach(t, dir, "window")
	for range MaxPending {
		ask(t.Context(), dir, &Request{})
	}
	oldest := pending(t, inbox, MaxPending)[0]
	wantCode(t, await(t, ask(t.Context(), dir, &Request{})).err, fault.Unavailable)
	if err := inbox.Decide(oldest.ID, false); err != nil {
		t.Fatal(err)
	}
	ask(t.Context(), dir, &Request{})
	pending(t, inbox, MaxPending)
}

func TestClientsOfEveryLiveServer(t *testing.T) {
	dir := t.TempDir()
	for i, name := range []string{"newer", "older", "gone"} {
		server, err := Announce(dir, func() []Client { return []Client{{Name: name, Since: time.Unix(int64(100-i), 0)}} })
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Close() })
		if name == "gone" {
			_ = server.Close()
		}
	}
	if got := each(Clients(dir), func(c Client) string { return c.Name }); !reflect.DeepEqual(got, []string{"older", "newer"}) {
		t.Errorf("got %q", got)
	}
}

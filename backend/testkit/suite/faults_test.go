package suite

import (
	"context"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// relayedEngines are those whose statements a relay can recognise.
var relayedEngines = engines[1:3]

func newCounter(t *testing.T, e engineUnderTest) *product {
	p := newProduct(t, e)
	p.db.Exec(t, "CREATE TABLE counter (id integer PRIMARY KEY, n integer); INSERT INTO counter VALUES (1, 0), (2, 0)")
	p.rule(policy.Allow, "table", "counter", "all")
	return p
}

func (p *product) increment() reply {
	return p.call(p.t.Context(), "update-rows",
		object{"table": "counter", "expressions": object{"n": "n + 1"}, "where": "id = 1"})
}

func (p *product) wantCounter(n string) {
	p.t.Helper()
	p.await("the counter to be "+n, func() bool {
		return p.db.Rows(p.t, "SELECT n FROM counter WHERE id = 1")[0][0] == n
	})
	if answer := p.read("SELECT n FROM counter WHERE id = 1"); !strings.Contains(answer.text, "[["+n+"]]") {
		p.t.Errorf("the next call gave %s", answer.text)
	}
}

func (p *product) wantFailure(answer reply, code string) {
	p.t.Helper()
	if answer.code() != code || !strings.Contains(answer.text, `"hint"`) || p.lastRecord().Outcome != code {
		p.t.Errorf("got %s, recorded as %s; want %s with a hint", answer.text, p.lastRecord().Outcome, code)
	}
}

func TestALinkThatFailsDuringAWrite(t *testing.T) {
	t.Parallel()
	const update, commit = `UPDATE .*SET`, `COMMIT\b`
	for _, e := range relayedEngines {
		for _, c := range []struct {
			statement     string
			mishap        mishap
			code, counter string
		}{
			{update, answerLost, "unavailable", "0"},
			{update, serverHangs, "timeout", "0"},
			{commit, statementLost, "unknown", "0"},
			{commit, answerLost, "unknown", "1"},
			{commit, serverHangs, "unknown", "1"},
		} {
			t.Run(e.name+"/"+c.statement[:6]+"/"+string(c.mishap), func(t *testing.T) {
				t.Parallel()
				p := newCounter(t, e)
				r := p.throughRelay()
				if c.mishap == serverHangs {
					p.configure(func(c *storage.Connection) { c.Limits.TimeoutSeconds = 3 })
				}
				p.wantCounter("0")
				trap := r.spoil(c.statement, c.mishap)
				p.wantFailure(p.increment(), c.code)
				r.silent.Store(false)
				if sent := trap.seen.Load(); sent != 1 {
					t.Errorf("the statement was sent %d times", sent)
				}
				record := p.lastRecord()
				if c.code == "unknown" && must(p.admin.Record(t.Context(), record.Follows))(t).Outcome != audit.Intent {
					t.Errorf("no intent comes before %+v", record)
				}
				p.wantCounter(c.counter)
				// The images are kept, and the rows tell whether there is anything to take back.
				if err := p.admin.UndoWrite(t.Context(), record.Undo); (err == nil) != (c.counter == "1") {
					t.Errorf("its undo gave %v", err)
				}
				// Until the server ends the abandoned transaction, a write yields to its lock.
				var next reply
				p.await("the abandoned transaction to end", func() bool {
					next = p.increment()
					return !strings.Contains(next.text, "holds a lock")
				})
				if !next.wrote() {
					t.Errorf("the next write gave %s", next.text)
				}
				p.wantCounter("1")
			})
		}
	}
}

func TestAServerThatHangsDuringARead(t *testing.T) {
	t.Parallel()
	for _, e := range relayedEngines {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			p := newCounter(t, e)
			r := p.throughRelay()
			p.configure(func(c *storage.Connection) { c.Limits.TimeoutSeconds = 3 })
			p.wantCounter("0")
			r.spoil("AS stuck", serverHangs)
			p.wantFailure(p.read("SELECT n AS stuck FROM counter"), "timeout")
			r.silent.Store(false)
			p.wantCounter("0")
		})
	}
}

// It is not parallel, as the other tests share the servers.
func TestAServerThatRestartsDuringARead(t *testing.T) {
	for _, e := range relayedEngines {
		t.Run(e.name, func(t *testing.T) {
			p := newCounter(t, e)
			p.db.Exec(t, "CREATE TABLE books (pages integer); INSERT INTO books VALUES (1), (2), (3), (4)")
			p.rule(policy.Allow, "table", "books", "select")
			answers := make(chan reply, 1)
			go func() { answers <- p.read(endless()) }()
			p.await("the statement to start", p.running)
			p.db.Restart(t)
			p.wantFailure(<-answers, "unavailable")
			p.wantCounter("0")
		})
	}
}

func TestAPanicIsARecordedRefusalThatKeepsNoSession(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		p := newCounter(t, e)
		const moreThanAnyPool = 20
		for range moreThanAnyPool {
			answer := p.admin.Gate().Do(t.Context(), gate.Call{Tool: "test", Connection: connectionName},
				func(ctx context.Context, r *gate.Request) ([]byte, error) {
					return nil, r.Examine(ctx, func(ctx context.Context, session engine.Session, _ guard.Guard) error {
						return session.Query(ctx, engine.Query{SQL: "SELECT 1"}, panickingSink{})
					})
				})
			if !fault.Is(answer.Err, fault.Refused) || containsFolded(string(answer.JSON), "canary") ||
				!strings.Contains(p.lastRecord().Detail, "CANARY") {
				t.Fatalf("got %s, recorded as %.200s", answer.JSON, p.lastRecord().Detail)
			}
		}
		p.operator.answer = "approves"
		p.operator.meanwhile = func() { panic("CANARY") }
		p.wantFailure(p.call(t.Context(), "delete-rows", object{"table": "counter", "where": "id = 1"}), "refused")
		p.wantCounter("0")
	})
}

type panickingSink struct{}

func (panickingSink) Columns([]string)       {}
func (panickingSink) Row([]engine.Cell) bool { panic("CANARY") }

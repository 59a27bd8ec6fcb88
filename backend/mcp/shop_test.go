package mcp_test

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/admin"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

const (
	patience = 20 * time.Second
	endless  = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT count(*) FROM c"
	newest   = "2026-07-28"
	reviews  = 12 // in a new shop
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// shop is the product over new stores, with the demo shop as connection "demo".
type shop struct {
	*admin.Admin
	t          testing.TB
	connection *storage.Connection
	db         *sql.DB
}

func newShop(t testing.TB) *shop {
	s := &shop{t: t, Admin: must(admin.Open(storage.In(t.TempDir()), admin.Options{}))}
	s.connection = must(s.AddDemo(t.Context()))
	s.db = must(sql.Open("sqlite", s.connection.Database+"?_pragma=busy_timeout(10000)"))
	t.Cleanup(func() {
		_ = s.db.Close()
		_ = s.Close()
	})
	return s
}

// operator opens the stores again, as another process would.
func (s *shop) operator() *admin.Admin {
	operator := must(admin.Open(s.Paths(), admin.Options{}))
	s.t.Cleanup(func() { _ = operator.Close() })
	return operator
}

func (s *shop) letClientApprove() {
	s.connection.ClientApproval = true
	s.connection = must(s.UpdateConnection(s.t.Context(), *s.connection, admin.Passwords{}))
}

func (s *shop) approver() *approval.Inbox {
	inbox := must(approval.Attach(s.Paths().Dir(), "window"))
	s.t.Cleanup(func() { _ = inbox.Close() })
	return inbox
}

func (s *shop) awaitPending(inbox *approval.Inbox, n int) []*approval.Request {
	s.t.Helper()
	var pending []*approval.Request
	eventually(s.t, fmt.Sprint(n, " requests pending"), func() bool {
		pending = inbox.Pending()
		return len(pending) == n
	})
	return pending
}

func (s *shop) wantReviews(want int) {
	s.t.Helper()
	var got int
	if err := s.db.QueryRow("SELECT count(*) FROM reviews").Scan(&got); err != nil || got != want {
		s.t.Errorf("%d reviews, want %d (%v)", got, want, err)
	}
}

func (s *shop) awaitRecord(tool, outcome string) (found audit.Record) {
	s.t.Helper()
	eventually(s.t, "a record of "+tool+" with outcome "+outcome, func() bool {
		for _, found = range must(s.Records(context.Background(), audit.Filter{}, 100)) {
			if found.Tool == tool && found.Outcome == outcome {
				return true
			}
		}
		return false
	})
	return found
}

func query(text string) *sdk.CallToolParams {
	return &sdk.CallToolParams{Name: "run-read-query", Arguments: object{"connection": "demo", "sql": text}}
}

func deletion(where string) *sdk.CallToolParams {
	return &sdk.CallToolParams{Name: "delete-rows", Arguments: object{"connection": "demo", "table": "reviews", "where": where}}
}

func textOf(result *sdk.CallToolResult) string { return result.Content[0].(*sdk.TextContent).Text }

func wantText(t testing.TB, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %.600s\nwant it to hold %s", got, part)
	}
}

// wire is a stdio client that writes and reads lines as they are.
type wire struct {
	t     testing.TB
	in    *io.PipeWriter
	out   *io.PipeReader
	lines *bufio.Reader
	ended chan error
}

func (s *shop) stdio(lean bool) *wire {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	w := &wire{t: s.t, in: in, out: out, lines: bufio.NewReaderSize(out, 1<<20), ended: make(chan error, 1)}
	go func() {
		defer close(w.ended)
		w.ended <- s.Server("test", lean).ServeStdio(s.t.Context(), serverIn, serverOut, nil)
	}()
	s.t.Cleanup(func() {
		_ = in.Close()
		_ = out.Close()
		must(0, <-w.ended)
	})
	return w
}

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`

func (w *wire) greet() *wire {
	w.ask(initialize)
	return w
}

func request(id any, method string, params any) string {
	return string(must(json.Marshal(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params})))
}

func (w *wire) send(line string) { must(io.WriteString(w.in, line+"\n")) }

type response struct {
	ID     json.RawMessage
	Method string
	Error  *jsonrpc.Error
	Result struct {
		Content      []struct{ Text string }
		RequestState string
	}
	line string
}

func (r response) text() string {
	if len(r.Result.Content) != 1 {
		return r.line
	}
	return r.Result.Content[0].Text
}

func parseResponse(t testing.TB, line string) response {
	t.Helper()
	r := response{line: line}
	if err := json.Unmarshal([]byte(line), &r); err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	return r
}

func (w *wire) readLine() string {
	w.t.Helper()
	defer time.AfterFunc(patience, func() { _ = w.out.Close() }).Stop()
	line, err := w.lines.ReadString('\n')
	if err != nil {
		w.t.Fatalf("no message came: %v", err)
	}
	return line
}

func (w *wire) read() response {
	w.t.Helper()
	return parseResponse(w.t, w.readLine())
}

func (w *wire) ask(line string) response {
	w.t.Helper()
	w.send(line)
	return w.read()
}

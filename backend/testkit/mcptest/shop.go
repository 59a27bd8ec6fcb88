// Package mcptest gives the tests of packages mcp and server the product over new stores, and a raw stdio client.
package mcptest

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/admin"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/mcp"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

const (
	patience = 20 * time.Second
	// Endless is a query that runs until it is stopped.
	Endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT count(*) FROM c"
	// Newest is the newest protocol revision.
	Newest = "2026-07-28"
	// Reviews is the number of rows in a new shop's table of that name.
	Reviews = 12
)

type Object = map[string]any

func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// Shop is the product over new stores, with the demo shop as connection "demo".
type Shop struct {
	*admin.Admin
	T     testing.TB
	Saved *storage.Connection
	DB    *sql.DB
}

func NewShop(t testing.TB) *Shop {
	s := &Shop{T: t, Admin: Must(admin.Open(storage.In(t.TempDir()), admin.Options{}))}
	s.Saved = Must(s.AddDemo(t.Context()))
	s.DB = Must(sql.Open("sqlite", s.Saved.Database+"?_pragma=busy_timeout(10000)"))
	t.Cleanup(func() {
		_ = s.DB.Close()
		_ = s.Close()
	})
	return s
}

// Operator opens the stores again, as another process would.
func (s *Shop) Operator() *admin.Admin {
	operator := Must(admin.Open(s.Paths(), admin.Options{}))
	s.T.Cleanup(func() { _ = operator.Close() })
	return operator
}

// Service is what the command line would serve.
func (s *Shop) Service(lean bool) *mcp.Service {
	return &mcp.Service{Gate: s.Gate(), Presence: s.Admin, Version: "test", Lean: lean}
}

// ChangeTools renames the connection, whose name is in every tool's schema.
func (s *Shop) ChangeTools() {
	s.Saved.Name += "x"
	s.Saved = Must(s.UpdateConnection(s.T.Context(), *s.Saved, admin.Passwords{}))
}

func (s *Shop) LetClientApprove() {
	s.Saved.ClientApproval = true
	s.Saved = Must(s.UpdateConnection(s.T.Context(), *s.Saved, admin.Passwords{}))
}

func (s *Shop) Approver() *approval.Inbox {
	inbox := Must(s.AttachApprover(s.T.Context(), "window"))
	s.T.Cleanup(func() { _ = inbox.Close() })
	return inbox
}

func (s *Shop) AwaitPending(inbox *approval.Inbox, n int) []*approval.Request {
	s.T.Helper()
	var pending []*approval.Request
	Eventually(s.T, fmt.Sprint(n, " requests pending"), func() bool {
		pending = inbox.Pending()
		return len(pending) == n
	})
	return pending
}

func (s *Shop) WantReviews(want int) {
	s.T.Helper()
	var got int
	if err := s.DB.QueryRow("SELECT count(*) FROM reviews").Scan(&got); err != nil || got != want {
		s.T.Errorf("%d reviews, want %d (%v)", got, want, err)
	}
}

func (s *Shop) AwaitRecord(tool, outcome string) (found audit.Record) {
	s.T.Helper()
	Eventually(s.T, "a record of "+tool+" with outcome "+outcome, func() bool {
		for _, found = range Must(s.Records(context.Background(), audit.Filter{}, 100)) {
			if found.Tool == tool && found.Outcome == outcome {
				return true
			}
		}
		return false
	})
	return found
}

func Query(text string) *sdk.CallToolParams {
	return &sdk.CallToolParams{Name: "run-read-query", Arguments: Object{"connection": "demo", "sql": text}}
}

func Deletion(where string) *sdk.CallToolParams {
	arguments := Object{"connection": "demo", "table": "reviews", "where": where}
	return &sdk.CallToolParams{Name: "delete-rows", Arguments: arguments}
}

func TextOf(result *sdk.CallToolResult) string { return result.Content[0].(*sdk.TextContent).Text }

func WantText(t testing.TB, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %.600s\nwant it to hold %s", got, part)
	}
}

package suite

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/mcp/tools"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/sqlite"
	"drawbridge/backend/storage/storagetest"
)

func TestAFullJournalHasWritesAsk(t *testing.T) {
	t.Parallel()
	p := newLibrary(t, engines[0])
	p.rule(policy.Allow, "table", "memos", "all")
	journal, filler := sqlite.NewJournal(p.admin.Paths().Undo()), storagetest.NewWrite("another", 0)
	defer journal.Close()
	filler.Images = make([]byte, 32<<20)
	for range 8 {
		check(t, journal.Save(t.Context(), filler, storagetest.Charge(0)))
	}
	update := object{"table": "memos", "values": object{"body": "x"}, "where": "id = 1"}
	if answer := p.call(t.Context(), "update-rows", update); answer.code() != "needs_approval" {
		t.Fatalf("got %s", answer.text)
	}
	p.operator.answer = "approves"
	answer := p.call(t.Context(), "update-rows", update)
	if !answer.wrote() || answer.json["undo_id"] != nil || !strings.Contains(answer.text, "size limit") {
		t.Fatalf("got %s", answer.text)
	}
	p.operator.answer = "absent"
	check(t, journal.MarkUndone(t.Context(), filler.ID))
	check(t, p.undo(p.call(t.Context(), "update-rows", update)))
}

// clientUser declines, and keeps what it was shown.
type clientUser struct{ shown string }

func (c *clientUser) Ask(_ context.Context, request *approval.Request) (approval.Verdict, error) {
	c.shown = *request.Sample.Before[0][1]
	return approval.Verdict{By: "client"}, nil
}

func TestTheClientsOwnUserSeesScrubbedRows(t *testing.T) {
	t.Parallel()
	p := newLibrary(t, engines[0])
	p.rule(policy.Allow, "table", "memos", "all")
	p.configure(func(c *storage.Connection) { c.ClientApproval, c.ScrubText = true, true })
	// The second address lies across the place where a sample is cut.
	body := "ann@example.com " + strings.Repeat("x", 470) + " bo.private@example.com " + strings.Repeat("y ", 400)
	p.db.Exec(t, fmt.Sprintf("UPDATE memos SET body = '%s'", body))
	user := &clientUser{}
	arguments := must(json.Marshal(object{"connection": connectionName, "table": "memos"}))(t)
	tools.Call(t.Context(), p.admin.Gate(), gate.Caller{InClient: user}, "delete-rows", arguments)
	if !strings.HasPrefix(user.shown, "<EMAIL_ADDRESS> xxx") || strings.Contains(user.shown, "bo.") {
		t.Errorf("the client's user saw %q", user.shown)
	}
}

package mcp_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"drawbridge/backend/admin"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage/audit"
	. "drawbridge/backend/testkit/mcptest"
)

func TestUnknownToolIsRecordedAndGetsInvalidParams(t *testing.T) {
	s := NewShop(t)
	got := s.Stdio(false).Initialize().Ask(Request(1, "tools/call", Object{"name": "undo"}))
	if got.Error == nil || got.Error.Code != jsonrpc.CodeInvalidParams {
		t.Errorf("got %s", got.Line)
	}
	record := Must(s.Records(t.Context(), audit.Filter{}, 1))[0]
	if record.Tool != "unknown-tool" || record.Outcome != "invalid" || record.Client != "raw" {
		t.Errorf("recorded as %+v", record)
	}
}

func TestPanicIsAnErrorReply(t *testing.T) {
	s := NewShop(t)
	service := s.Service(false)
	service.Gate = nil // so that reading the rules panics
	var replies strings.Builder
	calls := strings.NewReader(InitializeRequest + "\n" + Request(1, "ping", nil))
	Must(0, service.ServeStdio(t.Context(), calls, &replies, nil))
	WantText(t, replies.String(), `"id":0,"error":{"code":-32603`)
	WantText(t, replies.String(), `"id":1,"result":{}`)
}

func TestClientThatAsksForAFutureRevisionIsAskedInTheAgreedOne(t *testing.T) {
	s := NewShop(t)
	s.LetClientApprove()
	w := s.Stdio(false)
	capabilities := Object{"elicitation": Object{}}
	w.Ask(Request(0, "initialize", Object{"protocolVersion": "2999-01-01", "capabilities": capabilities}))
	if got := w.Ask(Request(1, "tools/call", Deletion("id = 1"))); got.Method != "elicitation/create" {
		t.Errorf("got %s", got.Line)
	}
}

func TestUnknownRoleReachesNothingAndIsToldWhy(t *testing.T) {
	const why = `no rule names the role`
	s := NewShop(t)
	Must(s.ChangeRules(t.Context(), admin.RuleChanges{Rules: []policy.Rule{{
		Connection: "demo", Role: "support", Effect: policy.Allow,
		Kind: policy.Table, Schema: "main", Name: "*", Actions: policy.Select,
	}}}))
	w := s.Stdio(true, "support", "suport")
	instructions := w.Ask(InitializeRequest).Line
	WantText(t, instructions, why)
	lean := w.Ask(Request(1, "tools/list", nil)).Line
	if strings.Contains(instructions+lean, "demo") || strings.Contains(lean, "destructiveHint") {
		t.Errorf("a connection or a write is shown:\n%s%s", instructions, lean)
	}

	var listed struct {
		Result struct {
			Tools []struct {
				Name, Description string
				InputSchema       struct{ Required []string }
			}
		}
	}
	all := s.Stdio(false).Initialize().Ask(Request(1, "tools/list", nil))
	Must(0, json.Unmarshal([]byte(all.Line), &listed))
	values := Object{
		"connection": "demo", "table": "reviews", "sql": "SELECT 1", "body": "() RETURNS int AS 1",
		"columns": []Object{{"name": "a", "type": "int"}},
	}
	optional := map[string]Object{
		"insert-rows": {"rows": []Object{{"stars": 1}}},
		"update-rows": {"values": Object{"stars": 1}, "where": "id = 1"},
		"delete-rows": {"where": "id = 1"},
	}
	for _, tool := range listed.Result.Tools {
		arguments := Object{}
		maps.Copy(arguments, optional[tool.Name])
		for _, name := range tool.InputSchema.Required {
			arguments[name] = cmp.Or[any](values[name], "x")
		}
		want := why
		if tool.Description == "Always refused." {
			want = `"refused"`
		}
		got := w.Ask(Request(2, "tools/call", Object{"name": tool.Name, "arguments": arguments})).Text()
		if !strings.Contains(got, want) {
			t.Errorf("%s: %s", tool.Name, got)
		}
	}
}

package mcp_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"drawbridge/backend/mcp"
)

func TestBadLineGetsAnErrorAndTheNextCallAnAnswer(t *testing.T) {
	w := newShop(t).stdio(false)
	if early := w.ask(request(1, "tools/call", query("SELECT 1"))); early.Error == nil {
		t.Errorf("a call before initialize: %s", early.line)
	}
	w.greet()
	huge := strings.Repeat("x", mcp.MaxMessageBytes)
	for _, c := range []struct {
		line, id string
		code     int64
	}{
		{"hello", "null", jsonrpc.CodeParseError},
		{"\x00\xff", "null", jsonrpc.CodeParseError},
		{`{"jsonrpc":"2.0","id":7,"method":"ping"`, "7", jsonrpc.CodeParseError},
		{`{"jsonrpc":"2.0","id":8,"params":` + strings.Repeat("[", 300_000), "8", jsonrpc.CodeParseError},
		{"42", "null", jsonrpc.CodeInvalidRequest},
		{"null", "null", jsonrpc.CodeInvalidRequest},
		{"[]", "null", jsonrpc.CodeInvalidRequest},
		{`{"id":1,"method":"ping"}`, "1", jsonrpc.CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":1}`, "1", jsonrpc.CodeInvalidRequest},
		{request(nil, "ping", nil), "null", jsonrpc.CodeInvalidRequest},
		{request(object{}, "ping", nil), "null", jsonrpc.CodeInvalidRequest},
		{request("a", "no/such", nil), `"a"`, jsonrpc.CodeMethodNotFound},
		{request(2, "tools/call", object{"name": 5}), "2", jsonrpc.CodeInvalidParams},
		{request(2, "tools/call", []int{1}), "2", jsonrpc.CodeInvalidParams},
		{initialize, "0", jsonrpc.CodeInvalidRequest},
		{request(3, "tools/call", query(huge)), "3", jsonrpc.CodeInvalidRequest},
		{`{"method":"tools/call","params":{"id":9,"x":"` + huge + `"},"jsonrpc":"2.0","id":"last"}`, `"last"`, jsonrpc.CodeInvalidRequest},
		{`{"params":{"x":"` + huge + `","id":9}}`, "null", jsonrpc.CodeInvalidRequest},
	} {
		if got := w.ask(c.line); got.Error == nil || got.Error.Code != c.code || string(got.ID) != c.id {
			t.Errorf("%.80q: got %.200s, want id %s and code %d", c.line, got.line, c.id, c.code)
		}
		wantText(t, w.ask(request(4, "tools/call", query("SELECT 41 + 1"))).text(), "[[42]]")
	}
}

func TestLinesAsClientsReallyWriteThem(t *testing.T) {
	w := newShop(t).stdio(false)
	w.ask("\uFEFF" + initialize + "\r")
	w.send("\r\n  \n" + `{"jsonrpc":"2.0","method":"notifications/unknown","params":[1]}` + "\n" + `{"jsonrpc":"2.0","id":"stray","result":{}}`)
	wantText(t, w.ask(request(1, "tools/call", object{"name": "list-connections"})).text(), "demo")
	must(io.WriteString(w.in, request(json.Number("9007199254740993"), "tools/call", query("SELECT count(*) FROM reviews"))))
	_ = w.in.Close() // no last newline, and the input ends before the answer
	if got := w.read(); string(got.ID) != "9007199254740993" || !strings.Contains(got.text(), "[[12]]") {
		t.Errorf("got %s", got.line)
	}
	if err := <-w.ended; err != nil {
		t.Error(err)
	}
}

func TestValuesCrossExactly(t *testing.T) {
	w := newShop(t).stdio(false).greet()
	const text = "\"q\" \\ \n\t\x01 <&> 茶🍵\u2028"
	call := query("SELECT :n, :text")
	call.Arguments.(object)["parameters"] = object{"n": json.Number("9007199254740993"), "text": text}
	got := w.ask(request(1, "tools/call", call))
	var reply struct{ Rows [][]string }
	if err := json.Unmarshal([]byte(got.text()), &reply); err != nil || fmt.Sprint(reply.Rows) != "[[9007199254740993 "+text+"]]" {
		t.Errorf("got %s (%v)", got.line, err)
	}
}

func TestBatch(t *testing.T) {
	w := newShop(t).stdio(false).greet()
	w.send("[" + request(1, "tools/call", query("SELECT 7")) + `,{"jsonrpc":"2.0","method":"notifications/initialized"},5,` + request(2, "ping", nil) + "]")
	var got []response
	if line := w.readLine(); json.Unmarshal([]byte(line), &got) != nil || len(got) != 3 || !strings.Contains(line, "[[7]]") {
		t.Errorf("got %s", line)
	}
}

func TestSlowCallHoldsUpNoOtherAndCanBeCancelled(t *testing.T) {
	s := newShop(t)
	w := s.stdio(false).greet()
	w.send(request("slow", "tools/call", query(endless)))
	if twin := w.ask(request("slow", "ping", nil)); twin.Error == nil {
		t.Errorf("an id in use was taken again: %s", twin.line)
	}
	const calls = 200
	go func() {
		for i := range calls {
			w.send(request(i, "tools/call", query(fmt.Sprintf("SELECT %d", i))))
		}
	}()
	for range calls {
		got := w.read()
		wantText(t, got.text(), "[["+string(got.ID)+"]]")
	}
	w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"slow"}}`)
	if record := s.awaitRecord("run-read-query", "timeout"); record.Client != "raw" || record.Identity != "stdio" {
		t.Errorf("recorded as %+v", record)
	}
	if got := w.ask(request(1, "ping", nil)); string(got.ID) != "1" {
		t.Errorf("a cancelled call was answered: %s", got.line)
	}
}

func TestEndOfInputStopsCalls(t *testing.T) {
	s := newShop(t)
	inbox, w := s.approver(), s.stdio(false).greet()
	w.send(request(1, "tools/call", deletion("id = 1")))
	pending := s.awaitPending(inbox, 1)
	w.send(request(2, "tools/call", query(endless)))
	_ = w.in.Close()
	wantText(t, w.read().text(), `"declined"`)
	if inbox.Decide(pending[0].ID, true) == nil {
		t.Error("the request of a client that has gone was approved")
	}
	wantText(t, w.read().text(), `"timeout"`)
	s.wantReviews(reviews)
}

func TestLeanListIsShort(t *testing.T) {
	s := newShop(t)
	all, lean := s.stdio(false).greet().ask(request(1, "tools/list", nil)).line, s.stdio(true).greet().ask(request(1, "tools/list", nil)).line
	wantText(t, all, "drop-table")
	wantText(t, lean, `"annotations":{"readOnlyHint":true}`)
	wantText(t, lean, `"annotations":{"destructiveHint":true}`)
	if strings.Contains(lean, "drop-table") || strings.Contains(lean, "create-user") {
		t.Errorf("the lean list: %s", lean)
	}
}

func TestStdioClientIsShownToTheWindow(t *testing.T) {
	s := newShop(t)
	w := s.stdio(false).greet()
	w.ask(request(1, "tools/call", query("SELECT 1")))
	eventually(t, "the client is listed", func() bool { return len(s.Clients()) == 1 })
	if got := s.Clients()[0]; got.Name != "raw" || got.Transport != "stdio" || got.Calls != 1 {
		t.Errorf("got %+v", got)
	}
	_ = w.in.Close()
	must(0, <-w.ended)
	if left := s.Clients(); len(left) > 0 {
		t.Errorf("still listed: %+v", left)
	}
}

func BenchmarkStdio(b *testing.B) {
	for name, text := range map[string]string{"one row": "SELECT * FROM products WHERE id = 3", "600 rows": "SELECT * FROM order_lines JOIN products ON id = product_id"} {
		b.Run(name, func(b *testing.B) {
			w := newShop(b).stdio(false).greet()
			call := query(text)
			call.Arguments.(object)["limit"] = 600
			line := []byte(request(1, "tools/call", call) + "\n")
			b.ReportAllocs()
			for b.Loop() {
				must(w.in.Write(line))
				must(w.lines.ReadSlice('\n'))
			}
		})
	}
}

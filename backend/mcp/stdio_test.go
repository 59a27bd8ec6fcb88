package mcp_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"drawbridge/backend/mcp"
	"drawbridge/backend/storage/audit"
	. "drawbridge/backend/testkit/mcptest"
)

func TestBadLineGetsAnErrorAndTheNextCallAnAnswer(t *testing.T) {
	w := NewShop(t).Stdio(false)
	if early := w.Ask(Request(1, "tools/call", Query("SELECT 1"))); early.Error == nil {
		t.Errorf("a call before initialize: %s", early.Line)
	}
	w.Initialize()
	deep := strings.Repeat("[", 2000) + strings.Repeat("]", 2000) // valid JSON that the SDK will not read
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
		{Request(nil, "ping", nil), "null", jsonrpc.CodeInvalidRequest},
		{Request(Object{}, "ping", nil), "null", jsonrpc.CodeInvalidRequest},
		{Request("a", "no/such", nil), `"a"`, jsonrpc.CodeMethodNotFound},
		{Request(2, "tools/call", Object{"name": 5}), "2", jsonrpc.CodeInvalidParams},
		{Request(2, "tools/call", []int{1}), "2", jsonrpc.CodeInvalidParams},
		{InitializeRequest, "0", jsonrpc.CodeInvalidRequest},
		{Request(3, "tools/call", Query(huge)), "3", jsonrpc.CodeInvalidRequest},
		{`{"params":{"id":9,"x":"` + huge + `"},"jsonrpc":"2.0","id":"last"}`, `"last"`, jsonrpc.CodeInvalidRequest},
		{Request(json.Number("9007199254740993"), "ping", nil), "9007199254740993", jsonrpc.CodeInvalidRequest},
		{Request(1.5, "ping", nil), "1.5", jsonrpc.CodeInvalidRequest},
		{Request(5, "ping", json.RawMessage(deep)), "null", jsonrpc.CodeInvalidRequest},
		{"[" + Request(6, "ping", nil) + ",5]", "null", jsonrpc.CodeInvalidRequest},
		{"[" + Request(6, "ping", nil) + "," + Request(6, "ping", nil) + "]", "null", jsonrpc.CodeInvalidRequest},
		{"[" + strings.Repeat("{},", mcp.MaxBatch) + "{}]", "null", jsonrpc.CodeInvalidRequest},
		{`{"params":{"x":"` + huge + `","id":9}}`, "null", jsonrpc.CodeInvalidRequest},
	} {
		if got := w.Ask(c.line); got.Error == nil || got.Error.Code != c.code || string(got.ID) != c.id {
			t.Errorf("%.80q: got %.200s, want id %s and code %d", c.line, got.Line, c.id, c.code)
		}
		WantText(t, w.Ask(Request(4, "tools/call", Query("SELECT 41 + 1"))).Text(), "[[42]]")
	}
}

func TestLinesAsClientsReallyWriteThem(t *testing.T) {
	w := NewShop(t).Stdio(false)
	w.Ask("\uFEFF" + InitializeRequest + "\r")
	w.Send("\r\n  ")
	w.Send(`{"jsonrpc":"2.0","method":"notifications/unknown","params":[1]}`)
	w.Send(`{"jsonrpc":"2.0","id":"stray","result":{}}`)
	w.Send(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"stray"}}`)
	WantText(t, w.Ask(Request(1, "tools/call", Object{"name": "list-connections"})).Text(), "demo")
	Must(io.WriteString(w.In, Request(1<<53-1, "tools/call", Query("SELECT count(*) FROM reviews"))))
	_ = w.In.Close() // no last newline, and the input ends before the answer
	if got := w.Read(); string(got.ID) != "9007199254740991" || !strings.Contains(got.Text(), "[[12]]") {
		t.Errorf("got %s", got.Line)
	}
	if err := <-w.Ended; err != nil {
		t.Error(err)
	}
}

func TestValuesCrossExactly(t *testing.T) {
	w := NewShop(t).Stdio(false).Initialize()
	const text = "\"q\" \\ \n\t\x01 <&> 茶🍵\u2028"
	call := Query("SELECT :n, :text")
	call.Arguments.(Object)["parameters"] = Object{"n": json.Number("9007199254740993"), "text": text}
	got := w.Ask(Request(1, "tools/call", call))
	var reply struct{ Rows [][]string }
	err := json.Unmarshal([]byte(got.Text()), &reply)
	if err != nil || fmt.Sprint(reply.Rows) != "[[9007199254740993 "+text+"]]" {
		t.Errorf("got %s (%v)", got.Line, err)
	}
}

func TestBatch(t *testing.T) {
	w := NewShop(t).Stdio(false).Initialize()
	const notification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	w.Send("[" + Request(1, "tools/call", Query("SELECT 7")) + "," + notification + "," + Request(2, "ping", nil) + "]")
	var got []Response
	line := w.ReadLine()
	if json.Unmarshal([]byte(line), &got) != nil || len(got) != 2 || !strings.Contains(line, "[[7]]") {
		t.Errorf("got %s", line)
	}
}

func TestSlowCallHoldsUpNoOtherAndCanBeCancelled(t *testing.T) {
	s := NewShop(t)
	w := s.Stdio(false).Initialize()
	w.Send(Request("slow", "tools/call", Query(Endless)))
	if twin := w.Ask(Request("slow", "ping", nil)); twin.Error == nil {
		t.Errorf("an id in use was taken again: %s", twin.Line)
	}
	const calls = 200
	go func() {
		for i := range calls {
			w.Send(Request(i, "tools/call", Query(fmt.Sprintf("SELECT %d", i))))
		}
	}()
	for range calls {
		got := w.Read()
		WantText(t, got.Text(), "[["+string(got.ID)+"]]")
	}
	w.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"slow"}}`)
	if record := s.AwaitRecord("run-read-query", "timeout"); record.Client != "raw" || record.Identity != "stdio" {
		t.Errorf("recorded as %+v", record)
	}
	if got := w.Ask(Request(1, "ping", nil)); string(got.ID) != "1" {
		t.Errorf("a cancelled call was answered: %s", got.Line)
	}
}

func TestEndOfInputStopsCalls(t *testing.T) {
	s := NewShop(t)
	inbox, w := s.Approver(), s.Stdio(false).Initialize()
	w.Send(Request(1, "tools/call", Deletion("id = 1")))
	pending := s.AwaitPending(inbox, 1)
	w.Send(Request(2, "tools/call", Query(Endless)))
	_ = w.In.Close()
	WantText(t, w.Read().Text(), `"declined"`)
	if inbox.Answer(t.Context(), pending[0].ID, true) == nil {
		t.Error("the request of a client that has gone was approved")
	}
	WantText(t, w.Read().Text(), `"timeout"`)
	s.WantReviews(Reviews)
}

func TestRequestsInFlightAreLimited(t *testing.T) {
	w := NewShop(t).Stdio(false)
	for i := range mcp.MaxInFlight {
		WantText(t, w.Ask(subscribe(fmt.Sprint(i), "toolsListChanged")).Line, "acknowledged")
	}
	WantText(t, w.Ask(subscribe("one more", "toolsListChanged")).Line, "1024 requests are still running")
}

func TestCallIsRecordedWhenTheClientStopsReading(t *testing.T) {
	s := NewShop(t)
	w := s.Stdio(false).Initialize()
	w.Send(Request(1, "tools/call", Query(Endless)))
	_ = w.Out.Close()
	w.Send(Request(2, "ping", nil))
	Must(0, <-w.Ended)
	if records := Must(s.Records(t.Context(), audit.Filter{}, 1)); records[0].SQL != Endless {
		t.Errorf("the last record is %+v", records[0])
	}
}

func TestStdioClientIsShownToTheWindow(t *testing.T) {
	s := NewShop(t)
	w := s.Stdio(false).Initialize()
	w.Ask(Request(1, "tools/call", Query("SELECT 1")))
	Eventually(t, "the client is listed with its call", func() bool {
		clients := Must(s.AttachedClients(t.Context()))
		return len(clients) == 1 && clients[0].Calls > 0
	})
	if got := Must(s.AttachedClients(t.Context()))[0]; got.Name != "raw" || got.Transport != "stdio" || got.Calls != 1 {
		t.Errorf("got %+v", got)
	}
	_ = w.In.Close()
	Must(0, <-w.Ended)
	if left := Must(s.AttachedClients(t.Context())); len(left) > 0 {
		t.Errorf("still listed: %+v", left)
	}
}

func BenchmarkStdio(b *testing.B) {
	for name, text := range map[string]string{
		"one row":  "SELECT * FROM products WHERE id = 3",
		"600 rows": "SELECT * FROM order_lines JOIN products ON id = product_id",
	} {
		b.Run(name, func(b *testing.B) {
			w := NewShop(b).Stdio(false).Initialize()
			call := Query(text)
			call.Arguments.(Object)["limit"] = 600
			line := []byte(Request(1, "tools/call", call) + "\n")
			b.ReportAllocs()
			for b.Loop() {
				Must(w.In.Write(line))
				Must(w.Lines.ReadSlice('\n'))
			}
		})
	}
}

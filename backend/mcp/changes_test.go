package mcp_test

import (
	"net/http"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/admin"
	"drawbridge/backend/mcp"
	"drawbridge/backend/storage"
)

func (s *shop) changeTools() {
	s.connection.Name += "x"
	s.connection = must(s.UpdateConnection(s.t.Context(), *s.connection, admin.Passwords{}))
}

func subscribe(id, kind string) string {
	return request(id, "subscriptions/listen", object{
		"_meta":         object{sdk.MetaKeyProtocolVersion: newest, sdk.MetaKeyClientCapabilities: object{}},
		"notifications": object{kind: true},
	})
}

func TestEachSubscriptionEndsByItself(t *testing.T) {
	s := newShop(t)
	w := s.stdio(false)
	for _, id := range []string{"kept", "cancelled"} {
		wantText(t, w.ask(subscribe(id, "toolsListChanged")).line, `subscriptionId":"`+id+`"},"notifications":{"toolsListChanged":true}`)
	}
	w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"cancelled"}}`)
	wantText(t, w.ask(subscribe("idle", "promptsListChanged")).line, `"notifications":{}`)
	wantText(t, w.read().line, `"id":"idle","result"`)
	s.changeTools()
	wantText(t, w.read().line, `list_changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":"kept"}`)
	must(0, w.in.Close())
	wantText(t, w.read().line, `subscriptionId":"kept"},"resultType":"complete"`)
}

func TestStreamThatOpensLateHearsOfAChange(t *testing.T) {
	s := newShop(t)
	c := s.caller(s.listen(mcp.HTTPOptions{}), storage.Token{Name: "a"})
	late, witness := c.greet(), c.greet().stream()
	late.post(http.StatusOK, request(1, "tools/list", nil))
	for range 2 { // by the second, the other session has looked too
		s.changeTools()
		for range 3 { // the lines of one event
			must(witness.ReadString('\n'))
		}
	}
	events := late.stream()
	must(events.ReadString('\n'))
	wantText(t, must(events.ReadString('\n')), "notifications/tools/list_changed")
}

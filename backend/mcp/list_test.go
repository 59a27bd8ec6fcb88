package mcp_test

import (
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	. "drawbridge/backend/testkit/mcptest"
)

func subscribe(id, kind string) string {
	return Request(id, "subscriptions/listen", Object{
		"_meta":         Object{sdk.MetaKeyProtocolVersion: Newest, sdk.MetaKeyClientCapabilities: Object{}},
		"notifications": Object{kind: true},
	})
}

func TestEachSubscriptionEndsByItself(t *testing.T) {
	s := NewShop(t)
	w := s.Stdio(false)
	for _, id := range []string{"kept", "cancelled"} {
		accepted := w.Ask(subscribe(id, "toolsListChanged"))
		WantText(t, accepted.Line, `subscriptionId":"`+id+`"},"notifications":{"toolsListChanged":true}`)
	}
	w.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"cancelled"}}`)
	WantText(t, w.Ask(subscribe("idle", "promptsListChanged")).Line, `"notifications":{}`)
	WantText(t, w.Read().Line, `"id":"idle","result"`)
	s.ChangeTools()
	WantText(t, w.Read().Line, `list_changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":"kept"}`)
	Must(0, w.In.Close())
	WantText(t, w.Read().Line, `"id":"kept","result":{"resultType":"complete"`)
}

func TestLeanListIsShort(t *testing.T) {
	s := NewShop(t)
	all := s.Stdio(false).Initialize().Ask(Request(1, "tools/list", nil)).Line
	lean := s.Stdio(true).Initialize().Ask(Request(1, "tools/list", nil)).Line
	WantText(t, all, "drop-table")
	WantText(t, lean, `"annotations":{"readOnlyHint":true}`)
	WantText(t, lean, `"annotations":{"destructiveHint":true}`)
	if strings.Contains(lean, "drop-table") || strings.Contains(lean, "create-user") {
		t.Errorf("the lean list: %s", lean)
	}
}

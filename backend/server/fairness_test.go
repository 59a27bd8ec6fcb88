package server_test

import (
	"net/http"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect"
	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
	"drawbridge/backend/server"
	. "drawbridge/backend/testkit/mcptest"
	"drawbridge/backend/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestOneTokensSlowCallsDoNotStarveAnother(t *testing.T) {
	s, db := NewShop(t), testdb.Postgres(t)
	db.Exec(t, "CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(600); CREATE VIEW quick AS SELECT 42 AS n")
	connection, _, err := connect.ParseURL(db.URL)
	Must(0, err)
	connection.Name, connection.Auth.Env = "db", "DB_PASSWORD"
	t.Setenv(connection.Auth.Env, db.Password)
	Must(s.AddConnection(t.Context(), connection, admin.Passwords{}))
	for _, view := range []string{"slow", "quick"} {
		Must(s.ChangeRules(t.Context(), admin.RuleChanges{Rules: []policy.Rule{{
			Connection: "db", Effect: policy.Allow,
			Kind: policy.View, Schema: db.Schema, Name: view, Actions: policy.Select | policy.Trust,
		}}}))
	}
	read := func(id int, view string) string {
		arguments := Object{"connection": "db", "sql": "SELECT n FROM " + view}
		return Request(id, "tools/call", &sdk.CallToolParams{Name: "run-read-query", Arguments: arguments})
	}
	sleepers := func() string {
		return db.Rows(t, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")[0][0]
	}

	listener := listen(s, server.Options{})
	busy := newCaller(s, listener, "busy").initialize()
	for id := range 3 * engine.MaxConnections {
		go func() {
			if got, err := busy.do(t.Context(), http.MethodPost, read(id, "slow")); err == nil {
				_ = got.Body.Close()
			}
		}()
	}
	Eventually(t, "the busy token has its share", func() bool { return sleepers() == "7" })
	WantText(t, newCaller(s, listener, "other").initialize().post(200, read(1, "quick")).Text(), "[[42]]")
	WantText(t, sleepers(), "7")

	Must(0, s.RevokeToken(t.Context(), "busy"))
	Eventually(t, "revoking stops its statements", func() bool { return sleepers() == "0" })
}

package admin_test

import (
	"context"
	"strings"
	"testing"

	"drawbridge/backend/connect"
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

// coreOnly hides every optional part of an engine and of its sessions.
type coreOnly struct{ engine.Engine }

func (c coreOnly) Read(ctx context.Context) (engine.Session, error) {
	session, err := c.Engine.Read(ctx)
	return struct{ engine.Session }{session}, err
}

func TestAnEngineThatOnlyReadsNeedsOnlyTheCore(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, "CREATE TABLE notes (id int PRIMARY KEY, body text); INSERT INTO notes VALUES (1, 'hello')")
	usual, whole := connect.Engines, connect.Describe(db.Engine)
	t.Cleanup(func() { connect.Engines = usual })
	connect.Engines = append(connect.Engines, engine.Descriptor{
		Name: "fifth", Schemes: []string{"fifth"}, Fields: whole.Fields,
		Open: func(config engine.Config) (engine.Engine, error) {
			opened, err := whole.Open(config)
			return coreOnly{opened}, err
		},
	})
	a := withShop(t, "fifth:"+db.Config.Database, "")
	saveRule(t, a, allowing(t, "table", "main.*", "all"))
	request := func() *gate.Request { return a.Gate().NewRequest(gate.Call{Connection: "shop"}) }
	notes := engine.Name{Object: "notes"}

	rows, err := request().Query(t.Context(), gate.Query{SQL: "SELECT body FROM notes"})
	succeed(t, err)
	description, err := request().DescribeTable(t.Context(), notes)
	succeed(t, err)
	if !strings.Contains(string(rows), "hello") || !strings.Contains(string(description), "body") {
		t.Errorf("got %s and %s", rows, description)
	}
	_, deleting := request().Delete(t.Context(), gate.Modification{Name: notes, Preview: true})
	_, creating := request().Define(t.Context(), engine.CreateSpec{
		Object: policy.Object{Kind: policy.Table, Name: "t"},
	})
	for _, err := range []error{deleting, creating} {
		if !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), "this kind of database") {
			t.Errorf("got %v", err)
		}
	}
}

package mssql

import (
	"context"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

const (
	wagesView     = "CREATE VIEW pay AS SELECT id, amount FROM dbo.wages"
	payView       = "CREATE VIEW payroll AS SELECT amount FROM dbo.pay"
	wagesFunction = "CREATE FUNCTION ever() RETURNS TABLE AS RETURN " +
		"SELECT amount AS n FROM dbo.payroll FOR SYSTEM_TIME ALL"
)

func checkHistoryIsGuarded(t *testing.T, opened engine.Engine) {
	var allowed []policy.Rule
	for _, kind := range []policy.Kind{policy.Table, policy.View, policy.Function} {
		allowed = append(allowed, policy.Rule{
			Effect: policy.Allow, Kind: kind, Schema: "*", Name: "*", Actions: kind.Actions() &^ policy.Trust,
		})
	}
	deny := policy.Rule{
		Effect: policy.Deny, Kind: policy.Table, Schema: "dbo", Name: "old_wages", Actions: policy.Select,
	}
	shielded := func(shield policy.Shield) *policy.Set {
		shield.Schema, shield.Table = "dbo", "old_wages"
		return policy.Compile(allowed, []policy.Shield{shield}, nil)
	}
	judge := func(rules *policy.Set, sql string) error {
		session := must(opened.Read(t.Context()))(t)
		defer session.Close()
		g := guard.Guard{Dialect: opened, Session: session, Rules: rules, Filters: &guard.FilterCache{}}
		_, err := g.Check(t.Context(), sql)
		return err
	}
	denied := policy.Compile(append([]policy.Rule{deny}, allowed...), nil, nil)
	hidden := shielded(policy.Shield{Treatment: policy.Hide, Column: "amount"})
	filtered := shielded(policy.Shield{Treatment: policy.Filter, Predicate: "id = 1"})
	for _, sql := range []string{
		"SELECT amount FROM dbo.wages FOR SYSTEM_TIME ALL",
		"SELECT 1 FROM dbo.payroll, dbo.payroll FOR SYSTEM_TIME AS OF '2020-01-01' AS p",
		"SELECT n FROM dbo.ever()",
	} {
		succeed(t, judge(policy.Compile(allowed, nil, nil), sql))
		fails(t, judge(denied, sql), fault.Denied)
		fails(t, judge(hidden, sql), fault.Refused)
		fails(t, judge(filtered, sql), fault.Refused)
	}
	fails(t, judge(denied, "WITH c AS (SELECT amount FROM dbo.pay) SELECT amount FROM c FOR SYSTEM_TIME ALL"),
		fault.Denied)
	for _, rules := range []*policy.Set{denied, hidden, filtered} {
		succeed(t, judge(rules, "SELECT w.amount FROM dbo.wages w, dbo.payroll"))
	}
}

func TestHistoryIsGuarded(t *testing.T) {
	s := newServer(t, "")
	if s.IsBabelfish(t) {
		t.Skip("Babelfish has no temporal tables")
	}
	s.Exec(t, `CREATE TABLE wages (id int PRIMARY KEY, amount int, since datetime2 GENERATED ALWAYS AS ROW START,
		till datetime2 GENERATED ALWAYS AS ROW END, PERIOD FOR SYSTEM_TIME (since, till))
		WITH (SYSTEM_VERSIONING = ON (HISTORY_TABLE = dbo.old_wages))`+
		"\nGO\n"+wagesView+"\nGO\n"+payView+"\nGO\n"+wagesFunction)
	checkHistoryIsGuarded(t, s.Engine)
}

// The same, without a server: the cache holds the answers that Microsoft's reference leads us to expect.
func TestHistoryIsGuardedGivenTheCatalogue(t *testing.T) {
	opened := &database{pool: engine.NewPool(engine.Config{}, engine.MaxConnections, engine.Driver[connection]{
		Connect: func(context.Context) (*connection, error) { return &connection{}, nil },
		Close:   (*connection).close,
	})}
	know := func(name, objectType, rest string) {
		document := `{"columns":[{"name":"id","base":"int"},{"name":"amount","base":"int"}],
			"object":[{"schema":"dbo","name":"` + name + `","type":"` + objectType + `"}],` + rest + `}`
		opened.cache.View().Add(question{objectScript, "[dbo].[" + name + "]", ""}, &answer{document: document})
	}
	module := func(sql string) string { return `"module":[{"definition":"` + sql + `","ansinulls":true}]` }
	know("wages", "U", `"history":[{"id":2,"schema":"dbo","name":"old_wages"}]`)
	know("pay", "V", module(wagesView))
	know("payroll", "V", module(payView))
	know("ever", "IF", module(wagesFunction))
	checkHistoryIsGuarded(t, opened)

	know("secretive", "U", `"history":[{"id":3}]`)
	s := &server{Engine: opened, t: t}
	equal(t, s.relation(s.session(), "dbo.secretive") == nil, false)
	equal(t, s.relation(s.session(), "dbo.secretive FOR SYSTEM_TIME ALL") == nil, true)
}

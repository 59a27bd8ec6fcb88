package guard_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/memdb"
)

// office is a catalogue in memory, and a guard that allows all of it but the table pay.
func office(shields ...policy.Shield) (*memdb.DB, guard.Guard) {
	db := memdb.New()
	db.Table("staff", "id", "name", "mail")
	db.Table("desks", "id", "staff_id")
	db.Table("pay", "id", "staff_id", "gross")
	db.View("names", "SELECT name FROM staff", "name")
	db.View("costs", "SELECT gross FROM pay JOIN names", "gross")
	db.View("opaque", "not SQL", "x")
	rules := []policy.Rule{
		{Effect: policy.Allow, Kind: policy.Table, Schema: "*", Name: "*", Actions: policy.Select | policy.Writes},
		{Effect: policy.Allow, Kind: policy.View, Schema: "*", Name: "*", Actions: policy.Select},
		{Effect: policy.Deny, Kind: policy.Table, Schema: "*", Name: "pay", Actions: policy.Table.Actions()},
	}
	for i := range shields {
		shields[i].Schema, shields[i].Table = memdb.Schema, "staff"
	}
	return db, guard.Guard{
		Dialect: db, Session: db, Rules: policy.Compile(rules, shields, nil), Filters: &guard.FilterCache{},
		MaskKey: func(context.Context) (string, error) { return "the key", nil },
	}
}

// summary lists each finding as name:action, with ! before one that is not allowed.
func summary(decision guard.Decision) string {
	var parts []string
	for _, finding := range decision.Findings() {
		mark := map[bool]string{false: "!"}[finding.Allowed]
		parts = append(parts, fmt.Sprint(mark, finding.Object.Name, ":", finding.Action))
	}
	return strings.Join(parts, " ")
}

func codeOf(err error) fault.Code {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}

func TestADecisionNamesAllThatAStatementReaches(t *testing.T) {
	db, g := office()
	db.Cascade("desks", "staff_id", "staff")
	db.Trigger("charge", "desks", policy.Update, "UPDATE pay SET gross = 0")
	for _, c := range []struct {
		sql, findings string
		code          fault.Code
	}{
		{"SELECT * FROM names", "names:select staff:select", ""},
		{"WITH pay AS (SELECT 1) SELECT * FROM pay", "", ""},
		{"SELECT * FROM costs", "costs:select !pay:select names:select staff:select", fault.Denied},
		{"SELECT * FROM gone, staff", "!gone:select staff:select", fault.Denied},
		{"SELECT * FROM opaque", "opaque:select !opaque:trust", fault.Refused},
		{"DELETE FROM staff", "staff:delete desks:delete", ""},
		{"UPDATE desks SET staff_id = 1", "desks:update !pay:update", fault.Denied},
		{"DROP TABLE staff", "", fault.Refused},
		{"SELECT FROM", "", fault.Invalid},
	} {
		decision, err := g.Check(t.Context(), c.sql)
		if summary(decision) != c.findings || codeOf(err) != c.code || decision.Allowed() != (err == nil) {
			t.Errorf("%s: got %q, %v; want %q, %q", c.sql, summary(decision), err, c.findings, c.code)
		}
	}
}

func TestADeniedTableAndAMissingOneGetTheSameReply(t *testing.T) {
	_, g := office()
	_, denied := g.Read(t.Context(), "SELECT * FROM pay", nil, false)
	_, missing := g.Read(t.Context(), "SELECT * FROM pax", nil, false)
	if denied == nil || strings.Replace(denied.Error(), "pay", "pax", 1) != missing.Error() {
		t.Errorf("got %v and %v", denied, missing)
	}
}

func TestOneJudgementLeavesNothingForTheNext(t *testing.T) {
	_, g := office(policy.Shield{Treatment: policy.Mask, Column: "mail", Style: policy.Hash})
	masked, err := g.Read(t.Context(), "SELECT mail FROM staff", nil, false)
	if err != nil || !masked.Shielded() || !slices.Equal(masked.Masked(), []string{"mail"}) {
		t.Fatalf("got %+v, %v", masked, err)
	}
	if _, err := g.Read(t.Context(), "SELECT * FROM pay", nil, false); err == nil {
		t.Fatal("pay was allowed")
	}
	plain, err := g.Read(t.Context(), "SELECT id FROM desks", nil, false)
	if err != nil || plain.Shielded() || summary(plain.Decision) != "desks:select" {
		t.Errorf("got %+v, %v", plain, err)
	}
	masked.Findings()[0].Allowed, masked.Masked()[0] = false, "other"
	if summary(masked.Decision) != "staff:select" || masked.Masked()[0] != "mail" {
		t.Error("a caller changed a decision")
	}
}

func TestTheExecutorRunsOnlyWhatWasAuthorised(t *testing.T) {
	db, g := office()
	executor := guard.Executor{Session: db, Tx: db}
	refused, _ := g.Read(t.Context(), "SELECT * FROM pay", nil, false)
	for _, statement := range []guard.Statement{{}, refused.Statement} {
		_, _, execErr := executor.Exec(t.Context(), statement)
		queryErr := executor.Query(t.Context(), statement, guard.Limits{}, &engine.Strings{})
		if codeOf(execErr) != fault.Refused || codeOf(queryErr) != fault.Refused {
			t.Errorf("got %v and %v", execErr, queryErr)
		}
	}
	target, err := g.Target(t.Context(), engine.Name{Object: "desks"}, policy.Delete, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := g.InsertValues(t.Context(), target, nil, nil); err == nil {
		t.Error("a grant of delete authorised an insert")
	}
	creation := &engine.Creation{Definition: &engine.Definition{}}
	if _, err := g.Create(t.Context(), guard.Decision{}, memdb.Object("t"), creation); err == nil {
		t.Error("an object was created without a grant")
	}
	if len(db.Log) > 0 {
		t.Errorf("these ran: %q", db.Log)
	}
}

func TestAWriteChoosesItsRowsOnTheShieldedTable(t *testing.T) {
	_, g := office(policy.Shield{Treatment: policy.Hide, Column: "mail"})
	target, err := g.Target(t.Context(), engine.Name{Object: "staff"}, policy.Update, []string{"name"})
	if err != nil {
		t.Fatal(err)
	}
	set := func(value string) []guard.Assignment {
		return []guard.Assignment{{Column: "name", Value: value, Computed: true}}
	}
	if _, err := g.Modify(t.Context(), target, "id = 1", set("mail"), nil); codeOf(err) != fault.Refused {
		t.Errorf("copying a hidden column gave %v", err)
	}
	m, err := g.Modify(t.Context(), target, "name = 'x'", set("upper(name)"), nil)
	if err != nil {
		t.Fatal(err)
	}
	keys, _ := m.Keys()
	apply, _ := m.Apply([][]string{{"'1'"}})
	if !strings.Contains(keys.SQL(), `FROM (SELECT "id", "name" FROM "main"."staff")`) {
		t.Errorf("the rows are chosen by %s", keys.SQL())
	}
	if strings.Contains(apply.SQL(), "'x'") || !strings.Contains(apply.SQL(), "'1'") {
		t.Errorf("the rows are written by %s", apply.SQL())
	}
}

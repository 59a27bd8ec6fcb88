package admin_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/testkit/testdb"
)

// office is a small database behind the connection "office".
type office struct {
	*admin.Admin
	t *testing.T
}

func newOffice(t *testing.T, rules ...string) office {
	t.Helper()
	database := testdb.SQLite(t)
	database.Exec(t, `CREATE TABLE staff (id int PRIMARY KEY, name text, pay int);
		CREATE TABLE desks (id int PRIMARY KEY, owner int REFERENCES staff ON DELETE CASCADE);
		INSERT INTO staff VALUES (1, 'Ann', 9007199254740993), (2, NULL, 5);
		CREATE VIEW payroll AS SELECT name, pay FROM staff`)
	a, err := admin.Open(storage.In(t.TempDir()), admin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	connection, _, err := connect.ParseURL(database.URL)
	connection.Name = "office"
	if err == nil {
		_, err = a.AddConnection(t.Context(), connection, admin.Passwords{})
	}
	if err != nil {
		t.Fatal(err)
	}
	o := office{a, t}
	for _, line := range rules {
		words := strings.Fields(line)
		rule, err := admin.ParseRule(policy.Effect(words[0]), words[1], words[2], words[3])
		if err != nil {
			t.Fatal(err)
		}
		rule.Connection = "office"
		o.change(admin.RuleChanges{Rules: []policy.Rule{rule}})
	}
	return o
}

func (o office) change(changes admin.RuleChanges) {
	o.t.Helper()
	if _, err := o.ChangeRules(o.t.Context(), changes); err != nil {
		o.t.Fatal(err)
	}
}

func TestTheTreeTellsOwnRulesFromInheritedOnes(t *testing.T) {
	o := newOffice(t, "allow table main.* select", "deny table main.staff select", "allow view main.payroll select")
	nodes, err := o.Tree(t.Context(), "office", "")
	var got []string
	for _, node := range nodes {
		if node.Kind.InSchema() {
			got = append(got, fmt.Sprintf("%s +%s -%s %v", node.Name, node.Allowed, node.Denied, node.Own))
		}
	}
	want := []string{"desks +describe,select - false", "staff + -select true", "payroll +describe,select - true"}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
	view, err := o.Inspect(t.Context(), "office", "", nodes[len(nodes)-1].Object)
	if err != nil || len(view.BlockedBy) != 1 || view.BlockedBy[0].Name != "staff" {
		t.Errorf("got %+v, %v", view, err)
	}
	desks := policy.Object{Kind: policy.Table, Schema: "main", Name: "desks"}
	if table, err := o.Inspect(t.Context(), "office", "", desks); err != nil || len(table.BlockedBy) > 0 {
		t.Errorf("got %+v, %v", table, err)
	}
}

func TestAPreviewIsWhatTheClientGets(t *testing.T) {
	o := newOffice(t, "allow table main.* select")
	o.change(admin.RuleChanges{Shields: []policy.Shield{
		{
			Connection: "office", Role: "intern", Treatment: policy.Mask, Style: policy.Redact, Schema: "main",
			Table: "staff", Column: "name",
		},
	}})
	for role, want := range map[string]string{
		"":       `[["1","Ann","9007199254740993"],["2",null,"5"]]`,
		"intern": `[["1","***","9007199254740993"],["2",null,"5"]]`,
	} {
		rows, err := o.Preview(t.Context(), "office", role, "main", "staff")
		if got, _ := json.Marshal(rows.Rows); err != nil || string(got) != want {
			t.Errorf("role %q: got %s, %v", role, got, err)
		}
		detail, err := o.Inspect(t.Context(), "office", role,
			policy.Object{Kind: policy.Table, Schema: "main", Name: "staff"})
		if err != nil || (detail.Columns[1].Shield != nil) != (role == "intern") {
			t.Errorf("role %q: got %+v, %v", role, detail, err)
		}
	}
}

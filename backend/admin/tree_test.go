package admin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect"
	"drawbridge/backend/gate"
	"drawbridge/backend/mcp/tools"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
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
	database.Exec(t, `CREATE TABLE staff (id int PRIMARY KEY, name text, pay int); CREATE TABLE desks (id int PRIMARY KEY, owner int REFERENCES staff ON DELETE CASCADE);
		INSERT INTO staff VALUES (1, 'Ann', 9007199254740993), (2, NULL, 5); CREATE VIEW payroll AS SELECT name, pay FROM staff`)
	a, err := admin.Open(storage.In(t.TempDir()), admin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	connection, _, err := connect.ParseURL(database.URL)
	if connection.Name = "office"; err == nil {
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

func (o office) call(tool, arguments string) gate.Reply {
	return tools.Call(o.t.Context(), o.Gate(), gate.Caller{}, tool, json.RawMessage(`{"connection":"office",`+arguments+`}`))
}

func (o office) proposeForLast() admin.Proposal {
	o.t.Helper()
	marker := &audit.Record{Tool: "marker"}
	if err := o.AuditLog().Append(context.Background(), marker); err != nil {
		o.t.Fatal(err)
	}
	proposal, err := o.Propose(o.t.Context(), marker.ID-1)
	if err != nil {
		o.t.Fatal(err)
	}
	return proposal
}

func TestOneProposalLetsADeniedCallThrough(t *testing.T) {
	for _, c := range []struct{ tool, arguments, want string }{
		{"run-read-query", `"sql":"SELECT * FROM payroll"`, "allow view main.payroll select; allow table main.staff select"},
		{"select-view-rows", `"view":"payroll"`, "allow view main.payroll select; allow table main.staff select"},
		{"describe-table", `"table":"desks"`, "allow table main.desks describe"},
		{"delete-rows", `"table":"staff","where":"id = 1","preview":true`, "allow table main.staff select,delete; allow table main.desks delete"},
		{"insert-rows", `"table":"desks","query":"SELECT id, id AS owner FROM staff"`, "allow table main.desks insert; allow table main.staff select"},
	} {
		o := newOffice(t)
		if reply := o.call(c.tool, c.arguments); !reply.Failed {
			t.Fatalf("%s was answered without a rule", c.tool)
		}
		proposal := o.proposeForLast()
		var spelled []string
		for _, rule := range proposal.Rules {
			spelled = append(spelled, rule.String())
		}
		o.change(admin.RuleChanges{Rules: proposal.Rules})
		if got, reply := strings.Join(spelled, "; "), o.call(c.tool, c.arguments); got != c.want || reply.Failed {
			t.Errorf("%s: proposed %s, and then got %s", c.tool, got, reply.JSON)
		}
	}
}

func TestAProposalNamesWhatNoAllowCanMend(t *testing.T) {
	o := newOffice(t, "allow table main.* select", "deny table main.staff select")
	o.call("run-read-query", `"sql":"SELECT * FROM staff, gone"`)
	proposal := o.proposeForLast()
	if len(proposal.Conflicts) != 1 || proposal.Conflicts[0].Name != "staff" || len(proposal.Obstacles) != 1 || proposal.Obstacles[0].Name != "gone" {
		t.Errorf("got %+v", proposal)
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
	if table, err := o.Inspect(t.Context(), "office", "", policy.Object{Kind: policy.Table, Schema: "main", Name: "desks"}); err != nil || len(table.BlockedBy) > 0 {
		t.Errorf("got %+v, %v", table, err)
	}
}

func TestAPreviewIsWhatTheClientGets(t *testing.T) {
	o := newOffice(t, "allow table main.* select")
	o.change(admin.RuleChanges{Shields: []policy.Shield{
		{Connection: "office", Role: "intern", Treatment: policy.Mask, Style: policy.Redact, Schema: "main", Table: "staff", Column: "name"},
	}})
	for role, want := range map[string]string{"": `[["1","Ann","9007199254740993"],["2",null,"5"]]`, "intern": `[["1","***","9007199254740993"],["2",null,"5"]]`} {
		rows, err := o.Preview(t.Context(), "office", role, "main", "staff")
		if got, _ := json.Marshal(rows.Rows); err != nil || string(got) != want {
			t.Errorf("role %q: got %s, %v", role, got, err)
		}
		detail, err := o.Inspect(t.Context(), "office", role, policy.Object{Kind: policy.Table, Schema: "main", Name: "staff"})
		if err != nil || (detail.Columns[1].Shield != nil) != (role == "intern") {
			t.Errorf("role %q: got %+v, %v", role, detail, err)
		}
	}
}

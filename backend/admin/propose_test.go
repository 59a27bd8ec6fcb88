package admin_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/mcp/tools"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
	"drawbridge/backend/testkit/testdb"
)

// company is a PostgreSQL database, with partitions, behind the connection "shop".
type company struct {
	*admin.Admin
	t        *testing.T
	database *testdb.Database
}

var companyTables = []string{"salaries", "bonuses", "sales", "sales_1", "sales_2"}

func newCompany(t *testing.T) company {
	t.Helper()
	database := testdb.Postgres(t)
	database.Exec(t, `CREATE TABLE salaries (id int PRIMARY KEY, pay int);
		CREATE TABLE bonuses (id int PRIMARY KEY, extra int);
		CREATE VIEW payroll AS SELECT id, pay FROM salaries;
		CREATE TABLE staff (id int PRIMARY KEY);
		CREATE TABLE desks (id int PRIMARY KEY, owner int REFERENCES staff ON DELETE CASCADE);
		CREATE TABLE sales (id int PRIMARY KEY, total int) PARTITION BY LIST (id);
		CREATE TABLE sales_1 PARTITION OF sales FOR VALUES IN (1);
		CREATE TABLE sales_2 PARTITION OF sales FOR VALUES IN (2)`)
	return company{withShop(t, database.URL, database.Password), t, database}
}

// setRules replaces every rule. A line is EFFECT TABLE ACTIONS [ROLE].
func (c company) setRules(lines ...string) {
	c.t.Helper()
	entries, err := c.Entries(c.t.Context(), "shop")
	succeed(c.t, err)
	changes := admin.RuleChanges{Seen: true}
	for _, entry := range entries {
		changes.Remove = append(changes.Remove, entry.ID())
	}
	for _, line := range lines {
		words := append(strings.Fields(line), "")
		rule, err := admin.ParseRule(policy.Effect(words[0]), "table", "public."+words[1], words[2])
		succeed(c.t, err)
		rule.Connection, rule.Role = "shop", words[3]
		changes.Rules = append(changes.Rules, rule)
	}
	_, err = c.ChangeRules(c.t.Context(), changes)
	succeed(c.t, err)
}

// call is a tool's name and its arguments but for the connection.
type call struct{ tool, arguments string }

func reading(table string) call { return call{"run-read-query", `"sql":"SELECT * FROM ` + table + `"`} }

func deleting(table, where string) call {
	return call{"delete-rows", fmt.Sprintf(`"table":%q,"where":%q,"preview":true`, table, where)}
}

func (c company) passes(roles string, call call) bool {
	arguments := json.RawMessage(`{"connection":"shop",` + call.arguments + `}`)
	caller := gate.Caller{Roles: policy.ParseRoles(roles)}
	return !tools.Call(c.t.Context(), c.Gate(), caller, call.tool, arguments).Failed
}

func (c company) propose(roles string, call call) *admin.Proposal {
	c.t.Helper()
	if c.passes(roles, call) {
		c.t.Fatalf("%v passes already", call)
	}
	records, err := c.Records(c.t.Context(), audit.Filter{Tool: call.tool}, 1)
	succeed(c.t, err)
	proposal, err := c.Propose(c.t.Context(), records[0].ID, "")
	succeed(c.t, err)
	return proposal
}

func (c company) allow(proposal *admin.Proposal) {
	c.t.Helper()
	_, err := c.Allow(c.t.Context(), proposal.Record, proposal.Role, proposal.Digest)
	succeed(c.t, err)
}

func describeProposal(proposal *admin.Proposal) (rules, access string) {
	var ruleLines, accessLines []string
	for _, rule := range proposal.Replaced {
		ruleLines = append(ruleLines, "-"+rule.String())
	}
	for _, rule := range proposal.Saved {
		ruleLines = append(ruleLines, rule.String())
	}
	for _, c := range proposal.Access {
		name := strings.TrimSpace(c.Object.Name + " " + c.Parent)
		accessLines = append(accessLines, fmt.Sprintf("%s +%s%s %q", name, c.Gains, c.Loses, c.Callers))
	}
	return strings.ReplaceAll(strings.Join(ruleLines, "; "), "table public.", ""), strings.Join(accessLines, "; ")
}

func TestAllowThisGrantsTheCallAndNoMore(t *testing.T) {
	c := newCompany(t)
	for name, test := range map[string]struct {
		rules                 string
		roles                 string
		call                  call
		wantRules, wantAccess string
	}{
		"a delete that reads another table": {
			"allow * all; deny salaries select,delete; deny bonuses delete", "",
			deleting("bonuses", "id IN (SELECT id FROM salaries)"),
			"-deny salaries select,delete; -deny bonuses delete; deny salaries delete",
			`bonuses +delete [""]; salaries +select [""]`,
		},
		"a deny that would become another's twin": {
			"allow * select; deny salaries select,delete; deny salaries delete", "", reading("salaries"),
			"-deny salaries select,delete", `salaries +describe,select [""]`,
		},
		"one role past everybody's deny": {
			"allow * select; deny salaries all; allow bonuses delete payroll; allow bonuses delete support", "payroll",
			reading("salaries"),
			"allow salaries select,override --role payroll", `salaries +describe,select ["payroll"]`,
		},
		"one partition past its parent's deny": {
			"allow * select; deny sales select", "", reading("sales_1"),
			"allow sales_1 select,override", `sales_1 +describe,select [""]`,
		},
		"a parent opens its partitions, and later ones": {
			"allow * select; deny sales select", "", reading("sales"), "-deny sales select",
			`sales +describe,select [""]; sales_1 +describe,select [""]; sales_2 +describe,select [""]; ` +
				`* public.sales +describe,select [""]`,
		},
		"a partition that blocked its parent": {
			"allow * select; deny sales_1 select", "", reading("sales_1"),
			"-deny sales_1 select", `sales +select [""]; sales_1 +describe,select [""]`,
		},
		"the deny of one of two roles": {
			"allow salaries select a; deny salaries select,delete b", "a/b", reading("salaries"),
			"-deny salaries select,delete --role b; deny salaries delete --role b", `salaries +describe,select ["a/b"]`,
		},
		"a role that no rule names": {
			"allow bonus* select", "new", reading("staff"), "allow staff select --role new",
			`bonuses +describe,select ["new"]; staff +describe,select ["new"]; bonus* +describe,select ["new"]`,
		},
		"a view": {
			"", "", reading("payroll"), "allow view public.payroll select; allow salaries select",
			`payroll +describe,select [""]; salaries +describe,select [""]`,
		},
		"a cascade": {
			"", "", deleting("staff", "id = 1"), "allow staff select,delete; allow desks delete",
			`desks +describe,delete [""]; staff +describe,select,delete [""]`,
		},
		"a description": {
			"", "", call{"describe-table", `"table":"desks"`}, "allow desks describe", `desks +describe [""]`,
		},
		"an insert from a query": {
			"", "", call{"insert-rows", `"table":"bonuses","query":"SELECT id FROM staff"`},
			"allow bonuses insert; allow staff select", `bonuses +describe,insert [""]; staff +describe,select [""]`,
		},
		"a system view that holds values": {
			"", "", reading("pg_stats"), "allow view pg_catalog.pg_stats select; allow view pg_catalog.pg_stats trust",
			`pg_stats +describe,select,trust [""]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.t = t
			c.setRules(strings.FieldsFunc(test.rules, func(r rune) bool { return r == ';' })...)
			proposal := c.propose(test.roles, test.call)
			if rules, access := describeProposal(proposal); rules != test.wantRules || access != test.wantAccess {
				t.Errorf("proposed %s\nwith the difference %s\nand obstacles %v", rules, access, proposal.Obstacles)
			}
			if c.allow(proposal); !c.passes(test.roles, test.call) {
				t.Error("the call is still denied")
			}
		})
	}
}

func TestAllowThisRefusesWhatItDidNotShow(t *testing.T) {
	c := newCompany(t)
	c.setRules("allow * select", "deny sales select")
	proposal := c.propose("", reading("sales"))
	c.setRules("allow * select", "deny sales select", "allow bonuses delete other")
	_, err := c.Allow(t.Context(), proposal.Record, "", proposal.Digest)
	wantFault(t, err, fault.Changed, "changed since")

	proposal = c.propose("", reading("sales"))
	c.database.Exec(t, `CREATE TABLE sales_3 PARTITION OF sales FOR VALUES IN (3)`)
	_, err = c.Allow(t.Context(), proposal.Record, "", proposal.Digest)
	wantFault(t, err, fault.Changed, "changed since")
	if c.passes("", reading("sales")) {
		t.Error("a refused change was saved")
	}
}

func TestAllowThisNamesWhatNoRuleCanAllow(t *testing.T) {
	c := newCompany(t)
	c.setRules("allow * select", "deny salaries select")
	c.database.Exec(t, `CREATE TABLE wages AS SELECT * FROM salaries`)
	proposal := c.propose("", reading("wages, gone"))
	if len(proposal.Saved) > 0 || len(proposal.Obstacles) != 2 {
		t.Errorf("for a held table and a missing one, got %+v", proposal)
	}
	_, err := c.Allow(t.Context(), proposal.Record, "", proposal.Digest)
	wantFault(t, err, fault.Refused, "no rule can")
}

func TestAFirstRuleShowsWhatTheRoleGainsOnOtherConnections(t *testing.T) {
	c := newCompany(t)
	demo, err := c.AddDemo(t.Context())
	succeed(t, err)
	proposal := c.propose("new", reading("staff"))
	elsewhere := slices.ContainsFunc(proposal.Access, func(change admin.AccessChange) bool {
		return change.Connection == demo.Name && change.Gains&policy.Select != 0
	})
	if !elsewhere || !slices.Equal(proposal.NewRoles, []string{"new"}) {
		t.Errorf("got %+v", proposal)
	}
}

// attempt is one caller's action on one table.
type attempt struct {
	roles, table string
	action       policy.Action
}

func (a attempt) call() call {
	if a.action == policy.Select {
		return reading(a.table)
	}
	return call{"insert-rows", `"table":"` + a.table + `","query":"SELECT 1 AS id WHERE false"`}
}

func randomRules(random *rand.Rand) []string {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	rules := []string{"allow staff select a", "allow staff select b"}
	for range 2 + random.IntN(6) {
		table := pick(append([]string{"*", "*", "sal*", "sales_*"}, companyTables...)...)
		words := []string{pick("allow", "deny"), table, pick("select", "insert", "all"), pick("", "", "a", "b")}
		rules = append(rules, strings.Join(words, " "))
	}
	return rules
}

// The calls go through the gate, so that the test shares nothing with the code that works out the difference.
func TestAllowThisChangesOnlyWhatItShows(t *testing.T) {
	c := newCompany(t)
	var attempts []attempt
	for _, roles := range []string{"", "a", "b", "a/b"} {
		for _, table := range companyTables {
			attempts = append(attempts, attempt{roles, table, policy.Select}, attempt{roles, table, policy.Insert})
		}
	}
	_, err := c.AddToken(t.Context(), storage.Token{Name: "both", Roles: policy.Roles{"a", "b"}})
	succeed(t, err)
	denied := func() []attempt {
		return slices.DeleteFunc(slices.Clone(attempts), func(a attempt) bool { return c.passes(a.roles, a.call()) })
	}
	random := rand.New(rand.NewPCG(1, 4)) //nolint:gosec // the same cases every time
	for range 40 {
		rules := randomRules(random)
		c.setRules(rules...)
		before := denied()
		if len(before) == 0 {
			continue
		}
		wanted := before[random.IntN(len(before))]
		proposal := c.propose(wanted.roles, wanted.call())
		c.allow(proposal)
		after := denied()
		saved, access := describeProposal(proposal)
		fail := func(a attempt, what string) {
			t.Fatalf("under %q, allowing %v as %s (%s): %v %s", rules, wanted, saved, access, a, what)
		}
		if slices.Contains(after, wanted) {
			fail(wanted, "is still denied")
		}
		for _, a := range attempts {
			if slices.Contains(before, a) == slices.Contains(after, a) {
				continue
			}
			shown := slices.ContainsFunc(proposal.Access, func(c admin.AccessChange) bool {
				return c.Object.Name == a.table && c.Gains&a.action != 0 && slices.Contains(c.Callers, a.roles)
			})
			// A parent's rows are its partitions' rows, but a sibling's are not.
			sameRows := strings.HasPrefix(a.table, wanted.table) || strings.HasPrefix(wanted.table, a.table)
			sharesRole := slices.ContainsFunc(policy.ParseRoles(a.roles), policy.ParseRoles(wanted.roles).Include)
			switch {
			case !shown || slices.Contains(after, a):
				fail(a, "changed unseen")
			case !sameRows || a.action != wanted.action || wanted.roles != "" && !sharesRole:
				fail(a, "changed needlessly")
			}
		}
	}
}

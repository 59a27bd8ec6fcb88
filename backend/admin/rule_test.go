package admin_test

import (
	"fmt"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
	"drawbridge/backend/testkit/testdb"
)

func allowing(t testing.TB, kind, target, actions string) policy.Rule {
	t.Helper()
	rule, err := admin.ParseRule(policy.Allow, kind, target, actions)
	succeed(t, err)
	rule.Connection = "shop"
	return rule
}

// saveRule returns the rule as it was saved, and the warnings.
func saveRule(t *testing.T, a *admin.Admin, rule policy.Rule) (policy.Rule, string) {
	t.Helper()
	outcome, err := a.ChangeRules(t.Context(), admin.RuleChanges{Rules: []policy.Rule{rule}})
	succeed(t, err)
	return *slices.Concat(outcome.Added, outcome.Edited, outcome.Kept)[0].Rule, fmt.Sprint(outcome.Warnings)
}

func TestAdviceOnPostgres(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TABLE "Orders" (id int, email text); CREATE TABLE order_lines (id int)`)
	a := withShop(t, db.URL, db.Password)
	for target, want := range map[string]string{
		"public.orders":  "case-sensitive here. Did you mean public.Orders?",
		"Public.order_*": "Did you mean public.order_lines?",
		"public.Orders":  "[]", "pg_catalog.pg_class": "[]", "*.pg_class": "No table matches",
	} {
		if _, warnings := saveRule(t, a, allowing(t, "table", target, "select")); !strings.Contains(warnings, want) {
			t.Errorf("%s: got %s", target, warnings)
		}
	}
	outcome, err := a.ChangeRules(t.Context(), admin.RuleChanges{Shields: []policy.Shield{
		{Connection: "shop", Treatment: policy.Filter, Schema: "public", Table: "Orders", Predicate: "nope = 1"},
		{Connection: "shop", Treatment: policy.Filter, Schema: "public", Table: "Orders", Predicate: "id > 1"},
		{Connection: "shop", Treatment: policy.Hide, Schema: "public", Table: "orders", Column: "email"},
	}})
	if succeed(t, err); len(outcome.Warnings) != 3 || !strings.Contains(outcome.Warnings[0].String(), "nope") {
		t.Errorf("got %v", outcome.Warnings)
	}
	found, err := a.Matches(t.Context(), allowing(t, "table", "p*.*rder*", "select"), 1)
	if succeed(t, err); found.Total != 2 || len(found.Objects) != 1 {
		t.Errorf("got %+v", found)
	}
}

func TestOnlyGivingTrustAgainRenewsIt(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
		CREATE FUNCTION f(text) RETURNS int LANGUAGE sql AS 'SELECT 2'`)
	a, trust := withShop(t, db.URL, db.Password), allowing(t, "function", "public.f", "execute,trust")
	first, _ := saveRule(t, a, trust)
	if len(first.Digests) != 2 {
		t.Fatalf("got %v", first.Digests)
	}
	db.Exec(t, `CREATE OR REPLACE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 3'`)

	relabelled := first
	relabelled.Label = "reviewed"
	relabelled.Digests = []string{"forged"}
	if got, _ := saveRule(t, a, relabelled); !slices.Equal(got.Digests, first.Digests) || got.Label != "reviewed" {
		t.Errorf("an edit gave %+v", got)
	}
	plan, err := a.PlanRuleImport(t.Context(),
		[]byte("connections: {shop: [{allow: function, name: public.f, actions: [execute, trust], label: reviewed}]}"))
	if succeed(t, err); len(plan.Lines) > 0 {
		t.Errorf("an import would do %+v", plan.Lines)
	}
	if got, _ := saveRule(t, a, trust); got.ID != first.ID || len(got.Digests) != 2 ||
		slices.Equal(got.Digests, first.Digests) {
		t.Errorf("giving it again gave %+v", got)
	}
}

func TestRulesAreSavedWhileTheDatabaseHangs(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	defer silent.Close()
	a := withShop(t, "mysql://me@"+silent.Addr().String()+"/shop", "")
	if saved, warnings := saveRule(t, a, allowing(t, "table", "shop.orders", "select")); saved.ID == 0 ||
		!strings.Contains(warnings, "did not answer within") {
		t.Errorf("got %+v and %s", saved, warnings)
	}
}

func TestAnEditCannotMakeATwin(t *testing.T) {
	a := withShop(t, testdb.SQLite(t).URL, "")
	saveRule(t, a, allowing(t, "table", "main.a", "select"))
	second, _ := saveRule(t, a, allowing(t, "table", "main.b", "select"))
	second.Name = "a"
	_, err := a.ChangeRules(t.Context(),
		admin.RuleChanges{Rules: []policy.Rule{allowing(t, "table", "main.c", "select"), second}})
	wantFault(t, err, fault.Invalid, "rule 1 says the same")
	if entries, _ := a.Entries(t.Context(), "shop"); len(entries) != 2 {
		t.Errorf("got %v", entries)
	}
}

func TestAChangeThatCannotBeRecordedDoesNotHappen(t *testing.T) {
	a := withShop(t, testdb.SQLite(t).URL, "")
	succeed(t, os.Remove(a.Paths().Audit))
	_, err := a.ChangeRules(t.Context(), admin.RuleChanges{Rules: []policy.Rule{allowing(t, "table", "*.*", "all")}})
	wantFault(t, err, fault.Unavailable, "audit log")
	wantFault(t, a.RemoveConnection(t.Context(), "shop"), fault.Unavailable, "audit log")
	if entries, err := a.Entries(t.Context(), "shop"); err != nil || len(entries) > 0 {
		t.Errorf("got %v, %v", entries, err)
	}
}

func TestAnImportIsRefusedOnceItsDiffIsStale(t *testing.T) {
	a := withShop(t, testdb.SQLite(t).URL, "")
	plan, err := a.PlanRuleImport(t.Context(),
		[]byte("connections: {shop: [{allow: table, name: '*.*', actions: [all]}]}"))
	succeed(t, err)
	saveRule(t, a, allowing(t, "table", "main.a", "select"))
	_, err = a.ImportRules(t.Context(), plan)
	wantFault(t, err, fault.Changed, "changed since")
}

func TestARuleFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	a := withShop(t, testdb.SQLite(t).URL, "")
	const clean = "connections:\n  shop:\n    - {allow: table, name: main.Läden, actions: [select]}\n" +
		"    - hide: 007\n      table: main.Läden\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := []admin.DiffLine{
		{Connection: "shop", Added: true, Text: "allow table main.Läden select"},
		{Connection: "shop", Added: true, Text: "hide main.Läden 007"},
	}
	for _, text := range []string{
		clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean),
		"---\n" + clean + "\n\n", utf16,
	} {
		plan, err := a.PlanRuleImport(t.Context(), []byte(text))
		if succeed(t, err); !reflect.DeepEqual(plan.Lines, want) {
			t.Errorf("%q gave %+v", text, plan.Lines)
		}
	}
	_, err := a.PlanRuleImport(t.Context(), []byte(strings.ReplaceAll(clean, "ä", "\xe4")))
	wantFault(t, err, fault.Invalid, "UTF-8")
}

// Whatever can be saved comes back the same from an export.
func FuzzRuleFile(f *testing.F) {
	a := withShop(f, testdb.SQLite(f).URL, "")
	for _, name := range []string{
		"a.b", `"`, `a""b`, " x ", "null", "~", "1e3", "a, b: {c}", "#", "line\nbreak\t", "\ttab\nfirst", "\x1b\u0085",
		"'", "app@1.2", "*", "yes",
	} {
		f.Add(name, name)
	}
	f.Fuzz(func(t *testing.T, schema, name string) {
		outcome, err := a.ChangeRules(t.Context(), admin.RuleChanges{Seen: true, Rules: []policy.Rule{
			{
				Connection: "shop", Effect: policy.Deny, Kind: policy.Table, Schema: schema, Name: name,
				Actions: policy.Select, Label: name,
			},
			{Connection: "shop", Effect: policy.Allow, Kind: policy.User, Name: name, Actions: policy.Assign},
		}, Shields: []policy.Shield{
			{Connection: "shop", Treatment: policy.Mask, Schema: "main", Table: "t", Column: name},
		}})
		if fault.Is(err, fault.Invalid) {
			return
		}
		succeed(t, err)
		text, err := a.ExportRules(t.Context())
		succeed(t, err)
		plan, planErr := a.PlanRuleImport(t.Context(), text)
		_, err = a.ChangeRules(t.Context(),
			admin.RuleChanges{Remove: []int64{outcome.Added[0].ID(), outcome.Added[1].ID(), outcome.Added[2].ID()}})
		if succeed(t, err); planErr != nil || len(plan.Lines) > 0 {
			t.Fatalf("%s gave %+v, %v", text, plan, planErr)
		}
	})
}

func TestAPasswordGoesWithWhatUsedIt(t *testing.T) {
	t.Setenv("DMCP_VAULT_PASSWORD", "correct horse battery")
	a, ctx := withShop(t, testdb.SQLite(t).URL, ""), t.Context()
	inVault := storage.Auth{Stored: secret.InVault}
	c, err := a.AddConnection(ctx, storage.Connection{
		Name: "crm", Engine: "mysql", Host: "127.0.0.1", Auth: inVault,
		SSH: &storage.SSH{Target: "me@127.0.0.1", Auth: inVault},
	}, admin.Passwords{Database: "one", SSH: "two"})
	succeed(t, err)
	wantStored := func(want string) {
		t.Helper()
		database, _ := a.Keeper().Get(ctx, secret.InVault, secret.PasswordName(c.ID))
		ssh, _ := a.Keeper().Get(ctx, secret.InVault, secret.SSHName(c.ID))
		if database+"/"+ssh != want {
			t.Errorf("the vault holds %s/%s, want %s", database, ssh, want)
		}
	}
	wantStored("one/two")
	c.SSH = nil
	_, err = a.UpdateConnection(ctx, *c, admin.Passwords{})
	succeed(t, err)
	_, err = a.UpdateConnection(ctx, *c, admin.Passwords{Database: "from a stale form"})
	wantFault(t, err, fault.Changed, "in the meantime")
	wantStored("one/")

	before, err := a.Pulse(ctx)
	succeed(t, err)
	succeed(t, a.RemoveConnection(ctx, "crm"))
	wantStored("/")
	if after, _ := a.Pulse(ctx); after.Settings == before.Settings || after.LastRecord != before.LastRecord+1 {
		t.Errorf("the pulse went from %v to %v", before, after)
	}
	succeed(t, a.AuditLog().Append(ctx, &audit.Record{Tool: "list-connections"}))
	if names, err := a.DeletedConnections(ctx); err != nil || !slices.Equal(names, []string{"crm"}) {
		t.Errorf("got %q, %v", names, err)
	}
}

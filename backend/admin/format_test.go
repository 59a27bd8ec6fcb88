package admin_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

// exported is what each rule file in testdata holds, in the order of an export.
func exported() ([]policy.Rule, []policy.Shield) {
	return []policy.Rule{
			{Connection: "shop", Effect: policy.Deny, Kind: policy.Role, Name: "*", Actions: policy.Assign},
			{
				Connection: "shop", Effect: policy.Allow, Kind: policy.Table, Schema: "main", Name: "*",
				Actions: policy.Table.Actions() &^ policy.Trust, Label: "Läden, #1",
			},
			{
				Connection: "shop", Role: "r", Effect: policy.Allow, Kind: policy.View, Schema: "main", Name: "a.b",
				Actions: policy.Select | policy.Trust, Digests: []string{"aa", "bb"},
			},
		}, []policy.Shield{
			{Connection: "shop", Treatment: policy.Hide, Schema: "main", Table: "t", Column: "007"},
			{Connection: "shop", Treatment: policy.Mask, Schema: "main", Table: "t", Column: "c", Style: policy.Last4},
			{
				Connection: "shop", Role: "r", Treatment: policy.Filter, Schema: "main", Table: "t",
				Predicate: "c = 'x'\nOR c IS NULL",
			},
		}
}

// A new format adds a folder to testdata, and the old ones stay as they are.
func TestEveryRuleFileFormatIsRead(t *testing.T) {
	files, _ := filepath.Glob("testdata/format*/rules.yaml")
	if len(files) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, file := range files {
		a := withShop(t, testdb.SQLite(t).URL, "")
		text, err := os.ReadFile(file)
		succeed(t, err)
		plan, err := a.PlanRuleImport(t.Context(), text)
		succeed(t, err)
		_, err = a.ImportRules(t.Context(), plan)
		succeed(t, err)
		snapshot, err := a.Snapshot(t.Context())
		succeed(t, err)
		rules, shields := snapshot.RulesOf("shop")
		for i := range rules {
			rules[i].ID = 0
		}
		for i := range shields {
			shields[i].ID = 0
		}
		wantRules, wantShields := exported()
		if !reflect.DeepEqual(rules, wantRules) || !reflect.DeepEqual(shields, wantShields) {
			t.Errorf("%s gave %#v and %#v", file, rules, shields)
		}
	}
}

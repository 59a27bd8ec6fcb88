package admin_test

import (
	"slices"
	"testing"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

func TestGrantMakesAnObjectsOwnRulesAgree(t *testing.T) {
	a, err := admin.Open(storage.In(t.TempDir()), admin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	shop, err := a.AddDemo(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	const role = "clerk"
	reviews := policy.Object{Kind: policy.Table, Schema: "main", Name: "reviews"}
	tables := policy.Object{Kind: policy.Table, Schema: "main"}
	for _, step := range []struct {
		name    string
		effect  policy.Effect
		object  policy.Object
		actions policy.Action
		want    []string
	}{
		{"a first grant", policy.Allow, reviews, policy.Select, []string{"allow reviews select"}},
		{"the same again", policy.Allow, reviews, policy.Select, []string{"allow reviews select"}},
		{"more joins it", policy.Allow, reviews, policy.Update, []string{"allow reviews select,update"}},
		{"a deny takes its part", policy.Deny, reviews, policy.Update | policy.Delete,
			[]string{"allow reviews select", "deny reviews update,delete"}},
		{"an allow takes it back", policy.Allow, reviews, policy.Delete,
			[]string{"allow reviews select,delete", "deny reviews update"}},
		{"a whole schema", policy.Allow, tables, policy.Select,
			[]string{"allow * select", "allow reviews select,delete", "deny reviews update"}},
		{"a reset leaves wider rules", "", reviews, policy.Table.Actions(), []string{"allow * select"}},
	} {
		grants := []admin.Granted{{Object: step.object, Actions: step.actions}}
		if _, err := a.Grant(t.Context(), shop.Name, role, step.effect, grants); err != nil {
			t.Fatalf("%s: %v", step.name, err)
		}
		entries, err := a.Entries(t.Context(), shop.Name)
		var got []string
		for _, entry := range entries {
			if r := entry.Rule; r != nil && r.Role == role {
				got = append(got, string(r.Effect)+" "+r.Name+" "+r.Actions.String())
			}
		}
		if slices.Sort(got); err != nil || !slices.Equal(got, step.want) {
			t.Fatalf("%s: the role's rules are %q (%v), want %q", step.name, got, err, step.want)
		}
	}

	decisions, err := a.Decisions(t.Context(), shop.Name, "", reviews)
	deleting := slices.IndexFunc(decisions, func(d admin.ActionDecision) bool { return d.Action == policy.Delete })
	if err != nil || deleting < 0 || !decisions[deleting].Allowed || !decisions[deleting].Own {
		t.Errorf("the reset for a role touched everybody's own rule: %+v, %v", decisions, err)
	}

	starred := policy.Object{Kind: policy.Table, Schema: "main", Name: "s*"}
	grants := []admin.Granted{{Object: starred, Actions: policy.Select}}
	_, err = a.Grant(t.Context(), shop.Name, role, policy.Allow, grants)
	if !fault.Is(err, fault.Invalid) {
		t.Errorf("a table named s* was granted as a pattern: %v", err)
	}
}

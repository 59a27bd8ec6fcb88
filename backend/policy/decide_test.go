package policy_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"drawbridge/backend/policy"
)

// compile reads rules such as "allow table public.* select @role".
func compile(t testing.TB, role string, lines ...string) *policy.Set {
	t.Helper()
	var rules []policy.Rule
	for i, line := range lines {
		words := append(strings.Fields(line), "@")
		rule := policy.Rule{
			ID: int64(i + 1), Effect: policy.Effect(words[0]), Kind: policy.Kind(words[1]), Role: words[4][1:],
		}
		rule.Schema, rule.Name, _ = strings.Cut(words[2], ".")
		if words[3] == "all" {
			rule.Actions = rule.Kind.Actions() &^ policy.Trust
		} else if err := rule.Actions.UnmarshalText([]byte(words[3])); err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	return policy.Compile(rules, nil, policy.ParseRoles(role))
}

func table(name string) policy.Object {
	schema, name, _ := strings.Cut(name, ".")
	return policy.Object{Kind: policy.Table, Schema: schema, Name: name}
}

func with(o policy.Object, c policy.Case, reserve policy.Reserve) policy.Object {
	o.Case, o.Reserve = c, reserve
	return o
}

func TestDecide(t *testing.T) {
	orders := table("public.orders")
	for name, c := range map[string]struct {
		rules   string
		role    string
		object  policy.Object
		action  policy.Action
		allowed bool
		by      int64
	}{
		"no rule":        {"", "", orders, policy.Select, false, 0},
		"another action": {"allow table public.* insert", "", orders, policy.Select, false, 0},
		"another kind":   {"allow view public.* select", "", orders, policy.Select, false, 0},
		"the narrowest allow is named": {
			"allow table *.* select; allow table public.o* select", "", orders, policy.Select, true, 2,
		},
		"a narrower allow wins": {
			"deny table public.* select; allow table public.orders select", "", orders, policy.Select, true, 2,
		},
		"a narrower deny wins": {
			"allow table public.* select; deny table public.orders select", "", orders, policy.Select, false, 2,
		},
		"equal patterns deny": {
			"allow table public.o* select; deny table public.o** select", "", orders, policy.Select, false, 2,
		},
		"crossing patterns deny": {
			"allow table *.orders select; deny table public.* select", "", orders, policy.Select, false, 2,
		},
		"every deny must be beaten": {
			"deny table *.* select; allow table public.or* select; deny table public.*s select", "", orders,
			policy.Select, false, 3,
		},
		"another role's allow": {"allow table *.* select @a", "b", orders, policy.Select, false, 0},
		"another role's deny": {
			"allow table *.* select; deny table *.* select @a", "b", orders, policy.Select, true, 1,
		},
		"a role's deny stands": {
			"allow table public.orders select; deny table *.* select @a", "a", orders, policy.Select, false, 2,
		},
		"but for its own allow": {
			"allow table public.orders select @a; deny table *.* select @a", "a", orders, policy.Select, true, 1,
		},
		"a role beats a wider deny": {
			"allow table public.orders select @a; deny table *.* select", "a", orders, policy.Select, true, 1,
		},
		"an action brings describe": {
			"allow table public.orders insert; deny table public.* all", "", orders, policy.Describe, true, 1,
		},
		"unless describe is denied": {
			"allow table public.* select; deny table public.orders describe", "", orders, policy.Describe, false, 2,
		},
		"a denied action brings none": {
			"allow table public.* select; deny table public.orders select", "", orders, policy.Describe, false, 0,
		},
		"an action of another kind": {"allow table *.* all", "", orders, policy.Execute, false, 0},
		"two actions at once":       {"allow table *.* all", "", orders, policy.Select | policy.Delete, false, 0},
		"no action":                 {"allow table *.* all", "", orders, 0, false, 0},
		"exact case":                {"allow table public.Orders select", "", orders, policy.Select, false, 0},
		"folded case": {
			"allow table PUBLIC.Orders select", "", with(orders, policy.CaseASCII, 0), policy.Select, true, 1,
		},
		"an allow folds ASCII alone": {
			"allow table main.É select", "", with(table("main.é"), policy.CaseASCII, 0), policy.Select, false, 0,
		},
		"in doubt a deny matches": {
			"allow table *.* select; deny table main.É select", "", with(table("main.é"), policy.CaseASCII, 0),
			policy.Select, false, 2,
		},
		"a system schema by wildcard": {
			"allow table pg_*.* select", "", with(table("pg_catalog.pg_class"), 0, policy.SystemSchema), policy.Select,
			false, 0,
		},
		"a system schema by name": {
			"allow table pg_catalog.* select", "", with(table("pg_catalog.pg_class"), 0, policy.SystemSchema),
			policy.Select, true, 1,
		},
		"a system table by wildcard": {
			"allow table main.* select", "", with(table("main.sqlite_master"), 0, policy.SystemObject), policy.Select,
			false, 0,
		},
		"a role has no schema": {
			"allow role any.app_* assign", "", policy.Object{Kind: policy.Role, Name: "app_x"}, policy.Assign, true, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			rules := strings.FieldsFunc(c.rules, func(r rune) bool { return r == ';' })
			got, by := compile(t, c.role, rules...).Decide(c.object, c.action), int64(0)
			if got.Rule != nil {
				by = got.Rule.ID
			}
			if got.Allowed != c.allowed || by != c.by {
				t.Errorf("allowed %v by rule %d, want %v by rule %d", got.Allowed, by, c.allowed, c.by)
			}
		})
	}
}

func TestChildren(t *testing.T) {
	parent, child := table("public.events"), table("public.events_2024")
	for rules, want := range map[string]struct{ named, covered bool }{
		"allow table public.events select":                                        {false, true},
		"allow table public.events_2024 select":                                   {true, false},
		"allow table public.* select;deny table public.events select":             {false, false},
		"allow table public.events select;deny table public.events_* select":      {false, false},
		"allow table public.events select;deny table public.* select":             {false, true},
		"allow table public.events_2024 select;deny table public.events_* insert": {true, false},
	} {
		set := compile(t, "", strings.Split(rules, ";")...)
		named := set.DecideChild(child, []policy.Object{parent}, policy.Select).Allowed
		covered := set.DecideCovered(child, parent, policy.Select).Allowed
		if named != want.named || covered != want.covered {
			t.Errorf("%s: named %v and covered %v, want %+v", rules, named, covered, want)
		}
	}
}

func TestTrustNeedsTheExactNameAndLapses(t *testing.T) {
	view := policy.Object{Kind: policy.View, Schema: "s", Name: "v"}
	rule := policy.Rule{
		Effect: policy.Allow, Kind: policy.View, Schema: "s", Name: "v", Actions: policy.Trust, Digests: []string{"a"},
	}
	set := policy.Compile([]policy.Rule{rule}, nil, nil)
	if set.Trusts(view, "a") == nil || set.Trusts(view, "") == nil || set.Trusts(view, "b") != nil {
		t.Error("trust must hold for the text it was given to and for an unreadable one, and for no other")
	}
	rule.Name = "v*"
	if policy.Compile([]policy.Rule{rule}, nil, nil).Trusts(view, "a") != nil {
		t.Error("a wildcard gave trust")
	}
}

func TestTheStrictestTreatmentWins(t *testing.T) {
	hide := &policy.Shield{Treatment: policy.Hide}
	hash := &policy.Shield{Treatment: policy.Mask, Style: policy.Hash}
	last4 := &policy.Shield{Treatment: policy.Mask, Style: policy.Last4}
	if hide.Stricter(hash) != hide || hash.Stricter(hide) != hide || hash.Stricter(last4).Style != policy.Redact ||
		hash.Stricter(hash) != hash {
		t.Error("want hide over any mask, and redact for two different masks")
	}
}

func TestTheIndexLosesNoRule(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(alphabet string) string {
		letters := make([]byte, 1+random.IntN(4))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(letters)
	}
	for range 3000 {
		lines := make([]string, 5)
		for i := range lines {
			lines[i] = "allow table " + word("aB**") + "." + word("aB**") + " select"
		}
		set := compile(t, "", lines...)
		object := with(table(word("aAbB")+"."+word("aAbB")), policy.Case(random.IntN(3)), 0)
		want := false
		for _, rule := range set.Rules() {
			want = want || rule.Matches(object)
		}
		if got := set.Decide(object, policy.Select).Allowed; got != want {
			t.Fatalf("%v on %+v: got %v", lines, object, got)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("a*b*b", "abb")
	f.Add("*ab", "aab")
	f.Add("a*a", "a")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		expression, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err != nil || strings.ContainsAny(pattern, "\\\uFFFD") {
			return
		}
		if got := policy.Match(pattern, name); got != expression.MatchString(name) {
			t.Errorf("Match(%q, %q) = %v", pattern, name, got)
		}
	})
}

func BenchmarkDecideAmong5000Rules(b *testing.B) {
	shapes := []string{
		"allow table public.t%d select", "deny table public.t%d_* select", "allow table tenant%d.* all",
		"allow table *.*_v%d select", "allow table s%d.orders select",
	}
	lines := make([]string, 5000)
	for i := range lines {
		lines[i] = fmt.Sprintf(shapes[i%len(shapes)], i)
	}
	set := compile(b, "", lines...)
	objects := []policy.Object{
		table("public.t4995"), table("tenant2502.orders"), table("public.t11_x"), table("x.y"),
	}
	for i := 0; b.Loop(); i++ {
		set.Decide(objects[i%len(objects)], policy.Select)
	}
}

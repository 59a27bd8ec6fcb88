package console

import (
	"drawbridge/backend/admin"
	"drawbridge/backend/policy"
)

// Rule is a policy.Rule with its actions as a list.
type Rule struct {
	ID         int64         `json:"id"`
	Connection string        `json:"connection"`
	Role       string        `json:"role"`
	Effect     policy.Effect `json:"effect"`
	Type       policy.Kind   `json:"type"`
	Schema     string        `json:"schema"`
	Name       string        `json:"name"`
	Actions    []string      `json:"actions"`
	Label      string        `json:"label"`
}

func ruleOf(r policy.Rule) Rule {
	return Rule{
		ID: r.ID, Connection: r.Connection, Role: r.Role, Effect: r.Effect,
		Type: r.Kind, Schema: r.Schema, Name: r.Name, Actions: r.Actions.Names(), Label: r.Label,
	}
}

func (r Rule) policy() policy.Rule {
	return policy.Rule{
		ID: r.ID, Connection: r.Connection, Role: r.Role, Effect: r.Effect,
		Kind: r.Type, Schema: r.Schema, Name: r.Name, Actions: actionsNamed(r.Actions), Label: r.Label,
	}
}

func actionsNamed(names []string) (actions policy.Action) {
	for _, name := range names {
		actions |= policy.ActionNamed(name)
	}
	return actions
}

// RuleList is one connection's rules and shields, for all roles.
type RuleList struct {
	Rules   []Rule          `json:"rules"`
	Shields []policy.Shield `json:"shields"`
}

// Rules contacts no database.
func (a *API) Rules(connection string) (RuleList, error) {
	snapshot, err := a.snapshot()
	if err != nil {
		return RuleList{}, err
	}
	rules, shields := snapshot.RulesOf(connection)
	return RuleList{Rules: each(rules, ruleOf), Shields: shields}, nil
}

// RuleChanges are made together or not at all. A rule or shield with an ID replaces that one.
type RuleChanges struct {
	Rules   []Rule          `json:"rules"`
	Shields []policy.Shield `json:"shields"`
	Remove  []int64         `json:"remove"`
}

// ChangeRules returns warnings about what it saved all the same. It does not look for the names in the database,
// which may be down: the page shows what they match.
func (a *API) ChangeRules(changes RuleChanges) ([]Sentence, error) {
	stores, err := a.writable()
	if err != nil {
		return nil, err
	}
	return warningsOf(stores.ChangeRules(a.user.Context(), admin.RuleChanges{
		Rules: each(changes.Rules, Rule.policy), Shields: changes.Shields, Remove: changes.Remove, Seen: true,
	}))
}

func warningsOf(outcome admin.RuleOutcome, err error) ([]Sentence, error) {
	return each(outcome.Warnings, sentenceOf), err
}

// Target is one object or, without a name, every object of its type and schema.
type Target struct {
	Type   policy.Kind `json:"type"`
	Schema string      `json:"schema"`
	Name   string      `json:"name"`
}

func (t Target) object() policy.Object {
	return policy.Object{Kind: t.Type, Schema: t.Schema, Name: t.Name}
}

// Grant is a decision on what is selected in the tree.
type Grant struct {
	Connection string              `json:"connection"`
	Role       string              `json:"role"`
	Effect     policy.Effect       `json:"effect"` // empty to take back what the targets' own rules say
	Targets    []Target            `json:"targets"`
	Actions    map[string][]string `json:"actions"` // by type
}

// Grant returns warnings as ChangeRules does.
func (a *API) Grant(grant Grant) ([]Sentence, error) {
	stores, err := a.writable()
	if err != nil {
		return nil, err
	}
	grants := each(grant.Targets, func(t Target) admin.Granted {
		return admin.Granted{Object: t.object(), Actions: actionsNamed(grant.Actions[string(t.Type)])}
	})
	return warningsOf(stores.Grant(a.user.Context(), grant.Connection, grant.Role, grant.Effect, grants))
}

// GrantBlockers allows, in one step, what an object's definition reaches and no rule decides yet.
func (a *API) GrantBlockers(connection, role string, target Target) ([]Sentence, error) {
	stores, err := a.writable()
	if err != nil {
		return nil, err
	}
	detail, err := stores.Inspect(a.user.Context(), connection, role, target.object())
	if err != nil {
		return nil, err
	}
	return warningsOf(stores.Grant(a.user.Context(), connection, role, policy.Allow, detail.Ungranted()))
}

// SetColumnShield replaces the role's own shields on a column. Without a treatment, it only removes them.
func (a *API) SetColumnShield(shield policy.Shield) ([]Sentence, error) {
	stores, err := a.writable()
	if err != nil {
		return nil, err
	}
	return warningsOf(stores.SetColumnShield(a.user.Context(), shield))
}

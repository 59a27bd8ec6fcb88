package admin

import (
	"cmp"
	"context"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Granted is some actions on one object or, without a name, on every object of its kind and schema.
type Granted struct {
	Object  policy.Object
	Actions policy.Action
}

// Grant makes the role's own rules for exactly these objects say effect for the actions, or say nothing when effect
// is empty. Adding a rule would not do: an allow beside an equal deny has no effect.
func (a *Admin) Grant(ctx context.Context, connection, role string, effect policy.Effect, grants []Granted) (RuleOutcome, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return RuleOutcome{}, err
	}
	rules, _ := snapshot.RulesOf(connection)
	own := map[policy.Object][]policy.Rule{}
	for _, rule := range rules {
		if rule.Role == role {
			pattern := policy.Object{Kind: rule.Kind, Schema: rule.Schema, Name: rule.Name}
			own[pattern] = append(own[pattern], rule)
		}
	}
	wanted := map[policy.Object]policy.Action{}
	var patterns []policy.Object
	for _, grant := range grants {
		o := grant.Object
		if effect == policy.Allow && policy.HasWildcard(o.Schema+o.Name) {
			return RuleOutcome{}, fault.New(fault.Invalid, "%s has a * in its name, so a rule for it would match other objects too", o.String()).
				WithHint("Add the rule by hand, and check what it matches.").WithID("grant.starInName")
		}
		pattern := policy.Object{Kind: o.Kind, Schema: o.Schema, Name: cmp.Or(o.Name, "*")}
		if _, seen := wanted[pattern]; !seen {
			patterns = append(patterns, pattern)
		}
		wanted[pattern] |= grant.Actions
	}
	changes := RuleChanges{Seen: true}
	for _, p := range patterns {
		if wanted[p] != 0 {
			changes.say(policy.Rule{
				Connection: connection, Role: role, Effect: effect, Kind: p.Kind, Schema: p.Schema, Name: p.Name, Actions: wanted[p],
			}, own[p])
		}
	}
	return a.ChangeRules(ctx, changes)
}

// say takes the wanted actions out of the rules with the same patterns that say otherwise, and adds them to one
// that agrees. Trust gets a new rule, which pins the definition as it is now.
func (c *RuleChanges) say(wanted policy.Rule, own []policy.Rule) {
	renewsTrust := Entry{Rule: &wanted}.givesTrust()
	missing := wanted.Actions
	for _, rule := range own {
		if rule.Effect == wanted.Effect && !renewsTrust {
			missing &^= rule.Actions
		}
	}
	for _, rule := range own {
		before := rule.Actions
		if rule.Effect != wanted.Effect || renewsTrust {
			rule.Actions &^= wanted.Actions
		} else {
			rule.Actions, missing = rule.Actions|missing, 0
		}
		if rule.Actions == 0 {
			c.Remove = append(c.Remove, rule.ID)
		} else if rule.Actions != before {
			c.Rules = append(c.Rules, rule)
		}
	}
	if wanted.Actions = missing; missing != 0 && wanted.Effect != "" {
		c.Rules = append(c.Rules, wanted)
	}
}

// Ungranted lists the blockers that no rule decides. It leaves out those that a deny blocks, which is on purpose,
// and those that need trust.
func (d Detail) Ungranted() (grants []Granted) {
	for _, part := range d.BlockedBy {
		if part.Problem == "" && part.Rule == "" && part.Action&policy.Trust == 0 {
			grants = append(grants, Granted{Object: part.Object.Object, Actions: part.Action})
		}
	}
	return grants
}

// SetColumnShield makes the shield its role's only one on that column. Without a treatment, it leaves none.
func (a *Admin) SetColumnShield(ctx context.Context, shield policy.Shield) (RuleOutcome, error) {
	table := policy.Object{Kind: policy.Table, Schema: shield.Schema, Name: shield.Table}
	detail, err := a.Inspect(ctx, shield.Connection, shield.Role, table)
	if err != nil {
		return RuleOutcome{}, err
	}
	changes := RuleChanges{Seen: true}
	for _, column := range detail.Columns {
		for _, old := range column.Own {
			if column.Name == shield.Column && old.Role == shield.Role && old.ID != 0 {
				changes.Remove = append(changes.Remove, old.ID)
			}
		}
	}
	if shield.Treatment != "" {
		changes.Shields = []policy.Shield{shield}
	}
	return a.ChangeRules(ctx, changes)
}

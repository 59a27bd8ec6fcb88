package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Granted is some actions on one object or, without a name, on every object of its kind and schema.
type Granted struct {
	Object  policy.Object
	Actions policy.Action
}

// Grant makes the role's own rules for exactly these objects say effect for the actions, or say nothing when effect
// is empty. Adding a rule would not do: an allow beside an equal deny has no effect.
func (a *Admin) Grant(
	ctx context.Context, connection, role string, effect policy.Effect, grants []Granted,
) (RuleOutcome, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return RuleOutcome{}, err
	}
	draft := newRuleDraft(snapshot, connection)
	for _, grant := range grants {
		o := grant.Object
		if effect == policy.Allow && policy.HasWildcard(o.Schema+o.Name) {
			return RuleOutcome{}, fault.New(fault.Invalid,
				"%s has a * in its name, so a rule for it would match other objects too", o.String()).
				WithHint("Add the rule by hand, and check what it matches.").WithID("grant.starInName")
		}
		draft.set(policy.Rule{
			Connection: connection, Role: role, Effect: effect,
			Kind: o.Kind, Schema: o.Schema, Name: cmp.Or(o.Name, "*"), Actions: grant.Actions,
		})
	}
	changes, _ := draft.changes()
	return a.ChangeRules(ctx, changes)
}

// ruleDraft is one connection's rules while they are edited in memory. A rule that has lost its actions is removed.
type ruleDraft struct {
	saved *storage.Snapshot
	// rules are the saved ones of every connection, in their places, and then the new ones.
	rules []policy.Rule
	own   map[ruleKey][]int // indexes into rules
}

// ruleKey is what the rules of one role for one pattern share.
type ruleKey struct {
	role    string
	pattern policy.Object
}

func newRuleDraft(saved *storage.Snapshot, connection string) *ruleDraft {
	d := &ruleDraft{saved: saved, rules: slices.Clone(saved.Rules), own: map[ruleKey][]int{}}
	for i := range d.rules {
		if key := keyOf(&d.rules[i]); d.rules[i].Connection == connection {
			d.own[key] = append(d.own[key], i)
		}
	}
	return d
}

func keyOf(r *policy.Rule) ruleKey { return ruleKey{r.Role, patternOf(r)} }

func (d *ruleDraft) clone() *ruleDraft {
	return &ruleDraft{saved: d.saved, rules: slices.Clone(d.rules), own: maps.Clone(d.own)}
}

// withdraw takes the wanted actions out of those of the role's rules for the same pattern that have the effect.
func (d *ruleDraft) withdraw(wanted policy.Rule, effect policy.Effect) {
	own := d.own[keyOf(&wanted)]
	for _, i := range own {
		rule := &d.rules[i]
		if rule.Effect != effect || rule.Actions&wanted.Actions == 0 {
			continue
		}
		rest := rule.Actions &^ wanted.Actions
		saysTheRest := func(j int) bool { return d.rules[j].Effect == effect && d.rules[j].Actions == rest }
		if rest == policy.Override || slices.ContainsFunc(own, saysTheRest) {
			rest = 0
		}
		rule.Actions = rest
	}
}

// set makes the role's rules for the same pattern say what wanted says, or nothing if it has no effect. Trust gets
// a new rule, which pins the definition as it is now.
func (d *ruleDraft) set(wanted policy.Rule) {
	renewsTrust := Entry{Rule: &wanted}.givesTrust()
	for _, effect := range []policy.Effect{policy.Allow, policy.Deny} {
		if effect != wanted.Effect || renewsTrust {
			d.withdraw(wanted, effect)
		}
	}
	for _, i := range d.own[keyOf(&wanted)] {
		wanted.Actions &^= d.rules[i].Actions
	}
	if wanted.Effect != "" && wanted.Actions != 0 {
		d.add(wanted)
	}
}

// override makes an allow one that beats a deny of the same name, or of a parent table.
func (d *ruleDraft) override(wanted policy.Rule) {
	d.withdraw(wanted, policy.Allow)
	wanted.Actions |= policy.Override
	d.add(wanted)
}

// add puts the actions into a rule that is otherwise alike, or into a new one.
func (d *ruleDraft) add(wanted policy.Rule) {
	const keptApart = policy.Trust | policy.Override
	key := keyOf(&wanted)
	for _, i := range d.own[key] {
		rule := &d.rules[i]
		alike := rule.Effect == policy.Deny || rule.Actions&keptApart == wanted.Actions&keptApart
		if rule.Effect == wanted.Effect && rule.Actions != 0 && alike {
			rule.Actions |= wanted.Actions
			return
		}
	}
	d.own[key] = append(slices.Clip(d.own[key]), len(d.rules))
	d.rules = append(d.rules, wanted)
}

// snapshot returns the stores as they would be.
func (d *ruleDraft) snapshot() *storage.Snapshot {
	rules := slices.DeleteFunc(slices.Clone(d.rules), func(r policy.Rule) bool { return r.Actions == 0 })
	return &storage.Snapshot{Connections: d.saved.Connections, Rules: rules, Shields: d.saved.Shields}
}

// changes returns what saves the draft, and the saved rules that it edits or removes.
func (d *ruleDraft) changes() (changes RuleChanges, replaced []policy.Rule) {
	changes.Seen, replaced = true, []policy.Rule{}
	for i, rule := range d.rules {
		isSaved := i < len(d.saved.Rules)
		if isSaved && rule.Actions == d.saved.Rules[i].Actions {
			continue
		}
		if isSaved {
			replaced = append(replaced, d.saved.Rules[i])
		}
		if rule.Actions != 0 {
			changes.Rules = append(changes.Rules, rule)
		} else if isSaved {
			changes.Remove = append(changes.Remove, rule.ID)
		}
	}
	return changes, replaced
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
			if column.Name == shield.Column && old.Role == shield.Role {
				changes.Remove = append(changes.Remove, old.ID)
			}
		}
	}
	if shield.Treatment != "" {
		changes.Shields = []policy.Shield{shield}
	}
	return a.ChangeRules(ctx, changes)
}

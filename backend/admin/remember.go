package admin

import (
	"context"
	"slices"

	"drawbridge/backend/gate"
	"drawbridge/backend/gate/drift"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// remember surveys each connection whose rules are about to change, while the old rules still stand. So the change
// releases nothing that they would hold, and the new rules start from the database as it is now.
func (v *ruleChecker) remember(ctx context.Context, entries []Entry, remove []int64) {
	saved := indexEntries(v.snapshot)
	changing := map[string]bool{}
	for _, entry := range entries {
		changing[entry.Parts().Connection] = true
	}
	for _, id := range remove {
		if entry, found := saved.byID[id]; found {
			changing[entry.Parts().Connection] = true
		}
	}
	for name := range changing {
		rules, shields := v.snapshot.RulesOf(name)
		for _, entry := range entries {
			switch {
			case entry.Parts().Connection != name:
			case entry.Rule != nil:
				rules = append(rules, *entry.Rule)
			default:
				shields = append(shields, *entry.Shield)
			}
		}
		if connection := v.snapshot.Connection(name); connection != nil {
			v.survey(ctx, connection, drift.NewRules(rules, shields, connection.HoldNewObjects))
		}
	}
}

// survey never stops a change. If the database is down, the first call that reaches it surveys it under the new rules.
func (v *ruleChecker) survey(ctx context.Context, connection *storage.Connection, next *drift.Rules) {
	if !next.Protects() {
		return
	}
	v.unlockVault(ctx, connection)
	err := v.consult(ctx, connection.Name, adviceWait, func(ctx context.Context, c *catalogue) error {
		_, err := c.session.Server(ctx)
		return err
	})
	if err == nil {
		err = v.admin.gate.Survey(ctx, connection.ID, gate.SurveyOptions{Next: next})
	}
	if err != nil && v.snapshot.Inventories[connection.ID].Revision == 0 {
		v.warn("The tables of %s could not be listed, so renames are followed only from the first call or review "+
			"that reaches it.", connection.Name)
	}
}

// rememberBeforeEdit is remember for a connection that starts or stops holding all new objects.
func (a *Admin) rememberBeforeEdit(ctx context.Context, old, edited *storage.Connection) {
	snapshot, err := a.store.Snapshot(ctx)
	if err == nil && edited.HoldNewObjects != old.HoldNewObjects && snapshot.Connection(old.Name) != nil {
		rules, shields := snapshot.RulesOf(old.Name)
		a.newRuleChecker(snapshot).survey(ctx, old, drift.NewRules(rules, shields, true))
	}
}

// reviewHolds warns of new exact allows that a hold still stops.
func (v *ruleChecker) reviewHolds(ctx context.Context, entries []Entry) {
	for _, entry := range entries {
		rule := entry.Rule
		if rule == nil || rule.Effect != policy.Allow || !rule.IsExact() {
			continue
		}
		holds, err := v.admin.gate.Holds(ctx, rule.Connection)
		stops := func(h policy.Hold) bool { return h.Strict && rule.Matches(h.Object) }
		if err == nil && slices.ContainsFunc(holds, stops) {
			v.warn("%s is held, as it may carry protected data. Review the connection to release it.", rule.Target())
		}
	}
}

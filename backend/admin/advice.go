package admin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"drawbridge/backend/connect/secret"
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

const (
	// A database that is down must not hold up the editing of rules. Trust is worth a longer wait than advice.
	adviceWait = 2 * time.Second
	trustWait  = 5 * time.Second

	maxAdvice      = 20 // warnings about names, for each connection
	maxSuggestions = 3
)

// ruleChecker compares new rules with the real catalogue. Whatever it finds is a warning, and never stops a change.
type ruleChecker struct {
	admin       *Admin
	snapshot    *storage.Snapshot
	unreachable map[string]error // by connection
	warnings    []fault.Text
}

func (a *Admin) newRuleChecker(snapshot *storage.Snapshot) *ruleChecker {
	return &ruleChecker{admin: a, snapshot: snapshot, unreachable: map[string]error{}}
}

func (v *ruleChecker) warn(format string, args ...any) {
	v.warnings = append(v.warnings, fault.Textf(format, args...))
}

// consult uses a session for a short while, and waits only once for a database that is down.
func (v *ruleChecker) consult(
	ctx context.Context, connection string, wait time.Duration, use func(context.Context, *catalogue) error,
) error {
	if err := v.unreachable[connection]; err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err := v.admin.withCatalogue(ctx, v.snapshot.Connection(connection), use)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fault.New(fault.Unavailable, "the database did not answer within %s", wait.String())
	}
	if fault.Is(err, fault.Unavailable) {
		v.unreachable[connection] = err
	}
	return err
}

// unlockVault asks for the master password before any time limit runs. A failure comes up again in consult.
func (v *ruleChecker) unlockVault(ctx context.Context, c *storage.Connection) {
	if c.Auth.Stored == secret.InVault {
		_, _ = v.admin.secrets.Get(ctx, secret.InVault, secret.PasswordName(c.ID))
	}
}

// pin sets a trust rule's digests from the definitions that are there now. Without them the rule covers only a
// definition whose text the account cannot read.
func (v *ruleChecker) pin(ctx context.Context, rule *policy.Rule) {
	if v.explainTrust(rule); rule.Kind == policy.Table {
		return
	}
	v.unlockVault(ctx, v.snapshot.Connection(rule.Connection))
	err := v.consult(ctx, rule.Connection, trustWait, func(ctx context.Context, c *catalogue) error {
		sources, err := c.session.Sources(ctx, policy.Object{Kind: rule.Kind, Schema: rule.Schema, Name: rule.Name})
		for _, source := range sources {
			if source.Digest != "" {
				rule.Digests = append(rule.Digests, source.Digest)
			}
		}
		if err == nil && len(sources) == 0 {
			v.warn("There is no definition of %s to pin. Give the trust again once it exists.", rule.Target())
		} else if err == nil && len(rule.Digests) < len(sources) {
			v.warn("The account cannot read the definition of %s, so the trust will not lapse when it changes.",
				rule.Target())
		}
		return err
	})
	if slices.Sort(rule.Digests); err != nil {
		v.warn("The definition of %s could not be pinned: %s. Give the trust again when the database answers.",
			rule.Target(), err.Error())
	}
}

func (v *ruleChecker) explainTrust(rule *policy.Rule) {
	if rule.Kind == policy.Table {
		v.warn("On a table, trust only opens a system table. If %s is one, it can show what denies and shields "+
			"protect, and credentials.", rule.Target())
		return
	}
	v.warn("Trust means that Drawbridge does not look inside %s: it can reach whatever the database account can, "+
		"and neither rules nor shields apply there. Trust lapses when the definition changes.", rule.Target())
}

// review warns of entries that name nothing, or that cannot be applied to their table.
func (v *ruleChecker) review(ctx context.Context, entries []Entry) {
	byConnection := map[string][]Entry{}
	for _, entry := range entries {
		name := entry.Parts().Connection
		byConnection[name] = append(byConnection[name], entry)
		if entry.Shield != nil {
			v.reviewOverlap(entry.Shield)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byConnection)) {
		enough := len(v.warnings) + maxAdvice
		err := v.consult(ctx, name, adviceWait, func(ctx context.Context, c *catalogue) (err error) {
			for _, entry := range byConnection[name] {
				switch {
				case len(v.warnings) >= enough:
					v.warn("The remaining names on %s were not checked.", name)
					return nil
				case entry.Rule != nil:
					err = v.reviewRule(ctx, c, entry.Rule)
				default:
					err = v.reviewShield(ctx, c, entry.Shield)
				}
				if err = cmp.Or(err, ctx.Err()); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			v.warn("The names were not checked against %s: %s.", name, err.Error())
		}
	}
}

func (v *ruleChecker) reviewOverlap(shield *policy.Shield) {
	if shield.Treatment != policy.Mask {
		return
	}
	rules := v.snapshot.Policy(shield.Connection, policy.ParseRoles(shield.Role))
	for _, other := range rules.ShieldsOn(policy.Object{Schema: shield.Schema, Name: shield.Table}) {
		if other.ID != shield.ID && other.Column == shield.Column && other.Style != shield.Style {
			v.warn("Shield %d covers %s too, and the strictest treatment wins.", other.ID, shield.Column)
		}
	}
}

// reviewDenials warns of new allows that have no effect. Patterns are taken as names: a deny that matches one that
// way covers all that it matches.
func (v *ruleChecker) reviewDenials(ctx context.Context, entries []Entry) {
	now, err := v.admin.store.Snapshot(ctx)
	for _, entry := range entries {
		rule := entry.Rule
		if err != nil || rule == nil || rule.Effect != policy.Allow {
			continue
		}
		for _, action := range rule.Actions.Each() {
			object := policy.Object{Kind: rule.Kind, Schema: rule.Schema, Name: rule.Name}
			decision := now.Policy(rule.Connection, policy.ParseRoles(rule.Role)).Decide(object, action)
			if decision.Forbidden() {
				v.warn("Rule %d still denies %s on %s. Only a narrower allow beats a deny.", decision.Rule.ID,
					action.String(), rule.Target())
				break
			}
		}
	}
}

// isForNewObjects reports whether a rule makes sense even while it matches nothing.
func isForNewObjects(rule *policy.Rule) bool {
	matchesAll := rule.Name == "*" && (rule.Schema == "*" || rule.Schema == "")
	return matchesAll || rule.Actions&policy.Create != 0 && rule.Actions != allActions(rule.Kind)
}

func (v *ruleChecker) reviewRule(ctx context.Context, c *catalogue, rule *policy.Rule) error {
	if isForNewObjects(rule) {
		return nil
	}
	if found, err := c.matching(ctx, rule, 1); err != nil || found.Total > 0 {
		return err
	}
	for _, sibling := range [][2]policy.Kind{{policy.Table, policy.View}, {policy.Function, policy.Procedure}} {
		if at := slices.Index(sibling[:], rule.Kind); at >= 0 && !policy.HasWildcard(rule.Name) {
			other := *rule
			other.Kind = sibling[1-at]
			if found, _ := c.matching(ctx, &other, 1); found.Total > 0 {
				v.warn("No %s matches %s. That is a %s, which needs a rule of its own type.", string(rule.Kind),
					rule.Target(), string(other.Kind))
				return nil
			}
		}
	}
	objects, err := c.objects(ctx, rule.Kind, rule.Schema)
	v.warnMissing(string(rule.Kind), rule.Schema, rule.Name, objects)
	return err
}

func (v *ruleChecker) reviewShield(ctx context.Context, c *catalogue, shield *policy.Shield) error {
	var relations []policy.Object
	for _, kind := range []policy.Kind{policy.Table, policy.View} {
		objects, err := c.objects(ctx, kind, shield.Schema)
		if err != nil {
			return err
		}
		relations = append(relations, objects...)
	}
	alone := policy.Compile(nil, []policy.Shield{*shield}, policy.ParseRoles(shield.Role))
	at := slices.IndexFunc(relations, func(o policy.Object) bool { return len(alone.ShieldsOn(o)) > 0 })
	switch {
	case at < 0:
		v.warnMissing(string(policy.Table), shield.Schema, shield.Table, relations)
		return nil
	case shield.Treatment == policy.Filter:
		trial := engine.Query{SQL: filterTrial(c.dialect, shield), MaxRows: 1, Explain: engine.FullPlan}
		err := c.session.Query(ctx, trial, &engine.Strings{})
		if fault.Is(err, fault.Database) || fault.Is(err, fault.Invalid) {
			v.warn("The database does not accept the filter, so %s is blocked until it does: %s.",
				relations[at].String(), err.Error())
			return c.restart(ctx)
		}
		return nil // an engine may decline to plan a statement that the guard has not seen
	}
	listed, err := c.session.Columns(ctx, engine.ColumnFilter{Of: relations[at : at+1]})
	if err != nil {
		return err
	}
	var table engine.Relation
	var columns []policy.Object
	for _, column := range listed {
		table.Columns = append(table.Columns, engine.Column{Name: column.Name})
		columns = append(columns, policy.Object{Name: column.Name})
	}
	if table.Column(shield.Column) == nil {
		v.warn("%s has no column %s, so the table is blocked until it has one or the shield is removed.",
			relations[at].String(), shield.Column)
		v.suggest("", shield.Column, columns)
	}
	return nil
}

func (v *ruleChecker) warnMissing(kind, schema, name string, objects []policy.Object) {
	v.warn("No %s matches %s.", kind, FormatTarget(schema, name))
	v.suggest(schema, name, objects)
}

// suggest names the objects that were probably meant, those that differ only in case above all.
func (v *ruleChecker) suggest(schema, name string, objects []policy.Object) {
	schema, name = strings.ToLower(schema), strings.ToLower(name)
	const reach = 3
	var byDistance [reach + 1][]string
	for _, o := range objects {
		distance := 0
		if folded := strings.ToLower(o.Name); !policy.Match(name, folded) {
			distance = levenshtein.ComputeDistance(name, folded)
		}
		if distance > 1+len(name)/5 {
			continue
		}
		if !policy.Match(schema, strings.ToLower(o.Schema)) {
			distance++
		}
		if distance <= reach {
			byDistance[distance] = append(byDistance[distance], FormatTarget(o.Schema, o.Name))
		}
	}
	few := func(names []string) string { return strings.Join(names[:min(len(names), maxSuggestions)], ", ") }
	if len(byDistance[0]) > 0 {
		v.warn("Names are case-sensitive here. Did you mean %s?", few(byDistance[0]))
	} else if near := slices.Concat(byDistance[1:]...); len(near) > 0 {
		v.warn("Did you mean %s?", few(near))
	}
}

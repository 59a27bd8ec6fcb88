package admin

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate/drift"
	"drawbridge/backend/policy"
)

// MoveProtections gives a table or column the denies and shields of the one that it was renamed or copied from, and
// releases it. Both names are SCHEMA.TABLE, or both SCHEMA.TABLE.COLUMN. Where the old name is in use, it keeps
// its own too.
func (a *Admin) MoveProtections(ctx context.Context, connection, from, to string) (RuleOutcome, error) {
	state, err := a.surveyed(ctx, connection)
	if err != nil {
		return RuleOutcome{}, err
	}
	m, err := newMove(state, from, to)
	if err != nil {
		return RuleOutcome{}, err
	}
	entries := m.shields()
	if m.toColumn == "" {
		entries = append(m.denies(), entries...)
	}
	if len(entries) == 0 {
		return RuleOutcome{}, fault.New(fault.Invalid, "%s has no deny or shield to move", from).
			WithHint("To let %s through as it is, release it.", to).WithID("move.nothing")
	}
	outcome, err := a.applyRules(ctx, "review move", entries, m.obsolete, func(c *change) error {
		if m.toColumn == "" {
			state.inventory.Inherit(m.to.Object, m.from, state.driftRules())
		} else {
			state.inventory.Release(m.to.Object, m.toColumn)
		}
		c.note(connection, "%s has the protections of %s, and is released", to, from)
		return state.save(c)
	})
	if err == nil {
		checker := a.newRuleChecker(m.state.snapshot)
		checker.review(ctx, entries)
		outcome.Warnings = checker.warnings
	}
	return outcome, err
}

// move works out the rules and shields of one MoveProtections.
type move struct {
	state                *surveyState
	from                 policy.Object
	to                   *drift.Table
	fromColumn, toColumn string
	// owners are the old table and its ancestors, whose denies and shields applied to it.
	owners []policy.Object
	// vacant says that nothing has the old name now, so that the entries for exactly that name can go.
	vacant   bool
	obsolete []int64
}

func newMove(state *surveyState, from, to string) (m *move, err error) {
	m = &move{state: state}
	if m.from, m.fromColumn, err = parseColumn(from); err != nil {
		return nil, err
	}
	target, column, err := parseColumn(to)
	if err != nil {
		return nil, err
	}
	if (m.fromColumn == "") != (column == "") {
		return nil, fault.New(fault.Invalid, "name either two tables or two columns")
	}
	if state.inventory != nil {
		m.to = state.inventory.Named(target.Schema, target.Name)
	}
	if m.to == nil || column != "" && m.to.Column(column) == nil {
		return nil, fault.New(fault.Invalid, "there is no %s that a rule could reach", to).WithID("move.noTarget")
	}
	if column != "" {
		m.toColumn = m.to.Column(column).Name
	}
	old := state.inventory.Named(m.from.Schema, m.from.Name)
	m.vacant = old == nil || m.fromColumn != "" && old.Column(m.fromColumn) == nil
	if old == m.to && strings.EqualFold(m.fromColumn, m.toColumn) {
		return nil, fault.New(fault.Invalid, "%s and %s are the same", from, to)
	}
	if old == nil {
		old = state.inventory.Former(m.from.Schema, m.from.Name)
	}
	m.from.Kind = m.to.Object.Kind
	m.from.Case = m.to.Object.Case
	if old != nil {
		m.from = old.Object
		m.owners = old.Ancestors
	}
	m.owners = append([]policy.Object{m.from}, m.owners...)
	return m, nil
}

// denies returns, for each deny that stood against the old name, one that names the new.
func (m *move) denies() (entries []Entry) {
	for _, rule := range m.state.rules {
		if rule.Effect != policy.Deny || !slices.ContainsFunc(m.owners, rule.Matches) {
			continue
		}
		rules, moved := policy.Compile(m.state.rules, nil, policy.Roles{rule.Role}), rule
		moved.ID = 0
		moved.Actions = 0
		moved.Kind = m.to.Object.Kind
		moved.Schema = m.to.Object.Schema
		moved.Name = m.to.Object.Name
		for _, action := range (rule.Actions & moved.Kind.Actions()).Each() {
			denied := func(o policy.Object) bool { return rules.Decide(o, action).Forbidden() }
			if slices.ContainsFunc(m.owners, denied) {
				moved.Actions |= action
			}
		}
		if moved.Actions != 0 {
			entries = append(entries, Entry{Rule: &moved})
		}
		if m.vacant && rule.IsExact() && rule.Matches(m.from) {
			m.obsolete = append(m.obsolete, rule.ID)
		}
	}
	return entries
}

// shields returns a copy of each shield on the old table or column, for the new one.
func (m *move) shields() (entries []Entry) {
	for _, shield := range m.state.shields {
		alone := policy.Compile(nil, []policy.Shield{shield}, policy.Roles{shield.Role})
		at := slices.IndexFunc(m.owners, func(o policy.Object) bool { return len(alone.ShieldsOn(o)) > 0 })
		if at < 0 || m.fromColumn != "" && !strings.EqualFold(shield.Column, m.fromColumn) {
			continue
		}
		if m.vacant && at == 0 {
			m.obsolete = append(m.obsolete, shield.ID)
		}
		shield.ID = 0
		shield.Schema = m.to.Object.Schema
		shield.Table = m.to.Object.Name
		if m.toColumn != "" {
			shield.Column = m.toColumn
		}
		entries = append(entries, Entry{Shield: &shield})
	}
	return entries
}

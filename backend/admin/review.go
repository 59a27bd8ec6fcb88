package admin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/gate/drift"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Review is what migrations have left for the operator to look at on one connection.
type Review struct {
	Held []HeldObject `json:"held"`
	// Unmatched are the rules and shields that match nothing in the database.
	Unmatched []UnmatchedEntry `json:"unmatched"`
}

// HeldObject is a table, view or column that clients do not get until it is released.
type HeldObject struct {
	// Name is SCHEMA.TABLE[.COLUMN], as Release takes it.
	Name   string        `json:"name"`
	Object policy.Object `json:"object"`
	Column string        `json:"column,omitempty"`
	Reason drift.Reason  `json:"reason"`
	Why    fault.Text    `json:"-"`
	// Source, unless empty, is the protected table or column that this one seems to be, or to be a copy of.
	// MoveProtections takes it.
	Source string `json:"source,omitempty"`
}

// UnmatchedEntry is a rule or shield whose object is not there.
type UnmatchedEntry struct {
	Entry
	// Name is the missing object, as MoveProtections takes it.
	Name string `json:"name"`
	// Protects says that it is a deny or a shield.
	Protects bool `json:"protects"`
}

// Review surveys the database, and lists what is held and each rule or shield that matches nothing.
func (a *Admin) Review(ctx context.Context, connection string) (Review, error) {
	review := Review{Held: []HeldObject{}, Unmatched: []UnmatchedEntry{}}
	state, err := a.surveyed(ctx, connection)
	if err != nil {
		return review, err
	}
	for _, held := range state.held() {
		one := HeldObject{
			Name: formatColumn(held.Object, held.Column), Object: held.Object, Column: held.Column,
			Reason: held.Reason, Why: held.Text(),
		}
		if held.HasSource() {
			one.Source = formatColumn(held.Source, held.SourceColumn)
		}
		review.Held = append(review.Held, one)
	}
	review.Unmatched, err = a.unmatched(ctx, state)
	if errors.Is(err, engine.ErrStale) {
		review.Unmatched, err = a.unmatched(ctx, state) // the engine has dropped what was outdated
	}
	return review, err
}

func formatColumn(table policy.Object, column string) string {
	if column == "" {
		return FormatTarget(table.Schema, table.Name)
	}
	return FormatTarget(table.Schema, table.Name) + "." + quoteName(column)
}

// surveyState is one connection just after a survey.
type surveyState struct {
	snapshot   *storage.Snapshot
	connection *storage.Connection
	rules      []policy.Rule
	shields    []policy.Shield
	revision   int64
	inventory  *drift.Inventory // nil when the connection has never had a deny or shield
}

func (s *surveyState) driftRules() *drift.Rules {
	return drift.NewRules(s.rules, s.shields, s.connection.HoldNewObjects)
}

func (s *surveyState) held() []drift.Held {
	if s.inventory == nil {
		return nil
	}
	return s.inventory.Held(s.driftRules())
}

func (a *Admin) surveyed(ctx context.Context, name string) (*surveyState, error) {
	connection, err := a.Connection(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := a.gate.Survey(ctx, connection.ID, gate.SurveyOptions{}); err != nil {
		return nil, err
	}
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := a.store.Inventory(ctx, connection.ID)
	if err != nil {
		return nil, err
	}
	state := &surveyState{snapshot: snapshot, connection: connection, revision: stored.Revision}
	state.rules, state.shields = snapshot.RulesOf(name)
	state.inventory, err = drift.Decode(stored.Tables)
	return state, err
}

func (a *Admin) unmatched(ctx context.Context, state *surveyState) ([]UnmatchedEntry, error) {
	unmatched := []UnmatchedEntry{}
	err := a.withCatalogue(ctx, state.connection, func(ctx context.Context, c *catalogue) error {
		matched, err := c.matchedRules(ctx, state.rules)
		if err != nil {
			return err
		}
		for _, rule := range state.rules {
			if !matched[rule.ID] && !isForNewObjects(&rule) {
				name := FormatTarget(rule.Schema, rule.Name)
				unmatched = append(unmatched, UnmatchedEntry{Entry{Rule: &rule}, name, rule.Effect == policy.Deny})
			}
		}
		for _, shield := range state.shields {
			name, err := c.missingPart(ctx, &shield)
			if err != nil {
				return err
			}
			if name != "" {
				unmatched = append(unmatched, UnmatchedEntry{Entry{Shield: &shield}, name, true})
			}
		}
		return c.session.Verify(ctx)
	})
	return unmatched, err
}

// Release lets held tables, views or columns through. Each name is SCHEMA.TABLE[.COLUMN]. It releases all or none.
func (a *Admin) Release(ctx context.Context, connection string, names ...string) error {
	state, err := a.surveyed(ctx, connection)
	if err != nil {
		return err
	}
	var released []drift.Held
	all := state.held()
	for _, name := range names {
		held, err := findHeld(all, name)
		if err != nil {
			return err
		}
		released = append(released, held)
	}
	return a.change(ctx, "review release", func(c *change) error {
		for _, held := range released {
			state.inventory.Release(held.Object, held.Column)
			c.note(connection, "released %s. %s", held.Name(), held.Text())
		}
		return state.save(c)
	})
}

// save stores the inventory, unless a survey has changed it since the operator read it.
func (s *surveyState) save(c *change) error {
	stored, err := gate.Stored(s.inventory, s.revision+1)
	if err == nil {
		err = c.SaveInventory(s.connection.ID, stored)
	}
	if errors.Is(err, storage.ErrOvertaken) {
		return fault.New(fault.Changed, "the database changed in the meantime").WithHint("Review it again.")
	}
	return err
}

// parseColumn reads SCHEMA.TABLE[.COLUMN].
func parseColumn(text string) (table policy.Object, column string, err error) {
	parts, err := splitNames(text, '.', 3)
	if err != nil {
		return table, "", err
	}
	if len(parts) < 2 || slices.Contains(parts, "") {
		return table, "", fault.New(fault.Invalid, "%q is not of the form SCHEMA.TABLE or SCHEMA.TABLE.COLUMN", text).
			WithID("review.invalidName")
	}
	return policy.Object{Schema: parts[0], Name: parts[1]}, strings.Join(parts[2:], ""), nil
}

func findHeld(all []drift.Held, name string) (drift.Held, error) {
	table, column, err := parseColumn(name)
	if err != nil {
		return drift.Held{}, err
	}
	var near []string
	for _, held := range all {
		if !held.Object.Is(table.Schema, table.Name) {
			continue
		}
		if held.Column == column || held.Object.Case != policy.CaseExact && strings.EqualFold(held.Column, column) {
			return held, nil
		}
		near = append(near, formatColumn(held.Object, held.Column))
	}
	notHeld := fault.New(fault.Invalid, "%s is not held", name)
	if len(near) > 0 {
		return drift.Held{}, notHeld.WithHint("Held in that table: %s.", strings.Join(near, ", "))
	}
	return drift.Held{}, notHeld.WithHint("A review of the connection lists what is.")
}

// missingPart returns the name of a shield's table or column if that is not there, and otherwise nothing.
func (c *catalogue) missingPart(ctx context.Context, shield *policy.Shield) (string, error) {
	relation, err := guard.Lookup(ctx, c.session, engine.Name{Schema: shield.Schema, Object: shield.Table})
	table := policy.Object{Schema: shield.Schema, Name: shield.Table}
	alone := policy.Compile(nil, []policy.Shield{*shield}, policy.Roles{shield.Role})
	switch {
	case err != nil:
		return "", err
	case relation == nil || len(alone.ShieldsOn(relation.Object)) == 0:
		return formatColumn(table, ""), nil
	case shield.Column != "" && relation.Column(shield.Column) == nil:
		return formatColumn(table, shield.Column), nil
	}
	return "", nil
}

// matchedRules returns the IDs of the rules that match some object.
func (c *catalogue) matchedRules(ctx context.Context, rules []policy.Rule) (map[int64]bool, error) {
	var roles policy.Roles
	var schemas []string // those of the system are listed only on request
	for _, rule := range rules {
		roles = append(roles, rule.Role)
		if rule.Schema != "" && !slices.Contains(schemas, rule.Schema) {
			schemas = append(schemas, rule.Schema)
		}
	}
	slices.Sort(roles)
	all, matched := policy.Compile(rules, nil, slices.Compact(roles)), map[int64]bool{}
	for _, kind := range policy.Kinds {
		if !slices.ContainsFunc(rules, func(r policy.Rule) bool { return r.Kind == kind }) {
			continue
		}
		entries, err := c.session.Objects(ctx, kind, schemas)
		if err != nil && !fault.Is(err, fault.Refused) { // a refusal: the engine has no such kind
			return nil, err
		}
		for _, entry := range entries {
			for _, rule := range all.Matching(entry.Object) {
				matched[rule.ID] = true
			}
		}
	}
	return matched, nil
}

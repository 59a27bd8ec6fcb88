package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// RuleChanges are made together or not at all. A rule or shield with an ID replaces that one.
type RuleChanges struct {
	Rules   []policy.Rule   `json:"rules"`
	Shields []policy.Shield `json:"shields"`
	Remove  []int64         `json:"remove"`
	// Seen says that the names come from the catalogue, so that there is no need to look for them there.
	Seen bool `json:"seen,omitempty"`
	// Precondition, if set, can refuse what the stores hold at the moment of the change.
	Precondition func(*storage.Snapshot) error `json:"-"`
}

// RuleOutcome is what became of some changes.
type RuleOutcome struct {
	Added   []Entry `json:"added"`
	Edited  []Entry `json:"edited"`
	Kept    []Entry `json:"kept"` // these were there already
	Removed []Entry `json:"removed"`
	// Warnings are about what was saved all the same.
	Warnings []fault.Text `json:"-"`
}

// ChangeRules adds, edits and removes rules and shields. Nothing is added twice. Adding trust pins the definitions
// that are there now, whatever Digests it is given; editing a rule does not renew its trust.
func (a *Admin) ChangeRules(ctx context.Context, changes RuleChanges) (RuleOutcome, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return RuleOutcome{}, err
	}
	entries := entriesOf(changes.Rules, changes.Shields)
	for _, entry := range entries {
		if err := a.normalise(snapshot, entry); err != nil {
			return RuleOutcome{}, err
		}
		if entry.Rule != nil {
			entry.Rule.Digests = nil
		}
	}
	checker := a.newRuleChecker(snapshot)
	saved := indexEntries(snapshot)
	for _, entry := range entries {
		if entry.givesTrust() && !sameTrust(entry, saved.byID[entry.ID()]) {
			checker.pin(ctx, entry.Rule)
		}
	}
	checker.remember(ctx, entries, changes.Remove)
	outcome, err := a.applyRules(ctx, toolFor(entries), entries, changes.Remove, func(c *change) error {
		if changes.Precondition == nil {
			return nil
		}
		return changes.Precondition(c.Before)
	})
	if err == nil {
		checker.reviewHolds(ctx, entries)
	}
	if err == nil && !changes.Seen {
		checker.reviewDenials(ctx, entries)
		checker.review(ctx, entries)
	}
	outcome.Warnings = checker.warnings
	return outcome, err
}

// toolFor names a change as the command that would make it.
func toolFor(entries []Entry) string {
	verb := "remove"
	for i, entry := range entries {
		if entry.ID() != 0 || i > 0 && entry.Parts().Verb != verb {
			return "rule edit"
		}
		verb = entry.Parts().Verb
	}
	return "rule " + verb
}

func sameTrust(x, y Entry) bool {
	return x.givesTrust() && y.givesTrust() && x.Rule.Connection == y.Rule.Connection &&
		x.Rule.Kind == y.Rule.Kind && x.Rule.Schema == y.Rule.Schema && x.Rule.Name == y.Rule.Name
}

// entryIndex finds saved entries by number, and by what they do.
type entryIndex struct {
	byID    map[int64]Entry
	byParts map[Parts]Entry
}

func indexEntries(snapshot *storage.Snapshot) entryIndex {
	l := entryIndex{map[int64]Entry{}, map[Parts]Entry{}}
	for _, entry := range entriesOf(snapshot.Rules, snapshot.Shields) {
		l.add(entry)
	}
	return l
}

func (l entryIndex) add(entry Entry) {
	l.byID[entry.ID()] = entry
	l.byParts[entry.Parts()] = entry
}

func (l entryIndex) drop(entry Entry) {
	delete(l.byID, entry.ID())
	delete(l.byParts, entry.Parts())
}

// applyRules saves normalised entries. first runs in the same change, before them, and can refuse it.
func (a *Admin) applyRules(
	ctx context.Context, tool string, entries []Entry, remove []int64, first func(*change) error,
) (RuleOutcome, error) {
	edit := ruleEdit{}
	err := a.change(ctx, tool, func(c *change) error {
		edit.change = c
		edit.saved = indexEntries(c.Before)
		if err := first(c); err != nil {
			return err
		}
		for _, id := range slices.Compact(slices.Sorted(slices.Values(remove))) {
			if err := edit.remove(id); err != nil {
				return err
			}
		}
		for _, entry := range entries {
			if err := edit.save(entry); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return RuleOutcome{}, err
	}
	return edit.outcome, nil
}

type ruleEdit struct {
	*change
	saved   entryIndex
	outcome RuleOutcome
}

func (e *ruleEdit) remove(id int64) error {
	old, found := e.saved.byID[id]
	if !found {
		return storage.NoRule(id)
	}
	e.forget(old)
	e.outcome.Removed = append(e.outcome.Removed, old)
	return e.RemoveRule(id)
}

func (e *ruleEdit) forget(old Entry) {
	e.saved.drop(old)
	e.note(old.Parts().Connection, "- %s", old.describe())
}

func (e *ruleEdit) save(entry Entry) (err error) {
	twin, hasTwin := e.saved.byParts[entry.Parts()]
	if entry.ID() == 0 && hasTwin {
		if *entry.id() = twin.ID(); entry.Rule != nil {
			entry.Rule.Label = cmp.Or(entry.Rule.Label, twin.Rule.Label)
		}
	}
	old, isEdit := e.saved.byID[entry.ID()]
	if sameTrust(entry, old) && len(entry.Rule.Digests) == 0 {
		entry.Rule.Digests = old.Rule.Digests
	}
	switch {
	case !isEdit && entry.ID() != 0:
		return storage.NoRule(entry.ID())
	case hasTwin && twin.ID() != entry.ID():
		return fault.New(fault.Invalid, "rule %d says the same already", twin.ID()).WithHint("Remove one of the two.").
			WithID("rule.duplicate")
	case hasTwin && twin.canonical() == entry.canonical():
		e.outcome.Kept = append(e.outcome.Kept, entry)
		return nil
	case isEdit:
		e.forget(old)
		e.outcome.Edited = append(e.outcome.Edited, entry)
	default:
		e.outcome.Added = append(e.outcome.Added, entry)
	}
	if entry.Rule != nil {
		err = e.SaveRule(entry.Rule)
	} else {
		err = e.SaveShield(entry.Shield)
	}
	e.saved.add(entry)
	e.note(entry.Parts().Connection, "+ %s", entry.describe())
	return err
}

// normalise checks an entry, and puts it in canonical form. It contacts no database.
func (a *Admin) normalise(snapshot *storage.Snapshot, entry Entry) error {
	parts := entry.Parts()
	connection, err := connectionIn(snapshot, parts.Connection)
	if err == nil && parts.Role != "" {
		err = checkName("role", parts.Role)
	}
	if text := entry.String(); err == nil && (!utf8.ValidString(text) || strings.ContainsRune(text, 0)) {
		err = fault.New(fault.Invalid, "a rule must be UTF-8 text without NUL characters").WithID("rule.notText")
	}
	switch {
	case err != nil:
		return err
	case entry.Rule != nil:
		return normaliseRule(entry.Rule)
	}
	if err := normaliseShield(entry.Shield); err != nil || entry.Shield.Treatment != policy.Filter {
		return err
	}
	dialect, err := a.pool.Engine(connection)
	if err != nil {
		return err
	}
	return normalisePredicate(dialect, entry.Shield)
}

func normaliseRule(r *policy.Rule) error {
	if err := checkKind(r.Kind); err != nil {
		return err
	}
	if !r.Kind.InSchema() {
		r.Schema = ""
	}
	switch foreign := r.Actions &^ r.Kind.Actions() &^ policy.Override; {
	case r.Effect != policy.Allow && r.Effect != policy.Deny:
		return fault.New(fault.Invalid, "a rule must either allow or deny").WithID("rule.noEffect")
	case r.Name == "" || r.Kind.InSchema() && r.Schema == "":
		return fault.New(fault.Invalid, "a rule's schema or name is empty").WithHint("Write * to match any.").
			WithID("rule.noName")
	case r.Actions&^policy.Override == 0:
		return fault.New(fault.Invalid, "a rule needs at least one action").WithID("rule.noAction")
	case foreign != 0:
		return noAction(r.Kind, foreign.String())
	case r.Actions&policy.Override != 0 && (r.Effect != policy.Allow || !r.IsExact()):
		return fault.New(fault.Invalid, "override is only for an allow with an exact name, without *")
	case Entry{Rule: r}.givesTrust() && policy.HasWildcard(r.Schema+r.Name):
		return fault.New(fault.Invalid, "trust needs an exact name, without *").
			WithHint("It lets a definition run unread, so it is given to one object at a time.").
			WithID("rule.trustWildcard")
	}
	return nil
}

func normaliseShield(s *policy.Shield) error {
	if s.Treatment == policy.Mask {
		s.Style = cmp.Or(s.Style, policy.Redact)
	} else {
		s.Style = ""
	}
	isFilter := s.Treatment == policy.Filter
	switch {
	case !isFilter && s.Treatment != policy.Hide && s.Treatment != policy.Mask:
		return fault.New(fault.Invalid, "a shield must hide, mask or filter").WithID("shield.noTreatment")
	case s.Schema == "" || s.Table == "" || policy.HasWildcard(s.Schema+s.Table):
		return fault.New(fault.Invalid, "a shield needs the exact schema and name of one table or view, without *").
			WithID("shield.wildcard")
	case isFilter && s.Column != "", !isFilter && s.Predicate != "":
		return fault.New(fault.Invalid, "a shield has either a column or a predicate").
			WithID("shield.columnOrPredicate")
	case !isFilter && s.Column == "":
		return fault.New(fault.Invalid, "a column's name is empty").WithID("shield.noColumn")
	case !slices.Contains([]policy.Style{"", policy.Redact, policy.Last4, policy.Hash}, s.Style):
		return fault.New(fault.Invalid, "%q is not a mask style", string(s.Style)).
			WithHint("The styles are redact, last4 and hash.").
			WithID("shield.unknownStyle")
	}
	return nil
}

func normalisePredicate(dialect engine.Dialect, s *policy.Shield) (err error) {
	if s.Predicate, err = dialect.Syntax().Clause("the predicate", s.Predicate); err != nil {
		return err
	}
	trial := filterTrial(dialect, s)
	tokens, err := dialect.Syntax().Scan(trial, sqltext.ClientLimits)
	isParameter := func(t sqltext.Token) bool { return t.Class == sqltext.Marker || t.Class == sqltext.Variable }
	if slices.ContainsFunc(tokens, isParameter) {
		return fault.New(fault.Invalid, "the predicate cannot hold a parameter or a variable").
			WithID("predicate.parameter")
	}
	if err == nil {
		_, err = dialect.Parse(trial)
	}
	if err != nil {
		return fault.New(fault.Invalid, "the predicate is not one valid condition: %s", err.Error()).
			WithHint("It was read as: %s", trial).
			WithID("predicate.invalid")
	}
	return nil
}

// filterTrial is a statement that uses the predicate and matches no row.
func filterTrial(dialect engine.Dialect, s *policy.Shield) string {
	table := engine.Qualified(dialect, policy.Object{Schema: s.Schema, Name: s.Table})
	return "SELECT 1 FROM " + table + " WHERE (" + s.Predicate + ") AND 1 = 0"
}

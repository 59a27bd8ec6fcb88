package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// ShieldSet is all the shields on one relation. A nil ShieldSet shields nothing.
type ShieldSet struct {
	columns map[string]*policy.Shield
	filters []*policy.Shield
	// Predicate is the filters as one SQL condition, with every table's name qualified. It may be empty.
	Predicate string
}

// On returns the shield on a column, or nil.
func (s *ShieldSet) On(column string) *policy.Shield {
	if s == nil {
		return nil
	}
	return s.columns[column]
}

// Hides reports whether the column is hidden.
func (s *ShieldSet) Hides(column string) bool {
	return s.On(column) != nil && s.On(column).Treatment == policy.Hide
}

func (s *ShieldSet) onAny(relation *engine.Relation, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		column := relation.Column(name)
		return column != nil && s.On(column.Name) != nil
	})
}

func (s *ShieldSet) hiddenOnly() *ShieldSet {
	if s == nil {
		return nil
	}
	hidden := &ShieldSet{columns: maps.Clone(s.columns)}
	maps.DeleteFunc(hidden.columns, func(column string, _ *policy.Shield) bool { return !s.Hides(column) })
	return hidden
}

// Filters reports whether a row filter applies.
func (s *ShieldSet) Filters() bool { return s != nil && len(s.filters) > 0 }

// brokenShieldError is a shield that cannot be applied, as when its column has been dropped.
type brokenShieldError struct{ problem string }

func (m *brokenShieldError) Error() string { return m.problem }

func brokenShield(shield *policy.Shield, format string, args ...any) error {
	return &brokenShieldError{fmt.Sprintf("shield %d (%s) ", shield.ID, shield) + fmt.Sprintf(format, args...)}
}

// Shields merges the shields on a relation that the client named. A broken one blocks the relation.
func (g Guard) Shields(ctx context.Context, relation *engine.Relation, name engine.Name) (*ShieldSet, error) {
	a := g.analyse()
	shields, err := a.shields(ctx, relation, engine.RelationRef{Name: name}, origin{})
	_, err = a.conclude(err)
	return shields, err
}

func (a *analysis) shields(
	ctx context.Context, relation *engine.Relation, ref engine.RelationRef, from origin,
) (*ShieldSet, error) {
	if len(a.Rules.Shields()) == 0 {
		return nil, nil
	}
	shields, err := a.mergeShields(relation, ref.Only)
	if err == nil && shields.Filters() {
		shields.Predicate, err = a.predicate(ctx, relation, shields.filters)
	}
	if shields != nil {
		a.shielded = true
		a.shieldsColumns = a.shieldsColumns || len(shields.columns) > 0
		for column := range shields.columns {
			if shields.Hides(column) && !slices.Contains(a.hidden, column) {
				a.hidden = append(a.hidden, column)
			}
		}
	}
	if broken, ok := errors.AsType[*brokenShieldError](err); ok {
		a.refuse(relation.Object, policy.Select, broken.problem, from,
			fault.New(fault.Refused, "%s is blocked, because a shield does not fit", from.subject(ref.Name.String())).
				WithHint("Ask the operator to mend the shield. The audit log and `drawbridge check` show them which."))
		return nil, nil
	}
	return shields, err
}

// mergeShields gathers a relation's own shields, its ancestors' and its children's. If one is broken, it still
// returns the others.
func (a *analysis) mergeShields(relation *engine.Relation, only bool) (shields *ShieldSet, broken error) {
	shields = &ShieldSet{columns: map[string]*policy.Shield{}}
	for _, owner := range append([]policy.Object{relation.Object}, relation.Ancestors...) {
		for _, shield := range a.Rules.ShieldsOn(owner) {
			if shield.Treatment == policy.Filter {
				shields.filters = append(shields.filters, shield)
			} else if !shields.add(relation.Column(shield.Column), shield) {
				broken = brokenShield(shield, "names a column that %s does not have", relation.Object)
			}
		}
	}
	for _, child := range relation.Descendants {
		for _, shield := range a.Rules.ShieldsOn(child) {
			switch {
			case only:
			case shield.Treatment == policy.Filter:
				broken = brokenShield(shield, "filters a child of %s; put it on the parent", relation.Object)
			case !shields.add(relation.Column(shield.Column), shield) && !relation.Inherited:
				broken = brokenShield(shield, "names a column that %s does not have", child)
			}
		}
	}
	if len(shields.columns)+len(shields.filters) == 0 {
		return nil, broken
	}
	for again := true; again; { // one computed column can read another
		again = a.inherit(relation, shields)
	}
	return shields, broken
}

func (s *ShieldSet) add(column *engine.Column, shield *policy.Shield) bool {
	if column != nil {
		s.columns[column.Name] = s.columns[column.Name].Stricter(shield)
	}
	return column != nil
}

// inherit shields the computed columns that read shielded ones, and reports whether that changed anything.
// Any mask is inherited as redact, because a computed value's last four characters could be any four of its source.
func (a *analysis) inherit(relation *engine.Relation, shields *ShieldSet) (changed bool) {
	for i, column := range relation.Columns {
		if !column.Generated && column.Expression == "" || column.Maintained {
			continue
		}
		tokens, err := a.Dialect.Syntax().ScanStored(column.Expression)
		for _, source := range relation.Columns {
			shield, own := shields.On(source.Name), shields.On(column.Name)
			switch {
			case shield == nil, source.Name == column.Name:
			case err == nil && len(tokens) > 0 && !callsDefault(tokens) && !mentions(tokens, source.Name):
			case shields.Hides(column.Name):
			case shield.Treatment == policy.Mask && own != nil && own.Style == policy.Redact:
			default:
				inherited := *shield
				inherited.Column = column.Name
				inherited.Style = policy.Redact
				changed = shields.add(&relation.Columns[i], &inherited)
			}
		}
	}
	return changed
}

// ColumnShields returns the column shields that apply to a relation, for the operator to see. It decides nothing.
func (g Guard) ColumnShields(relation *engine.Relation) *ShieldSet {
	shields, _ := g.analyse().mergeShields(relation, false) // a broken shield is reported when the relation is checked
	return shields
}

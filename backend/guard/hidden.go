package guard

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Hidden returns the names of the hidden columns of a table, or of all the tables behind a view.
func (g Guard) Hidden(ctx context.Context, relation *engine.Relation) ([]string, error) {
	if !g.Rules.HidesAnything() {
		return nil, nil
	}
	scratch := g.analyse()
	scratch.gathering = true
	err := scratch.gatherHidden(ctx, relation)
	return scratch.hidden, err
}

func (a *analysis) gatherHidden(ctx context.Context, relation *engine.Relation) error {
	ref := engine.RelationRef{Name: NameOf(relation.Object)}
	if _, err := a.view(ctx, relation, ref, origin{runMode: runMode{sealed: true}}); err != nil {
		return err
	}
	_, err := a.shields(ctx, relation, ref, origin{})
	return err
}

// hidesName reports whether a shield hides a column of this name, in any table.
func (a *analysis) hidesName(column string) bool {
	return slices.ContainsFunc(a.Rules.Shields(), func(shield policy.Shield) bool {
		return shield.Treatment == policy.Hide && strings.EqualFold(shield.Column, column)
	})
}

// mayKnow reports whether the client may learn these relations' columns, as it would from their row types.
func (a *analysis) mayKnow(relations []*engine.Relation) bool {
	for _, relation := range relations {
		finding := Finding{Object: relation.Object, Action: policy.Describe}
		finding.Decision = a.Rules.DecideChild(relation.Object, relation.Ancestors, policy.Describe)
		if !finding.Allowed && a.Rules.DecideChild(relation.Object, relation.Ancestors, policy.Select).Allowed {
			continue
		}
		a.note(finding)
		if !finding.Allowed {
			return false
		}
	}
	return true
}

// rowTypes refuses a row type that has a hidden column, which no shield can take out of it. A trigger gives the
// client nothing but its errors, and those of a shielded write are withheld.
func (a *analysis) rowTypes(ctx context.Context, ref engine.CallRef, relations []*engine.Relation, from origin) error {
	for _, relation := range relations {
		if _, first := a.markVisited(relation.Object, "row type", from); !first {
			continue
		}
		if a.gathering { // stay in this analysis, or a view that uses its own row type would recurse for ever
			if err := a.gatherHidden(ctx, relation); err != nil {
				return err
			}
			continue
		}
		hidden, err := a.Hidden(ctx, relation)
		if err != nil {
			return err
		}
		a.shielded = a.shielded || len(hidden) > 0
		if len(hidden) > 0 && !from.inTrigger {
			subject := from.subject(ref.Name.String())
			a.refuse(relation.Object, policy.Describe, "its row type has a hidden column", from,
				fault.New(fault.Refused, "%s uses the row type of a table that has a hidden column", subject).
					WithHint("List the columns that you need, with their own types."))
		}
	}
	return nil
}

package change

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// Cascade counts what foreign keys do to one table.
type Cascade struct {
	Table  string `json:"table"`
	Effect string `json:"effect"`
	Rows   int64  `json:"rows"`
}

// wave is rows that changed together, whose children are still to be found.
type wave struct {
	table  *Table
	action policy.Action
	set    []string
	rows   []*Row
}

func (s *Set) follow(ctx context.Context, first wave) error {
	asked := map[string]bool{}
	for waves := []wave{first}; len(waves) > 0; waves = waves[1:] {
		w := waves[0]
		for _, cascade := range guard.Cascades(w.table.effects, w.table.Relation, w.action, w.set) {
			next, err := s.children(ctx, w, cascade, asked)
			if err != nil {
				return err
			}
			if len(next.rows) > 0 {
				waves = append(waves, next)
			}
		}
	}
	s.Cascades = slices.DeleteFunc(s.Cascades, func(c Cascade) bool { return c.Rows == 0 })
	return nil
}

// children takes in the rows that one foreign key leads to from a wave. asked holds the parents already followed.
func (s *Set) children(
	ctx context.Context, w wave, cascade guard.Cascade, asked map[string]bool,
) (next wave, err error) {
	positions := w.table.Positions(cascade.ParentColumns)
	if slices.Contains(positions, -1) {
		return next, fault.New(fault.Refused, "a foreign key refers to a column that could not be found")
	}
	var tuples [][]string
	moved := map[string][]string{}
	recomputed := s.recomputes(w, positions)
	for _, parent := range w.rows {
		unforeseen := recomputed || slices.ContainsFunc(positions, func(position int) bool {
			return slices.Contains(parent.unforeseen, position)
		})
		old, fresh := Pick(parent.Before, positions), Pick(parent.next, positions)
		if slices.Contains(old, Null) || w.action != policy.Delete && !unforeseen && slices.Equal(old, fresh) {
			continue
		}
		if w.action != policy.Delete {
			parent.followed = append(parent.followed, Join(cascade.ParentColumns))
		}
		if unforeseen {
			fresh = nil
		}
		question := Join([]string{
			cascade.Child.String(), Join(cascade.ChildColumns), w.table.Object.String(), w.action.String(), Join(old),
		})
		if !asked[question] {
			asked[question] = true
			tuples = append(tuples, old)
			moved[Join(old)] = fresh
		}
	}
	if len(tuples) == 0 {
		return next, nil
	}
	relation, err := guard.Lookup(ctx, s.Session, guard.NameOf(cascade.Child))
	if err != nil {
		return next, err
	}
	if relation == nil {
		return next, engine.ErrStale
	}
	next = wave{action: cascade.Action, set: cascade.Set}
	if next.table, err = s.table(ctx, relation, next.action, next.set); err != nil {
		return next, err
	}
	t, seen := next.table, twins{}
	referring := s.Referring(relation, cascade.ForeignKey, tuples)
	err = s.ForEachRow(ctx, referring, s.literals(relation, t.Columns), "", func(image []string) error {
		parent := moved[Join(Pick(image, t.Positions(cascade.ChildColumns)))]
		row, err := s.add(t, image, w.rows[0].Depth+1, seen)
		if err == nil && !row.deleted {
			s.react(t, row, cascade, parent)
			s.count(cascade, row)
			next.rows = append(next.rows, row)
		}
		return err
	})
	return next, err
}

// recomputes reports whether a wave may give a computed column among these a new value, which cannot be foreseen.
func (s *Set) recomputes(w wave, positions []int) bool {
	return slices.ContainsFunc(positions, func(position int) bool {
		column := w.table.Relation.Columns[position]
		return column.Generated && len(w.set) > 0 &&
			(column.Expression == "" || guard.Mentions(s.Dialect.Syntax(), column.Expression, w.set))
	})
}

// react foresees what the foreign key makes of a child. parent is its parent's new key, if that was found.
func (s *Set) react(t *Table, row *Row, cascade guard.Cascade, parent []string) {
	positions := t.Positions(cascade.Set)
	switch {
	case cascade.Action == policy.Delete:
		row.deleted = true
	case cascade.Reaction == engine.SetNull:
		row.relink(positions, slices.Repeat([]string{Null}, len(positions)))
	case cascade.Reaction == engine.Cascade && parent != nil:
		row.relink(positions, parent)
	default:
		row.unforeseen = append(row.unforeseen, positions...)
		s.Untracked = s.Untracked || slices.ContainsFunc(positions, func(at int) bool { return t.linking[at] })
	}
	// A row that wrote its parent's key in another case would not get that case back, and one that another key has
	// set to NULL would not get its value back.
	follows := cascade.Action == policy.Update && cascade.Reaction == engine.Cascade && parent != nil
	row.Follows = follows && row.Depth > 0 && (row.Follows || len(row.counted) == 0)
}

// count has a row once under each effect, however many keys lead to it, and a deleted one under no other.
func (s *Set) count(cascade guard.Cascade, row *Row) {
	counted := Cascade{Table: cascade.Child.String(), Effect: cascade.Action.String()}
	if cascade.Reaction != engine.Cascade {
		counted.Effect = cascade.Reaction.Words()
	}
	i := slices.IndexFunc(s.Cascades, func(c Cascade) bool {
		return c.Table == counted.Table && c.Effect == counted.Effect
	})
	if i < 0 {
		i = len(s.Cascades)
		s.Cascades = append(s.Cascades, counted)
	}
	if row.deleted {
		for _, earlier := range row.counted {
			s.Cascades[earlier].Rows--
		}
	}
	if !slices.Contains(row.counted, i) {
		row.counted = append(row.counted, i)
		s.Cascades[i].Rows++
	}
}

package change

import (
	"context"
	"errors"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/guard"
)

// Blocker returns a table whose foreign key is sure to make the database reject the write, or nil. Where that cannot
// be told, it is left to the database.
func (s *Set) Blocker(ctx context.Context) (*engine.Relation, error) {
	for _, t := range s.Tables {
		if t.losesRequiredValue() {
			return t.Relation, nil
		}
		for _, key := range t.effects.Referrers {
			// A key to one partition, or to a parent of inheritance, does not hold for all of the table's rows.
			if key.RulesUnseen || key.Parent.String() != t.Object.String() || t.Relation.Inherited {
				continue
			}
			if child, err := s.blockedBy(ctx, t, key); child != nil || err != nil {
				return child, err
			}
		}
	}
	return nil, nil
}

// losesRequiredValue reports whether a foreign key sets a column to NULL that cannot be NULL.
func (t *Table) losesRequiredValue() bool {
	positions := t.Positions(t.Set)
	return slices.ContainsFunc(t.Rows, func(row *Row) bool {
		return row.Depth > 0 && !row.deleted && slices.ContainsFunc(positions, func(position int) bool {
			return position >= 0 && row.next[position] == Null && !t.Relation.Columns[position].Nullable
		})
	})
}

var errFound = errors.New("a row was found")

// blockedBy returns the key's child if one of its rows would be left without its parent.
func (s *Set) blockedBy(ctx context.Context, t *Table, key engine.ForeignKey) (*engine.Relation, error) {
	lost, remaining := t.lostParents(key)
	if len(lost) == 0 {
		return nil, nil
	}
	child, err := guard.Lookup(ctx, s.Session, guard.NameOf(key.Child))
	if err != nil || child == nil {
		return nil, err
	}
	freed, known := s.freedChildren(child, key)
	if !known {
		return nil, nil
	}
	list, also := []string{"1"}, ""
	if len(freed) > 0 {
		list = s.literals(child, child.Key)
	}
	if len(remaining) > 0 { // a new key may equal an old one, as in a swap or a change of case
		parents := s.Referring(child, key, remaining)
		also = "NOT (" + s.Dialect.KeyIn(parents.terms, parents.tuples) + ")"
	}
	err = s.ForEachRow(ctx, s.Referring(child, key, lost), list, also, func(childKey []string) error {
		if freed[Join(childKey)] {
			return nil
		}
		return errFound
	})
	if errors.Is(err, errFound) {
		return child, nil
	}
	return nil, err
}

// lostParents returns the values of the key that the write takes away though the key forbids it, and those that the
// updated rows have afterwards.
func (t *Table) lostParents(key engine.ForeignKey) (lost, remaining [][]string) {
	positions := t.Positions(key.ParentColumns)
	if slices.Contains(positions, -1) {
		return nil, nil
	}
	for _, row := range t.Rows {
		old, next := Pick(row.Before, positions), Pick(row.next, positions)
		moves := !row.deleted && !slices.Equal(old, next)
		forbidden := row.deleted && key.OnDelete == engine.Restrict || moves && key.OnUpdate == engine.Restrict
		if forbidden && !slices.Contains(old, Null) {
			lost = append(lost, old)
		}
		if moves && !slices.Contains(next, Null) {
			remaining = append(remaining, next)
		}
	}
	return lost, remaining
}

// freedChildren returns the keys of the child's rows that the write itself deletes or points elsewhere. They are not
// known if the write touches them without a key, or under the name of a related partition.
func (s *Set) freedChildren(child *engine.Relation, key engine.ForeignKey) (freed map[string]bool, known bool) {
	freed = map[string]bool{}
	for _, t := range s.Tables {
		isChild := t.Object == child.Object
		if related(t.Relation, child) || isChild && len(t.Key) == 0 {
			return nil, false
		}
		if !isChild {
			continue
		}
		redirected, positions := t.overlaps(t.Set, key.ChildColumns), t.Positions(t.Key)
		for _, row := range t.Rows {
			if row.deleted || redirected {
				freed[Join(Pick(row.Before, positions))] = true
			}
		}
	}
	return freed, true
}

package change

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// Assignment is one column of an update, and the SQL of its new value.
type Assignment struct{ Column, Value string }

// TooMany refuses a write of more than MaxRows rows.
func TooMany() error {
	return fault.New(fault.Refused, "one write can take at most %d rows", MaxRows).
		WithHint("Split it into smaller writes.")
}

// Match takes in the rows that an update or delete chooses, then all that its foreign keys lead to.
func (s *Set) Match(
	ctx context.Context, target *guard.Target, choice *guard.Choice, assignments []Assignment,
	parameters guard.Parameters,
) error {
	t, where := s.Tables[0], choice.Where
	if target.Shields != nil {
		keys, err := s.visibleKeys(ctx, target, choice, parameters)
		if err != nil || len(keys) == 0 {
			return err
		}
		where = "(" + s.Dialect.KeyIn(engine.QuoteAll(s.Dialect, t.Key), keys) + ")"
		if target.Shields.Filters() {
			where += " AND " + target.Shields.Predicate
		}
	}
	list := s.literals(t.Relation, t.Columns)
	var relinked []int
	if s.identity = engine.QuoteAll(s.Dialect, t.Key); len(t.Key) == 0 {
		s.identity = []string{engine.RowDigest(s.Dialect, list)}
	}
	for _, assignment := range assignments {
		if position := slices.Index(t.Columns, assignment.Column); t.linking[position] {
			relinked = append(relinked, position)
			list = append(list, s.Dialect.Literal(t.Relation.Columns[position], assignment.Value))
		}
	}
	if len(t.Key) == 0 {
		list = append(list, s.identity...)
	}
	query, err := guard.Bind(s.Dialect.Syntax(), s.selection(Rows{relation: t.Relation}, list, where), parameters)
	if err != nil {
		return err
	}
	query.MaxRows, query.Strict = MaxRows+1, true
	seen := twins{}
	err = s.each(ctx, query, func(cells []string) error {
		if len(t.Rows) == MaxRows {
			return TooMany()
		}
		if len(t.Key) == 0 {
			s.identities = append(s.identities, []string{"'" + cells[len(cells)-1] + "'"})
		}
		row, err := s.add(t, cells[:len(t.Columns)], 0, seen)
		if err == nil {
			row.deleted = t.Actions == policy.Delete
			row.relink(relinked, cells[len(t.Columns):])
		}
		return err
	})
	if err != nil {
		return err
	}
	if s.Matched = len(t.Rows); len(t.Key) > 0 {
		s.identities = t.Keys()
	}
	if err := s.follow(ctx, wave{t, t.Actions, t.Set, t.Rows}); err != nil {
		return err
	}
	if err := s.findRejected(ctx); err != nil {
		return err
	}
	return s.measure(ctx)
}

// Among renders a predicate for the first of the matched rows: by their keys, or without a key by their contents,
// which other rows may share.
func (s *Set) Among(first int) string {
	return "(" + s.Dialect.KeyIn(s.identity, s.identities[:min(first, len(s.identities))]) + ")"
}

// visibleKeys runs the client's condition on the shielded table, where it can learn nothing.
func (s *Set) visibleKeys(
	ctx context.Context, target *guard.Target, choice *guard.Choice, parameters guard.Parameters,
) (keys [][]string, err error) {
	isShielded := func(column string) bool { return target.Shields.On(column) != nil }
	if len(target.Key) == 0 || slices.ContainsFunc(target.Key, isShielded) {
		return nil, fault.New(fault.Refused,
			"%s is shielded and has no key that you can see, so its rows cannot be changed", target.Name)
	}
	query, err := guard.Bind(s.Dialect.Syntax(), choice.Select(s.literals(target.Relation, target.Key)), parameters)
	if err != nil {
		return nil, err
	}
	query.MaxRows, query.Strict = MaxRows+1, true
	err = s.each(ctx, query, func(key []string) error {
		if keys = append(keys, key); len(keys) > MaxRows {
			return TooMany()
		}
		return nil
	})
	return keys, err
}

func (r *Row) relink(positions []int, literals []string) {
	if len(positions) > 0 {
		r.next = slices.Clone(r.next)
	}
	for i, position := range positions {
		r.next[position] = literals[i]
	}
}

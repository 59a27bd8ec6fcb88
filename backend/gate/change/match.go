package change

import (
	"context"
	"errors"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// TooMany refuses a write of more than MaxRows rows.
func TooMany() error {
	return fault.New(fault.Refused, "one write can take at most %d rows", MaxRows).
		WithHint("Split it into smaller writes.")
}

// ErrUnexpected says that a write chooses a row that LockExpected did not lock.
var ErrUnexpected = errors.New("the write chooses a row that is not locked")

// LockExpected locks the rows that a write is expected to choose, by their keys, so that Match needs no locking scan.
// On MySQL and SQL Server such a scan waits for every row that it passes, chosen or not.
func (s *Set) LockExpected(ctx context.Context, keys [][]string) error {
	t := s.Tables[0]
	hint, clause := s.Dialect.Lock()
	if !s.Lock || hint+clause == "" || len(t.Key) == 0 || len(keys) == 0 {
		return nil
	}
	s.locked = make(map[string]bool, len(keys))
	return s.ForEachRow(ctx, s.Having(t.Relation, t.Key, keys), s.literals(t.Relation, t.Key), "",
		func(key []string) error {
			s.locked[Join(key)] = true
			return nil
		})
}

// Match takes in the rows that an update or delete chooses, then all that its foreign keys lead to.
func (s *Set) Match(ctx context.Context, m *guard.Modification) error {
	t := s.Tables[0]
	var keys [][]string
	if m.Indirect() {
		var err error
		if keys, err = s.chosenKeys(ctx, m); err != nil || len(keys) == 0 {
			return err
		}
	}
	foreseen := slices.DeleteFunc(slices.Clone(t.Set), func(column string) bool {
		return !t.linking[slices.Index(t.Columns, column)]
	})
	images, err := m.Images(foreseen, keys, s.Lock && s.locked == nil)
	if err != nil {
		return err
	}
	relinked, seen := t.Positions(foreseen), twins{}
	err = s.eachChosen(ctx, images, func(cells []string) error {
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
	unlocked := func(key []string) bool { return !s.locked[Join(key)] }
	if s.locked != nil && slices.ContainsFunc(s.identities, unlocked) {
		return ErrUnexpected
	}
	if err := s.follow(ctx, wave{t, t.Actions, t.Set, t.Rows}); err != nil {
		return err
	}
	if err := s.findRejected(ctx); err != nil {
		return err
	}
	return s.measure(ctx)
}

// Identities returns those of the first matched rows, as guard.Modification takes them.
func (s *Set) Identities(first int) [][]string { return s.identities[:min(first, len(s.identities))] }

func (s *Set) chosenKeys(ctx context.Context, m *guard.Modification) (keys [][]string, err error) {
	statement, err := m.Keys()
	if err != nil {
		return nil, err
	}
	err = s.eachChosen(ctx, statement, func(key []string) error {
		keys = append(keys, key)
		return nil
	})
	return keys, err
}

// eachChosen runs a statement that chooses a write's rows, and refuses more than MaxRows.
func (s *Set) eachChosen(ctx context.Context, statement guard.Statement, take func([]string) error) error {
	executor, count := guard.Executor{Session: s.Session}, 0
	query := func(sink engine.Sink) error {
		return executor.Query(ctx, statement, guard.Limits{MaxRows: MaxRows + 1}, sink)
	}
	return eachRow(query, func(row []string) error {
		if count++; count > MaxRows {
			return TooMany()
		}
		return take(row)
	})
}

func (r *Row) relink(positions []int, literals []string) {
	if len(positions) > 0 {
		r.next = slices.Clone(r.next)
	}
	for i, position := range positions {
		r.next[position] = literals[i]
	}
}

package undo

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate/change"
)

// step is rows of one table. Those that byForeignKeys gives wait for none of each other.
type step struct {
	table
	rows []*change.Row
}

// waits maps a row to those that must be dealt with before it.
type waits map[*change.Row][]*change.Row

// rounds numbers rows so that each comes after those it waits for. A cycle is left for the database to judge.
func (w waits) rounds(rows []*change.Row) map[*change.Row]int {
	round := make(map[*change.Row]int, len(rows))
	var place func(row *change.Row) int
	place = func(row *change.Row) int {
		if _, placed := round[row]; !placed {
			round[row] = row.Depth
			for _, first := range w[row] {
				round[row] = max(round[row], place(first)+1)
			}
		}
		return round[row]
	}
	for _, row := range rows {
		place(row)
	}
	return round
}

func split(rows []*change.Row, round map[*change.Row]int) map[int][]*change.Row {
	groups := map[int][]*change.Row{}
	for _, row := range rows {
		groups[round[row]] = append(groups[round[row]], row)
	}
	return groups
}

// reference is a row that refers to another.
type reference struct {
	child, parent *change.Row
	// deferrable are the child's columns that can be NULL for a while, so that it need not wait for its parent.
	deferrable []int
}

// deferTest reports whether a column can be NULL for a while.
type deferTest func(t table, column string) bool

// references finds the chosen rows that refer to each other.
func references(tables []table, rows [][]*change.Row, mayDefer deferTest) (found []reference) {
	for p, parent := range tables {
		for _, key := range parent.effects.Referrers {
			for c, child := range tables {
				if child.Object.String() == key.Child.String() || slices.Contains(child.Relation.Ancestors, key.Child) {
					found = append(found, referencesBy(key, step{parent, rows[p]}, step{child, rows[c]}, mayDefer)...)
				}
			}
		}
	}
	return found
}

func referencesBy(key engine.ForeignKey, parent, child step, mayDefer deferTest) (found []reference) {
	to, from := parent.Positions(key.ParentColumns), child.Positions(key.ChildColumns)
	if slices.Contains(to, -1) || slices.Contains(from, -1) {
		return nil
	}
	deferrable := slices.DeleteFunc(slices.Clone(from), func(at int) bool {
		return !mayDefer(child.table, child.Columns[at])
	})
	parents := map[string][]*change.Row{}
	for _, row := range parent.rows {
		if tuple := change.Pick(after(row), to); !slices.Contains(tuple, change.Null) {
			parents[normalized(tuple)] = append(parents[normalized(tuple)], row)
		}
	}
	for _, row := range child.rows {
		for _, first := range parents[normalized(change.Pick(after(row), from))] {
			found = append(found, reference{row, first, deferrable})
		}
	}
	return found
}

// byForeignKeys orders the chosen rows so that each parent comes before its children. A child that mayDefer lets go
// first is in deferred, with the columns that must be NULL until its parent is there.
func byForeignKeys(
	tables []table, chosen func(*change.Row) bool, mayDefer deferTest,
) (steps []step, deferred map[*change.Row][]int) {
	rows := make([][]*change.Row, len(tables))
	for i, t := range tables {
		rows[i] = t.rowsWhere(chosen)
	}
	w, all := waits{}, references(tables, rows, mayDefer)
	for _, ref := range all {
		if len(ref.deferrable) == 0 {
			w[ref.child] = append(w[ref.child], ref.parent)
		}
	}
	round := w.rounds(slices.Concat(rows...))
	deferred = map[*change.Row][]int{}
	for _, ref := range all {
		if len(ref.deferrable) > 0 && round[ref.parent] >= round[ref.child] {
			deferred[ref.child] = append(deferred[ref.child], ref.deferrable...)
		}
	}
	for i, t := range tables {
		for _, group := range split(rows[i], round) {
			steps = append(steps, step{t, group})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return round[a.rows[0]] - round[b.rows[0]] })
	return steps, deferred
}

// byFreedValues orders a table's updated rows so that a value is given up before another row takes it back,
// as a unique index demands after n = n + 1.
func byFreedValues(t table, rows []*change.Row) (rounds [][]*change.Row) {
	w := waits{}
	for i := range t.Columns {
		holders := map[string][]*change.Row{}
		for _, row := range rows {
			if value := change.Shorten(row.After[i]); !change.Equal(row.Before[i], value) {
				holders[value] = append(holders[value], row)
			}
		}
		for _, row := range rows {
			value := change.Shorten(row.Before[i])
			if len(holders[value]) <= mostHolders && !change.Equal(value, row.After[i]) {
				w[row] = append(w[row], holders[value]...)
			}
		}
	}
	round := w.rounds(rows)
	for _, group := range split(rows, round) {
		rounds = append(rounds, group)
	}
	slices.SortFunc(rounds, func(a, b []*change.Row) int { return round[a[0]] - round[b[0]] })
	return rounds
}

// mostHolders keeps the ordering linear. A value that more rows hold is unique only with other columns, if at all.
const mostHolders = 100

// normalized renders a key so that a child's literal meets its parent's, whatever their collations and quoting.
func normalized(tuple []string) string {
	loose := make([]string, len(tuple))
	for i, literal := range tuple {
		loose[i] = strings.ToLower(strings.Trim(change.Shorten(literal), "' "))
	}
	return change.Join(loose)
}

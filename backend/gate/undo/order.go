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

// link is a row that refers to another.
type link struct {
	child, parent *change.Row
	// loose are the child's columns that can be NULL for a while, so that it need not wait for its parent.
	loose []int
}

// links finds the chosen rows that refer to each other. mayLoosen, unless nil, admits columns to loose.
func links(tables []table, rows [][]*change.Row, mayLoosen func(t table, column string) bool) (found []link) {
	for p, parent := range tables {
		for _, key := range parent.effects.Referrers {
			for c, child := range tables {
				if child.Object.String() == key.Child.String() || slices.Contains(child.Relation.Ancestors, key.Child) {
					found = append(found, linksBy(key, step{parent, rows[p]}, step{child, rows[c]}, mayLoosen)...)
				}
			}
		}
	}
	return found
}

func linksBy(key engine.ForeignKey, parent, child step, mayLoosen func(t table, column string) bool) (found []link) {
	to, from := parent.Positions(key.ParentColumns), child.Positions(key.ChildColumns)
	if slices.Contains(to, -1) || slices.Contains(from, -1) {
		return nil
	}
	loose := slices.DeleteFunc(slices.Clone(from), func(at int) bool { return mayLoosen == nil || !mayLoosen(child.table, child.Columns[at]) })
	parents := map[string][]*change.Row{}
	for _, row := range parent.rows {
		if tuple := change.Pick(latest(row), to); !slices.Contains(tuple, change.Null) {
			parents[loosely(tuple)] = append(parents[loosely(tuple)], row)
		}
	}
	for _, row := range child.rows {
		for _, first := range parents[loosely(change.Pick(latest(row), from))] {
			found = append(found, link{row, first, loose})
		}
	}
	return found
}

// byForeignKeys orders the chosen rows so that each parent comes before its children. A child that mayLoosen lets
// go first is in early, with the columns that must be NULL until its parent is there.
func byForeignKeys(tables []table, chosen func(*change.Row) bool, mayLoosen func(t table, column string) bool) (steps []step, early map[*change.Row][]int) {
	rows := make([][]*change.Row, len(tables))
	for i, t := range tables {
		rows[i] = slices.DeleteFunc(slices.Clone(t.Rows), func(row *change.Row) bool { return !chosen(row) })
	}
	w, all := waits{}, links(tables, rows, mayLoosen)
	for _, l := range all {
		if len(l.loose) == 0 {
			w[l.child] = append(w[l.child], l.parent)
		}
	}
	round := w.rounds(slices.Concat(rows...))
	early = map[*change.Row][]int{}
	for _, l := range all {
		if len(l.loose) > 0 && round[l.parent] >= round[l.child] {
			early[l.child] = append(early[l.child], l.loose...)
		}
	}
	for i, t := range tables {
		for _, group := range split(rows[i], round) {
			steps = append(steps, step{t, group})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return round[a.rows[0]] - round[b.rows[0]] })
	return steps, early
}

// byFreedValues orders a table's updated rows so that a value is given up before another row takes it back,
// as a unique index demands after n = n + 1.
func byFreedValues(t table, rows []*change.Row) (rounds [][]*change.Row) {
	w := waits{}
	for i := range t.Columns {
		holders := map[string][]*change.Row{}
		for _, row := range rows {
			if row.Before[i] != row.After[i] {
				holders[row.After[i]] = append(holders[row.After[i]], row)
			}
		}
		for _, row := range rows {
			if held := holders[row.Before[i]]; len(held) <= mostHolders && row.Before[i] != row.After[i] {
				w[row] = append(w[row], held...)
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

// loosely spells a key so that a child's literal meets its parent's, whatever their collations and quoting.
func loosely(tuple []string) string {
	loose := make([]string, len(tuple))
	for i, literal := range tuple {
		loose[i] = strings.ToLower(strings.Trim(literal, "' "))
	}
	return change.Join(loose)
}

package undo

import (
	"slices"

	"drawbridge/backend/change"
)

// step is rows of one table that wait for none of each other.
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

// byForeignKeys orders the chosen rows so that each parent comes before its children.
func byForeignKeys(tables []table, chosen func(*change.Row) bool) (steps []step) {
	rows := make([][]*change.Row, len(tables))
	for i, t := range tables {
		rows[i] = slices.DeleteFunc(slices.Clone(t.Rows), func(row *change.Row) bool { return !chosen(row) })
	}
	w := waits{}
	for p, parent := range tables {
		for _, key := range parent.effects.Referrers {
			c := slices.IndexFunc(tables, func(t table) bool { return t.Object.String() == key.Child.String() })
			if c < 0 {
				continue
			}
			to, from := parent.Positions(key.ParentColumns), tables[c].Positions(key.ChildColumns)
			if slices.Contains(to, -1) || slices.Contains(from, -1) {
				continue
			}
			parents := map[string][]*change.Row{}
			for _, row := range rows[p] {
				if tuple := change.Pick(latest(row), to); !slices.Contains(tuple, change.Null) {
					parents[loosely(tuple)] = append(parents[loosely(tuple)], row)
				}
			}
			for _, row := range rows[c] {
				w[row] = append(w[row], parents[loosely(change.Pick(latest(row), from))]...)
			}
		}
	}
	round := w.rounds(slices.Concat(rows...))
	for i, t := range tables {
		for _, group := range split(rows[i], round) {
			steps = append(steps, step{t, group})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return round[a.rows[0]] - round[b.rows[0]] })
	return steps
}

// byFreedValues orders a table's updated rows so that a value is given up before another row takes it back,
// as a unique index demands after n = n + 1.
func byFreedValues(t table) (rounds [][]*change.Row) {
	rows := slices.DeleteFunc(slices.Clone(t.Rows), func(row *change.Row) bool { return row.Before == nil || row.After == nil || row.Follows })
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

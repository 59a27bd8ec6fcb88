package grammar

import (
	"cmp"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// write reads an INSERT, REPLACE, UPDATE or DELETE. It returns where MariaDB's RETURNING stands, or else end.
func (r *reader) write(verb, end int, ctes cteScope) (returning int) {
	if returning = end; !r.server.MySQL {
		returning = r.Find(verb, end, "returning")
	}
	first := len(r.names.Relations)
	switch t := r.At(verb); {
	case t.Is("update"):
		r.update(verb, returning, ctes)
	case t.Is("delete"):
		r.delete(verb, returning, ctes)
	default:
		r.insert(verb, returning, ctes)
	}
	if returning < end {
		for n := first; n < len(r.names.Relations); n++ {
			r.names.Relations[n].Actions |= policy.Select
		}
		r.walk(returning+1, end, cteScope{}, inExpression)
		r.crossCheck("SELECT ", returning+1, end)
	}
	return returning
}

// assignment finds the parts of the first of a list: the last token of its target, its = and its end.
func (r *reader) assignment(i, end int) (target, equals, next int) {
	equals, next = r.Find(i, end, "="), r.Find(i, end, ",")
	if r.At(equals - 1).Is(":") {
		return equals - 2, equals, next
	}
	return equals - 1, equals, next
}

func (r *reader) insert(verb, end int, ctes cteScope) {
	target, i := r.relation(r.SkipAny(verb+1, "low_priority", "delayed", "high_priority", "ignore", "into"))
	target.Actions = policy.Insert
	if r.At(verb).Is("replace") {
		target.Actions |= policy.Delete
	}
	if r.SeesAt(i, "partition", "(") {
		i = r.columnList(i + 1)
	}
	if r.At(i).Is("(") && !r.At(i+1).startsQuery() && !r.At(i+1).Is("(") {
		i = r.columnList(i)
	}
	if r.At(i).IsAny("value", "values") {
		i++
	}
	if r.Find(i, end, "update") < end {
		target.Actions |= policy.Update | policy.Select
	}
	r.names.Relations = append(r.names.Relations, target)
	r.walk(i, end, ctes, inQuery)
}

func (r *reader) update(verb, end int, ctes cteScope) {
	set := r.Find(verb, end, "set")
	tables := r.targets(r.SkipAny(verb+1, "low_priority", "ignore"), set, ctes)
	tail := r.Find(set, end, "where", "order", "limit")
	reads := r.Find(verb, set, "(", ",", "join", "straight_join") < set || r.Find(tail, end, "where", "order") < end
	for i := set + 1; i < tail && r.err == nil; {
		column, equals, next := r.assignment(i, tail)
		qualifier := ""
		if r.At(column - 1).Is(".") {
			qualifier = r.At(column - 2).Name()
		}
		if equals >= next {
			r.unexpected(i)
			return
		}
		for _, table := range r.named(tables, qualifier) {
			table.Actions |= policy.Update
			table.Place, table.Set = engine.Fixed, append(table.Set, r.At(column).Name())
		}
		mayBeColumn := func(t token) bool { return t.isName() && !t.IsAny("null", "true", "false") }
		reads = reads || slices.ContainsFunc(r.Tokens[equals:next], mayBeColumn)
		i = next + 1
	}
	if !reads && len(tables) == 1 {
		r.names.Relations[tables[0]].Actions &^= policy.Select
	}
	r.walk(set, end, ctes, inQuery)
}

func (r *reader) delete(verb, end int, ctes cteScope) {
	i := r.SkipAny(verb+1, "low_priority", "quick", "ignore")
	from, tail := r.Find(i, end, "from"), r.Find(i, end, "where", "order", "limit")
	if using := r.Find(i, tail, "using"); from == i && using < tail {
		i, from = i+1, using
	}
	tables := r.targets(from+1, tail, ctes)
	markDeleted := func(name string) {
		for _, table := range r.named(tables, name) {
			table.Actions |= policy.Delete
			table.Place = engine.Fixed
		}
	}
	if from == i {
		markDeleted("")
		if len(tables) == 1 && r.Find(i, end, "where", "order") == end {
			r.names.Relations[tables[0]].Actions &^= policy.Select
		}
	}
	for i < from {
		next := r.Find(i, from, ",")
		last := next - 1
		if r.At(last).Is("*") {
			last -= 2
		}
		r.Tokens[i].table = true
		r.constants(i, next)
		markDeleted(r.At(last).Name())
		i = next + 1
	}
	r.walk(tail, end, ctes, inQuery)
}

// targets reads the tables of an UPDATE or DELETE, and returns their indexes in the names.
func (r *reader) targets(i, end int, ctes cteScope) (indexes []int) {
	first := len(r.names.Relations)
	ctes.certain = len(ctes.all) // a server may take a target for the table though a CTE has its name
	if r.Find(i, end, ",", "join", "straight_join") < end && r.server.MySQL {
		ctes.certain = 0 // MySQL finds the CTE, and refuses to write to it
	}
	r.walk(i, end, ctes, inTables)
	for n := first; n < len(r.names.Relations); n++ {
		indexes = append(indexes, n)
	}
	return indexes
}

// named picks the tables that a qualifier can mean. Where none fits, as with a derived table, all count.
func (r *reader) named(indexes []int, qualifier string) (tables []*engine.RelationRef) {
	var all []*engine.RelationRef
	for _, n := range indexes {
		table := &r.names.Relations[n]
		all = append(all, table)
		if strings.EqualFold(cmp.Or(table.Alias, table.Name.Object), qualifier) {
			tables = append(tables, table)
		}
	}
	if qualifier == "" || tables == nil {
		return all
	}
	return tables
}

package grammar

import (
	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// table reads one item of a FROM clause, up to its join condition.
func (r *reader) table(i int, ctes cteScope) int {
	switch t := r.At(i); {
	case t.Is("{"): // { OJ a LEFT JOIN b ... }
		if r.At(i + 2).Is("{") {
			return r.unexpected(i + 2)
		}
		return r.table(i+2, ctes)
	case t.Is("dual"):
		t.table = true
		r.replace(i, i+1, plainName) // marino takes fewer clauses after DUAL
		return i + 1
	case r.SeesAt(i, "lateral", "("):
		return r.table(i+1, ctes)
	case r.SeesAt(i, "json_table", "("):
		_, i = r.alias(r.jsonTable(i+1, ctes))
		return i
	case t.Is("("):
		in := inTables
		if r.At(i + 1).startsQuery() {
			in = inExpression
		}
		r.walk(i+1, r.Closer(i), ctes, in)
		alias, next := r.alias(r.Closer(i) + 1)
		if alias != "" && r.At(next).Is("(") {
			return r.columnList(next)
		}
		return next
	}
	ref, next := r.relation(i)
	ref.Place = engine.Bare
	if r.SeesAt(next, "partition", "(") {
		ref.Place, next = engine.Fixed, r.columnList(next+1)
	}
	if r.SeesAt(next, "for", "system_time") {
		ref.Place, next = engine.Fixed, r.systemTime(next, ctes)
	}
	if ref.Alias, next = r.alias(next); ref.Alias != "" && ref.Place == engine.Bare {
		ref.Place = engine.Aliased
	}
	for r.At(next).IsAny("use", "ignore", "force") && r.At(next+1).IsAny("index", "key") {
		open := r.SkipAny(next+2, "for", "join", "order", "group", "by")
		if !r.At(open).Is("(") {
			return r.unexpected(open)
		}
		end := r.columnList(open)
		ref.Hints, next = append(ref.Hints, r.Span(next, end)), end
	}
	if r.At(next).Is("tablesample") {
		ref.Place = engine.Fixed
	}
	r.addRelation(ref, ctes)
	return next
}

func (r *reader) relation(i int) (engine.RelationRef, int) {
	name, next := r.name(i)
	if r.err == nil {
		r.Tokens[i].table = true
		r.replace(i, next, plainName)
	}
	return engine.RelationRef{Name: name, Actions: policy.Select, Span: r.Span(i, next)}, next
}

func (r *reader) addRelation(ref engine.RelationRef, ctes cteScope) {
	if n := r.findCTE(ref.Name, ctes); n >= ctes.certain {
		return
	} else if n >= 0 {
		ref.Place = engine.Fixed // it may be the CTE after all
	}
	r.names.Relations = append(r.names.Relations, ref)
}

func (r *reader) tableCommand(i int, ctes cteScope) int {
	ref, next := r.relation(i + 1)
	ref.Place, ref.Span = engine.TableCommand, r.Span(i, next)
	r.addRelation(ref, ctes)
	return next
}

func (r *reader) alias(i int) (string, int) {
	switch t := r.At(i); {
	case t.Is("as") && r.At(i+1).isName():
		i++
	case !t.isName() || followsTable(t) || r.startsWindows(i):
		return "", i
	}
	r.replace(i, i+1, plainName)
	return r.At(i).Name(), i + 1
}

// jsonTable reads (document, path COLUMNS (...)). The columns hold only names, types and constants.
func (r *reader) jsonTable(open int, ctes cteScope) int {
	end := r.Closer(open)
	path := r.Find(open+1, end, ",") + 1
	if r.At(path).Class == sqltext.Word { // a character set
		r.replace(path, path+1, " ")
		path++
	}
	if path >= end || !r.SeesAt(path+1, "columns", "(") || r.Closer(path+2) != end-1 {
		return r.unexpected(path)
	}
	r.walk(open+1, path+1, ctes, inExpression)
	r.constants(path+3, end-1)
	r.replace(path+3, end-1, plainName+" FOR ORDINALITY")
	return end + 1
}

// constants passes tokens where the grammar has no expression, such as a type.
func (r *reader) constants(i, end int) {
	for ; i < end; i++ {
		if t := r.At(i); t.IsAny("select", "table", ";") || t.Class == sqltext.Variable && t.Text != "?" {
			r.unexpected(i)
		}
	}
}

// systemTime reads MariaDB's FOR SYSTEM_TIME.
func (r *reader) systemTime(first int, ctes cteScope) int {
	point := func(i int) int {
		start := r.SkipAny(i, "timestamp", "transaction")
		for i = start; ; i++ {
			if r.At(i).Is("interval") {
				i = r.After(i + 1)
			} else if r.At(i).isName() && (r.At(i+1).Is("(") || r.At(i+1).Class == sqltext.String) {
				i++
			}
			if i = r.After(i); !r.At(i).IsAny("+", "-") {
				break
			}
		}
		r.walk(start, min(i, len(r.Tokens)), ctes, inExpression)
		return i
	}
	i := first + 2
	switch {
	case r.At(i).Is("all"):
		i++
	case r.SeesAt(i, "as", "of"):
		i = point(i + 2)
	case r.At(i).IsAny("between", "from"):
		if i = point(i + 1); !r.At(i).IsAny("and", "to") {
			return r.unexpected(i)
		}
		i = point(i + 1)
	default:
		return r.unexpected(i)
	}
	r.replace(first, i, " ")
	return i
}

package mysql

import (
	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// table reads one item of a FROM clause, up to its join condition.
func (r *reader) table(i int, ctes cteScope) int {
	switch t := r.at(i); {
	case t.Is("{"): // { OJ a LEFT JOIN b ... }
		if r.at(i + 2).Is("{") {
			return r.unexpected(i + 2)
		}
		return r.table(i+2, ctes)
	case t.Is("dual"):
		t.table = true
		r.respell(i, i+1, plainName) // marino takes fewer clauses after DUAL
		return i + 1
	case r.are(i, "lateral", "("):
		return r.table(i+1, ctes)
	case r.are(i, "json_table", "("):
		_, i = r.alias(r.jsonTable(i+1, ctes))
		return i
	case t.Is("("):
		in := inTables
		if r.at(i + 1).startsQuery() {
			in = inExpression
		}
		r.walk(i+1, t.mate, ctes, in)
		alias, next := r.alias(t.mate + 1)
		if alias != "" && r.at(next).Is("(") {
			return r.columnList(next)
		}
		return next
	}
	ref, next := r.relation(i)
	ref.Place = engine.Bare
	if r.are(next, "partition", "(") {
		ref.Place, next = engine.Fixed, r.columnList(next+1)
	}
	if r.are(next, "for", "system_time") {
		ref.Place, next = engine.Fixed, r.systemTime(next, ctes)
	}
	if ref.Alias, next = r.alias(next); ref.Alias != "" && ref.Place == engine.Bare {
		ref.Place = engine.Aliased
	}
	for r.at(next).IsAny("use", "ignore", "force") && r.at(next+1).IsAny("index", "key") {
		open := r.skipAny(next+2, "for", "join", "order", "group", "by")
		if !r.at(open).Is("(") {
			return r.unexpected(open)
		}
		end := r.columnList(open)
		ref.Hints, next = append(ref.Hints, r.span(next, end)), end
	}
	if r.at(next).Is("tablesample") {
		ref.Place = engine.Fixed
	}
	r.addRelation(ref, ctes)
	return next
}

func (r *reader) relation(i int) (engine.RelationRef, int) {
	name, next := r.name(i)
	if r.err == nil {
		r.tokens[i].table = true
		r.respell(i, next, plainName)
	}
	return engine.RelationRef{Name: name, Actions: policy.Select, Span: r.span(i, next)}, next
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
	ref.Place, ref.Span = engine.TableCommand, r.span(i, next)
	r.addRelation(ref, ctes)
	return next
}

func (r *reader) alias(i int) (string, int) {
	switch t := r.at(i); {
	case t.Is("as") && r.at(i+1).isName():
		i++
	case !t.isName() || followsTable(t) || r.startsWindows(i):
		return "", i
	}
	r.respell(i, i+1, plainName)
	return r.at(i).Name(), i + 1
}

// jsonTable reads (document, path COLUMNS (...)). The columns hold only names, types and constants.
func (r *reader) jsonTable(open int, ctes cteScope) int {
	end := r.at(open).mate
	path := r.find(open+1, end, ",") + 1
	if r.at(path).Class == sqltext.Word { // a character set
		r.respell(path, path+1, " ")
		path++
	}
	if path >= end || !r.are(path+1, "columns", "(") || r.at(path+2).mate != end-1 {
		return r.unexpected(path)
	}
	r.walk(open+1, path+1, ctes, inExpression)
	r.constants(path+3, end-1)
	r.respell(path+3, end-1, plainName+" FOR ORDINALITY")
	return end + 1
}

// constants passes tokens where the grammar has no expression, such as a type.
func (r *reader) constants(i, end int) {
	for ; i < end; i++ {
		if t := r.at(i); t.IsAny("select", "table", ";") || t.Class == sqltext.Variable && t.Text != "?" {
			r.unexpected(i)
		}
	}
}

// systemTime reads MariaDB's FOR SYSTEM_TIME.
func (r *reader) systemTime(first int, ctes cteScope) int {
	point := func(i int) int {
		start := r.skipAny(i, "timestamp", "transaction")
		for i = start; ; i++ {
			if r.at(i).Is("interval") {
				i = r.after(i + 1)
			} else if r.at(i).isName() && (r.at(i+1).Is("(") || r.at(i+1).Class == sqltext.String) {
				i++
			}
			if i = r.after(i); !r.at(i).IsAny("+", "-") {
				break
			}
		}
		r.walk(start, min(i, len(r.tokens)), ctes, inExpression)
		return i
	}
	i := first + 2
	switch {
	case r.at(i).Is("all"):
		i++
	case r.are(i, "as", "of"):
		i = point(i + 2)
	case r.at(i).IsAny("between", "from"):
		if i = point(i + 1); !r.at(i).IsAny("and", "to") {
			return r.unexpected(i)
		}
		i = point(i + 1)
	default:
		return r.unexpected(i)
	}
	r.respell(first, i, " ")
	return i
}

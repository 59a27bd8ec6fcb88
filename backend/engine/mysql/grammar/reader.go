package grammar

import (
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// reader finds the names in a text. It visits every token, so no construct can hide a subquery or a call from
// it; marino's tree cannot serve for that, as it drops some clauses. Marino then has to accept the statement
// and find no table that the reader did not: see crossCheck.
type reader struct {
	sqltext.Cursor[token]
	text   string
	server Server
	mode   Mode
	stored bool     // the text is a routine or trigger, where INTO, locks and variables have a place
	locals []string // the parameters and variables in scope
	names  engine.Names
	err    error // the first one

	// Of the statement that is being read.
	ctes       []*cte
	references []reference
}

func (s Server) newReader(text string, mode Mode) (*reader, error) {
	syntax := Syntax
	if mode != "" {
		syntax = syntaxUnder(mode)
	}
	tokens, err := lex(syntax, text)
	var outside token // an empty symbol at the end
	outside.Span = sqltext.Span{Start: len(text), End: len(text)}
	return &reader{Cursor: sqltext.NewCursor(tokens, outside), text: text, server: s, mode: mode}, err
}

// fail returns an index past all tokens, which ends every loop.
func (r *reader) fail(err error) int {
	if r.err == nil {
		r.err = err
	}
	return len(r.Tokens)
}

func (r *reader) unexpected(i int) int {
	if r.err != nil {
		return len(r.Tokens)
	}
	return r.fail(sqltext.SyntaxError(r.text, r.At(i).Start, "syntax error"))
}

// name reads object or schema.object.
func (r *reader) name(i int) (engine.Name, int) {
	switch first := r.At(i); {
	case !first.isName():
		return engine.Name{}, r.unexpected(i)
	case !r.At(i + 1).Is("."):
		return engine.Name{Object: first.Name()}, i + 1
	case !r.At(i+2).isName() || r.At(i+3).Is("."):
		return engine.Name{}, r.unexpected(i + 2)
	default:
		return engine.Name{Schema: first.Name(), Object: r.At(i + 2).Name()}, i + 3
	}
}

// hasWindowAndSubqueryTest finds where MariaDB 10.11 can test the wrong value: a merged derived table's column that
// both a window function and an IN, ANY, ALL or EXISTS subquery use.
func (r *reader) hasWindowAndSubqueryTest() bool {
	if !slices.ContainsFunc(r.Tokens, func(t token) bool { return t.Is("over") }) {
		return false
	}
	for i := range r.Tokens {
		if r.At(i).IsAny("in", "any", "some", "all", "exists") && r.At(i+1).Is("(") && r.At(i+2).startsData() {
			return true
		}
	}
	return false
}

func (r *reader) statement(i, end int) engine.StatementKind {
	switch first := r.At(i); {
	case first.startsData():
		return r.data(i, end)
	case first.IsAny("explain", "describe", "desc", "analyze"):
		return r.explain(i, end)
	case first.IsAny("show", "help"):
		return engine.ShowStatement
	case !isStatementWord(first):
		r.unexpected(i)
	}
	return engine.OtherStatement
}

func (r *reader) explain(first, end int) engine.StatementKind {
	i := r.SkipAny(first+1, "analyze", "extended", "partitions")
	if r.SeesAt(i, "format", "=") {
		i += 3
	}
	switch {
	case r.At(i).IsAny("select", "with", "values", "("), r.At(i).Is("table") && !r.At(first).Is("analyze"):
		if r.data(i, end) == engine.ReadStatement {
			return engine.ExplainStatement
		}
	case !r.At(first).Is("analyze") && !r.At(i).startsWrite() && !r.At(i).IsAny("for", "into"):
		return engine.ShowStatement
	}
	return engine.OtherStatement
}

// data reads a query or a write.
func (r *reader) data(first, end int) engine.StatementKind {
	i, ctes := first, cteScope{}
	if r.startsWith(i) {
		i, ctes = r.with(i, ctes)
	}
	kind := engine.ReadStatement
	if r.At(i).startsWrite() {
		kind, end = engine.WriteStatement, r.write(i, end, ctes)
	} else {
		r.walk(i, end, ctes, inExpression)
	}
	r.crossCheck("", first, end)
	r.checkCycles()
	return kind
}

// expressions reads a list of them that stands outside any statement.
func (r *reader) expressions(i, end int) {
	r.walk(i, end, cteScope{}, inExpression)
	r.crossCheck("DO ", i, end)
	r.checkCycles()
}

// columnList passes parentheses that hold only names.
func (r *reader) columnList(open int) int {
	end := r.Closer(open)
	for i := open + 1; i < end; i++ {
		switch t := r.At(i); {
		case t.IsAny("select", "table") || !t.isName() && !t.IsAny(",", "."):
			return r.unexpected(i)
		case t.isName():
			r.replace(i, i+1, plainName)
		}
	}
	return end + 1
}

// position is what a comma or FROM means where the reader stands.
type position uint8

const (
	inExpression position = iota // FROM belongs to a function, such as EXTRACT
	inQuery                      // FROM starts a list of tables
	inTables                     // and here a comma goes on with it
)

// walk visits the tokens from i to end.
func (r *reader) walk(i, end int, ctes cteScope, in position) {
	first := i
	if ctes.recursive {
		ctes.unions = r.enterUnion(i, end, ctes.unions)
	}
	if in == inTables {
		i = r.table(i, ctes)
	}
	var plain, compound bool // whether SELECT, and whether UNION or its kin, has stood outside parentheses
	var fromless bool        // whether the last SELECT has had no FROM so far
	for i < end && r.err == nil {
		t := r.At(i)
		if t.key == "" && t.Class != sqltext.Variable && !r.At(i+1).Is("(") { // a literal, or surely a name
			i++
			continue
		}
		plain, compound = plain || t.Is("select"), compound || t.IsAny("union", "except", "intersect")
		if t.Is("order") && (compound || !plain && r.isQuery(first)) && !r.server.MySQL {
			ctes.certain = len(ctes.all) // MariaDB can lose sight of them in the ORDER BY of such a query
			if !compound {
				r.checkSecondOrder(first, i, end)
			}
			plain, compound = true, false
		}
		if fromless && (t.IsAny("where", "having") || r.SeesAt(i, "group", "by")) { // marino wants a FROM before them
			t.plain, t.table = "FROM n "+t.Text, true
		}
		fromless = t.Is("select") || fromless && !t.table && !t.Is("from")
		switch {
		case t.Is("("):
			r.walk(i+1, r.Closer(i), ctes, inExpression)
			i = r.Closer(i) + 1
		case t.Is("from") && in != inExpression, t.Is("join"), t.IsAny(",", "straight_join") && in == inTables:
			i, in = r.table(i+1, ctes), inTables
		case t.Is("table"):
			i = r.tableCommand(i, ctes)
		case r.startsWith(i):
			i, ctes = r.with(i, ctes)
			first = i
		case r.SeesAt(i, "on", "duplicate", "key", "update") && in != inExpression:
			i, in, ctes = i+4, inQuery, cteScope{}
		case t.Is("select"), in == inTables && r.endsTables(i):
			r.clause(i, end)
			i, in = i+1, inQuery
		case t.Is("match") && r.At(i+1).isName():
			i = r.bareMatch(i)
		case t.Class == sqltext.Variable:
			i = r.variable(i)
		case t.isName() && r.At(i+1).Is("(") && !r.isSyntax(i):
			i = r.call(i, ctes)
		default:
			r.clause(i, end)
			i++
		}
	}
}

// isQuery tells a query, in any number of parentheses, from the other things that can have an ORDER BY:
// a window, and the arguments of an aggregate.
func (r *reader) isQuery(i int) bool {
	inAggregate := r.At(i-2).IsAny("group_concat", "json_arrayagg") && r.At(i-1).Is("(")
	return r.At(r.SkipAny(i, "(")).startsQuery() && !inAggregate
}

// endsTables goes only by words that every server reserves: any other could be a column in a join's condition.
func (r *reader) endsTables(i int) bool {
	return r.At(i).IsAny("where", "having", "limit", "union", "into") ||
		r.At(i).IsAny("group", "order") && r.At(i+1).Is("by") || r.startsWindows(i)
}

func (r *reader) startsWindows(i int) bool {
	return r.At(i).Is("window") && r.At(i+1).isName() && r.SeesAt(i+2, "as", "(")
}

// clause judges a token that names nothing.
func (r *reader) clause(i, end int) {
	t, next := r.At(i), r.At(i+1)
	locks := t.Is("for") && next.IsAny("update", "share") || t.Is("lock") && next.Is("in")
	switch {
	case t.Is(";"), t.Is("delete"), t.Is("update") && !r.At(i-1).Is("for"):
		r.unexpected(i)
	case t.Is("procedure"), t.Is("into") && (!r.stored || next.IsAny("outfile", "dumpfile")):
		r.fail(fault.New(fault.Refused, "a query cannot send its rows anywhere but to the caller").
			WithHint("Remove the INTO or PROCEDURE clause."))
	case locks && !r.stored:
		r.fail(fault.New(fault.Refused, "a read cannot lock rows").WithHint("Remove the locking clause."))
	case t.IsAny("next", "previous") && r.SeesAt(i+1, "value", "for"):
		r.addCall(engine.Name{Object: "nextval"}, BySyntax)
		_, after := r.name(i + 3)
		r.replace(i, after, "1")
	default:
		r.simplify(i, end)
	}
}

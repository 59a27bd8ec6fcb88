package mysql

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// spelling is how a call is written, which decides whether a stored function can stand for a built-in:
// count(x) is the aggregate, but count (x) and `count`(x) are not. It is a CallRef's Detail.
type spelling uint8

const (
	tight spelling = iota
	spaced
	quoted
	bySyntax // NEXT VALUE FOR, or a variable
)

func (r *reader) addCall(name engine.Name, how spelling) {
	r.names.Calls = append(r.names.Calls, engine.CallRef{Kind: engine.FunctionCall, Name: name, Arity: -1, Detail: how})
}

// isSyntax reports whether the word before a parenthesis is part of the grammar. Some are so only in their own
// place, and elsewhere can name a stored function.
func (r *reader) isSyntax(i int) bool {
	t, before := r.at(i), r.at(i-1)
	return isSyntaxWord(t) || t.Is("of") && before.Is("member") || before.Is("as") && r.at(i-2).Is(")") ||
		t.Is("escape") && before.Class == sqltext.String ||
		t.IsAny("sql_no_cache", "sql_buffer_result") && before.Is("select") ||
		t.Is("over") && before.IsAny(")", "nulls", "first", "last") || t.IsAny("rollup", "cube") && before.Is("by") && r.at(i-2).Is("group") && r.server.isMySQL()
}

// call reads a name that has a parenthesis after it, with its arguments.
func (r *reader) call(i int, ctes cteScope) int {
	t, open := r.at(i), r.at(i+1)
	name, first := engine.Name{Object: t.Name()}, i
	if r.at(i - 1).Is(".") {
		first = i - 2
		if !r.at(first).isName() || r.at(first-1).Is(".") {
			return r.unexpected(i)
		}
		name.Schema, t.key = r.at(first).Name(), ""
	}
	gap := r.text[t.End:open.Start]
	if t.Is("against") && !r.at(i-1).Is(")") && r.at(i-1).plain != plainMatch {
		t.key = "" // a stored function, whose arguments are ordinary
	}
	switch {
	case t.Is("against"):
	case t.Class == sqltext.Quoted:
		r.addCall(name, quoted)
	case gap == "" || r.mode.has("IGNORE_SPACE") && strings.Trim(gap, whiteSpace) == "":
		r.addCall(name, tight)
	default:
		r.addCall(name, spaced)
	}
	if t.Is("row") || t.IsAny("any", "some") && r.at(i+2).IsAny("select", "with", "table", "values", "(") {
		return i + 1
	}
	if r.respell(first, i+1, plainFunction); t.Is("against") {
		r.respell(i, i+1, "+ "+plainFunction)
	}
	r.arguments(t, i+2, open.mate, ctes)
	next := open.mate + 1
	if t.Is("nth_value") && r.at(next).Is("from") && r.at(next+1).IsAny("first", "last") && r.at(next+2).IsAny("over", "respect", "ignore") {
		r.respell(next, next+2, " ")
		next += 2
	}
	return next
}

const plainMatch = "0"

// bareMatch passes the columns of a MATCH without parentheses, which is how MariaDB prints it.
func (r *reader) bareMatch(first int) int {
	i := first + 1
	for r.at(i).isName() && r.at(i+1).IsAny(",", ".") {
		i += 2
	}
	if !r.at(i).isName() || !r.are(i+1, "against", "(") {
		return r.unexpected(i)
	}
	r.respell(first, i, " ")
	r.respell(i, i+1, plainMatch)
	return i + 1
}

// arguments reads them, and shows the grammar a plain list in place of each function's own syntax.
func (r *reader) arguments(function *token, first, end int, ctes cteScope) {
	if r.at(first).IsAny("select", "with", "table") { // MariaDB takes a bare subquery
		r.walk(first, end, ctes, inExpression)
		r.wrap(first-1, "((", "))")
		return
	}
	if function.IsAny("extract", "timestampadd", "timestampdiff", "get_format") && r.at(first).isName() || r.at(first).Is("*") {
		r.respell(first, first+1, "1")
	}
	start := first
	for i := first; i < end; i = r.after(i) {
		switch t := r.at(i); {
		case t.IsAny("as", "using"), t.Is(",") && function.Is("convert"),
			t.IsAny("returning", "default", "null", "error") && function.Is("json_value") && r.at(i-1).Class == sqltext.String,
			r.are(i, "at", "time", "zone"), r.are(i, "null", "on", "null"), t.IsAny("in", "with") && function.Is("against"):
			r.walk(start, i, ctes, inExpression)
			start = r.find(i+1, end, ",")
			r.constants(i, start)
			r.respell(i, start, " ")
			i = start - 1
		case t.IsAny("distinct", "distinctrow", "asc", "desc", "by"), t.IsAny("all", "both", "leading", "trailing") && i == first:
			r.respell(i, i+1, " ")
		case t.Is("interval") && r.at(i-1).Is(",") && isTimeUnit(r.at(end-1)) && function.IsAny("date_add", "date_sub", "adddate", "subdate"):
			r.respell(i, i+1, "1 + INTERVAL")
		case t.Is("from") && r.at(i-1).IsAny("both", "leading", "trailing"):
			r.respell(i, i+1, " ")
		case t.IsAny("from", "order", "separator", "limit"), t.Is("for") && !r.at(i-1).Is("value"),
			t.Is("offset") && r.at(i-2).Is("limit"), t.Is("in") && function.Is("position"):
			r.respell(i, i+1, ",")
		}
	}
	r.walk(start, end, ctes, inExpression)
}

// variable makes a call of a variable, for the allowlist to judge. A pooled session outlives a call, so a user
// variable could carry one caller's data to the next.
func (r *reader) variable(i int) int {
	t := r.at(i)
	switch setting, isSetting := strings.CutPrefix(strings.ToLower(t.Text), "@@"); {
	case t.Text == "?":
	case t.Text[0] == '?':
		return r.unexpected(i)
	case isSetting:
		for _, scope := range []string{"session.", "local.", "global."} {
			setting = strings.TrimPrefix(setting, scope)
		}
		r.addCall(engine.Name{Object: "@@" + setting}, bySyntax)
	case r.stored:
		r.addCall(engine.Name{Object: userVariable}, bySyntax)
	default:
		return r.fail(fault.New(fault.Refused, "user variables are not allowed").WithHint("Use a :name parameter, a CTE or a window function."))
	}
	return i + 1
}

const userVariable = "@variable"

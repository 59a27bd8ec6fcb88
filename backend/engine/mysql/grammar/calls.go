package grammar

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// CallForm is how a call is written, which decides whether a stored function can stand for a built-in:
// count(x) is the aggregate, but count (x) and `count`(x) are not. It is a CallRef's Detail.
type CallForm uint8

// The forms.
const (
	Tight CallForm = iota
	Spaced
	Quoted
	BySyntax // NEXT VALUE FOR, or a variable
)

func (r *reader) addCall(name engine.Name, form CallForm) {
	call := engine.CallRef{Kind: engine.FunctionCall, Name: name, Arity: -1, Detail: form}
	r.names.Calls = append(r.names.Calls, call)
}

// isSyntax reports whether the word before a parenthesis is part of the grammar. Some are so only in their own
// place, and elsewhere can name a stored function.
func (r *reader) isSyntax(i int) bool {
	switch t, before := r.At(i), r.At(i-1); {
	case isSyntaxWord(t), r.SeesAt(i-1, "member", "of"), r.SeesAt(i-2, ")", "as"):
		return true
	case t.Is("escape"):
		return before.Class == sqltext.String
	case t.IsAny("sql_no_cache", "sql_buffer_result"):
		return before.Is("select")
	case t.Is("over"):
		return before.IsAny(")", "nulls", "first", "last")
	case t.IsAny("rollup", "cube"):
		return r.SeesAt(i-2, "group", "by") && r.server.MySQL
	}
	return false
}

// call reads a name that has a parenthesis after it, with its arguments.
func (r *reader) call(i int, ctes cteScope) int {
	t, open := r.At(i), r.At(i+1)
	name, first := engine.Name{Object: t.Name()}, i
	if r.At(i - 1).Is(".") {
		first = i - 2
		if !r.At(first).isName() || r.At(first-1).Is(".") {
			return r.unexpected(i)
		}
		name.Schema, t.key = r.At(first).Name(), ""
	}
	gap := r.text[t.End:open.Start]
	if t.Is("against") && !r.At(i-1).Is(")") && r.At(i-1).plain != plainMatch {
		t.key = "" // a stored function, whose arguments are ordinary
	}
	switch {
	case t.Is("against"):
	case t.Class == sqltext.Quoted:
		r.addCall(name, Quoted)
	case gap == "" || r.mode.has("IGNORE_SPACE") && strings.Trim(gap, whiteSpace) == "":
		r.addCall(name, Tight)
	default:
		r.addCall(name, Spaced)
	}
	if t.Is("row") || t.IsAny("any", "some") && r.At(i+2).IsAny("select", "with", "table", "values", "(") {
		return i + 1
	}
	if r.replace(first, i+1, plainFunction); t.Is("against") {
		r.replace(i, i+1, "+ "+plainFunction)
	}
	r.arguments(t, i+2, r.Closer(i+1), ctes)
	next := r.Closer(i+1) + 1
	namesAnEnd := r.At(next).Is("from") && r.At(next+1).IsAny("first", "last")
	if t.Is("nth_value") && namesAnEnd && r.At(next+2).IsAny("over", "respect", "ignore") {
		r.replace(next, next+2, " ")
		next += 2
	}
	return next
}

const plainMatch = "0"

// bareMatch passes the columns of a MATCH without parentheses, which is how MariaDB prints it.
func (r *reader) bareMatch(first int) int {
	i := first + 1
	for r.At(i).isName() && r.At(i+1).IsAny(",", ".") {
		i += 2
	}
	if !r.At(i).isName() || !r.SeesAt(i+1, "against", "(") {
		return r.unexpected(i)
	}
	r.replace(first, i, " ")
	r.replace(i, i+1, plainMatch)
	return i + 1
}

// arguments reads them, and shows the grammar a plain list in place of each function's own syntax.
func (r *reader) arguments(function *token, first, end int, ctes cteScope) {
	if r.At(first).IsAny("select", "with", "table") { // MariaDB takes a bare subquery
		r.walk(first, end, ctes, inExpression)
		r.wrap(first-1, "((", "))")
		return
	}
	takesUnit := function.IsAny("extract", "timestampadd", "timestampdiff", "get_format")
	if takesUnit && r.At(first).isName() || r.At(first).Is("*") {
		r.replace(first, first+1, "1")
	}
	start := first
	for i := first; i < end; i = r.After(i) {
		switch t := r.At(i); {
		case t.IsAny("as", "using"), t.Is(",") && function.Is("convert"),
			t.IsAny("returning", "default", "null", "error") && function.Is("json_value") &&
				r.At(i-1).Class == sqltext.String,
			r.SeesAt(i, "at", "time", "zone"), r.SeesAt(i, "null", "on", "null"),
			t.IsAny("in", "with") && function.Is("against"):
			r.walk(start, i, ctes, inExpression)
			start = r.Find(i+1, end, ",")
			r.constants(i, start)
			r.replace(i, start, " ")
			i = start - 1
		case t.IsAny("distinct", "distinctrow", "asc", "desc", "by"),
			t.IsAny("all", "both", "leading", "trailing") && i == first:
			r.replace(i, i+1, " ")
		case t.Is("interval") && r.At(i-1).Is(",") && isTimeUnit(r.At(end-1)) &&
			function.IsAny("date_add", "date_sub", "adddate", "subdate"):
			r.replace(i, i+1, "1 + INTERVAL")
		case t.Is("from") && r.At(i-1).IsAny("both", "leading", "trailing"):
			r.replace(i, i+1, " ")
		case t.IsAny("from", "order", "separator", "limit"), t.Is("for") && !r.At(i-1).Is("value"),
			t.Is("offset") && r.At(i-2).Is("limit"), t.Is("in") && function.Is("position"):
			r.replace(i, i+1, ",")
		}
	}
	r.walk(start, end, ctes, inExpression)
}

// variable makes a call of a variable, for the allowlist to judge. A pooled session outlives a call, so a user
// variable could carry one caller's data to the next.
func (r *reader) variable(i int) int {
	t := r.At(i)
	switch setting, isSetting := strings.CutPrefix(strings.ToLower(t.Text), "@@"); {
	case t.Text == "?":
	case t.Text[0] == '?':
		return r.unexpected(i)
	case isSetting:
		for _, scope := range []string{"session.", "local.", "global."} {
			setting = strings.TrimPrefix(setting, scope)
		}
		r.addCall(engine.Name{Object: "@@" + setting}, BySyntax)
	case r.stored:
		r.addCall(engine.Name{Object: UserVariable}, BySyntax)
	default:
		return r.fail(fault.New(fault.Refused, "user variables are not allowed").
			WithHint("Use a :name parameter, a CTE or a window function."))
	}
	return i + 1
}

// UserVariable is the name of the call that stands for any use of one.
const UserVariable = "@variable"

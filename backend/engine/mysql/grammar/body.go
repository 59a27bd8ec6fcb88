package grammar

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// routineHeader reads from a routine's parameters to its body. It returns where the body starts, and where the
// word after SQL SECURITY is, if anywhere.
func (r *reader) routineHeader(open int) (body, security int) {
	if !r.At(open).Is("(") {
		return r.unexpected(open), 0
	}
	end := r.Closer(open)
	if r.Find(open+1, end, "default") < end {
		return r.unreadable("a parameter has a default"), 0
	}
	for i := open + 1; i < end; i = r.Find(i, end, ",") + 1 {
		r.declare(r.SkipAny(i, "in", "out", "inout"))
	}
	i := end + 1
	if r.At(i).Is("returns") {
		i = r.dataType(i + 1)
	}
	for !r.At(i + 1).Is(":") {
		switch t := r.At(i); {
		case t.Is("deterministic"):
			i++
		case r.SeesAt(i, "not", "deterministic"), t.IsAny("language", "contains", "no") && r.At(i+1).Is("sql"),
			t.Is("comment") && r.At(i+1).Class == sqltext.String:
			i += 2
		case t.IsAny("reads", "modifies") && r.SeesAt(i+1, "sql", "data"):
			i += 3
		case r.SeesAt(i, "sql", "security") && security == 0:
			security, i = i+2, i+3
		case t.Is("language"):
			return r.unreadable("it is not written in SQL"), security
		default:
			return i, security
		}
	}
	return i, security
}

// dataType passes a type, with its length and character set.
func (r *reader) dataType(i int) int {
	if r.At(i).Class != sqltext.Word {
		return r.unexpected(i)
	}
	for i++; !r.At(i + 1).Is(":"); {
		switch t := r.At(i); {
		case t.Is("("):
			for _, inner := range r.Tokens[i+1 : r.Closer(i)] {
				if inner.Class != sqltext.Number && inner.Class != sqltext.String && !inner.Is(",") {
					return r.unexpected(i)
				}
			}
			i = r.Closer(i) + 1
		case t.IsAny("character", "char") && r.At(i+1).Is("set"):
			i += 3
		case t.IsAny("charset", "collate", "srid"):
			i += 2
		case t.IsAny("unsigned", "signed", "zerofill", "binary", "ascii", "unicode", "byte", "precision", "varying",
			"char", "character", "varchar", "varbinary"):
			i++
		default:
			return i
		}
	}
	return i
}

// triggerHeader returns where the body of a CREATE TRIGGER starts.
func (r *reader) triggerHeader() int {
	for i := range r.Tokens {
		if r.SeesAt(i, "for", "each", "row") {
			if r.At(i+3).IsAny("follows", "precedes") && !r.At(i+4).Is(":") {
				return i + 5
			}
			return i + 3
		}
	}
	return r.unexpected(0)
}

// body reads the one statement, simple or compound, that is all of a routine or trigger from i on.
func (r *reader) body(i int) {
	r.stored = true
	if i = r.step(i, 0); r.SkipAny(i, ";") < len(r.Tokens) {
		r.unexpected(i)
	}
}

// unreadableError says that code is valid, but that what it reaches cannot be known.
type unreadableError string

func (e unreadableError) Error() string { return string(e) }

func (r *reader) unreadable(why string) int { return r.fail(unreadableError(why)) }

// steps reads statements up to one of the words that go on with the construct around them.
func (r *reader) steps(i, depth int) int {
	for i < len(r.Tokens) && (!r.At(i).IsAny("end", "else", "elseif", "when", "until") || r.At(i+1).Is(":")) {
		i = r.expect(r.step(i, depth+1), ";")
	}
	return i
}

func (r *reader) expect(i int, texts ...string) int {
	if !r.SeesAt(i, texts...) {
		return r.unexpected(i)
	}
	return i + len(texts)
}

// step reads one statement, and stops before its semicolon.
func (r *reader) step(i, depth int) int {
	if depth > sqltext.ClientLimits.Depth {
		return r.fail(fault.New(fault.Refused, "the SQL is nested more than %d deep", sqltext.ClientLimits.Depth))
	}
	labelled := r.At(i).isName() && r.At(i+1).Is(":")
	if labelled {
		i += 2
	}
	outer := len(r.locals)
	switch t := r.At(i); {
	case t.Is("begin"):
		i = r.expect(r.steps(r.SkipAny(i+1, "not", "atomic"), depth), "end")
	case t.IsAny("if", "case"):
		i = r.branches(i, depth)
	case t.Is("loop"):
		i = r.expect(r.steps(i+1, depth), "end", "loop")
	case t.Is("while"):
		i = r.expect(r.steps(r.condition(i+1, "do")+1, depth), "end", "while")
	case t.Is("repeat"):
		i = r.expect(r.condition(r.expect(r.steps(i+1, depth), "until"), "end"), "end", "repeat")
	case t.Is("for") && r.At(i+2).Is("in"):
		r.declare(i + 1)
		i = r.expect(r.steps(r.condition(r.SkipAny(i+3, "reverse"), "do")+1, depth), "end", "for")
	case t.Is("declare") && r.SeesAt(i+2, "handler", "for"):
		return r.step(r.handlerConditions(i+4), depth+1)
	default:
		end := r.Find(i, len(r.Tokens), ";")
		r.simpleStep(i, end)
		return end
	}
	r.locals = r.locals[:outer]
	if labelled && r.At(i).isName() {
		i++
	}
	return i
}

// branches reads IF or CASE.
func (r *reader) branches(i, depth int) int {
	construct, branch := "if", "elseif"
	if r.At(i).Is("case") {
		construct, branch = "case", "when"
		if i++; !r.At(i).Is("when") {
			i = r.condition(i, "when")
		}
	}
	for more := true; more; more = r.At(i).Is(branch) {
		i = r.steps(r.condition(i+1, "then")+1, depth)
	}
	if r.At(i).Is("else") {
		i = r.steps(i+1, depth)
	}
	return r.expect(i, "end", construct)
}

// condition reads an expression, and returns the index of the word that ends it.
func (r *reader) condition(first int, until string) int {
	for i, cases := first, 0; i < len(r.Tokens); i = r.After(i) {
		switch t := r.At(i); {
		case t.Is(until) && cases == 0:
			r.expressions(first, i)
			return i
		case t.Is("case"):
			cases++
		case t.Is("end") && cases > 0:
			cases--
		case t.Class == sqltext.Number && strings.HasSuffix(t.Text, ".."): // the range of MariaDB's FOR
			r.replace(i, i+1, "1,")
		case r.SeesAt(i, ".", "."):
			r.replace(i, i+2, ",")
		}
	}
	return r.unexpected(first)
}

func (r *reader) handlerConditions(i int) int {
	for ; ; i++ {
		switch {
		case r.At(i).Is("sqlstate"):
			i = r.SkipAny(i+1, "value")
		case r.At(i).Is("not"):
			i++
		}
		if i++; !r.At(i).Is(",") {
			return i
		}
	}
}

func (r *reader) declare(i int) { r.locals = append(r.locals, strings.ToLower(r.At(i).Name())) }

func (r *reader) simpleStep(i, end int) {
	switch t := r.At(i); {
	case t.startsData():
		r.data(i, end)
	case t.IsAny("return", "do"):
		r.expressions(i+1, end)
	case t.Is("set"):
		r.assignments(i+1, end)
	case t.Is("declare") && r.At(i+2).Is("cursor"):
		r.data(r.Find(i, end, "for")+1, end)
	case t.Is("declare"):
		if value := r.Find(i, end, "default"); value < end {
			r.expressions(value+1, end)
		}
		for n, more := i+1, !r.At(i+2).Is("condition"); more; n, more = n+2, r.At(n+1).Is(",") {
			r.declare(n)
		}
	case t.Is("call"):
		name, next := r.name(i + 1)
		r.names.Calls = append(r.names.Calls, engine.CallRef{Kind: engine.ProcedureCall, Name: name, Arity: -1})
		r.stepArguments(next, end)
	case t.Is("open"):
		r.stepArguments(i+2, end)
	case t.IsAny("close", "fetch", "leave", "iterate", "signal", "resignal", "get"),
		t.IsAny("commit", "rollback", "savepoint", "release"), r.SeesAt(i, "start", "transaction"):
		r.walk(r.Find(i, end, "set", "into", "diagnostics")+1, end, cteScope{}, inExpression)
	case t.IsAny("prepare", "execute", "deallocate"):
		r.unreadable("it runs dynamic SQL")
	case isStatementWord(t), t.IsAny("show", "explain", "describe", "desc", "analyze"):
		r.unreadable("it runs statements other than queries and writes")
	default:
		r.unexpected(i)
	}
}

func (r *reader) stepArguments(open, end int) {
	switch {
	case open == end, r.SeesAt(open, "(", ")") && open+2 == end:
	case r.At(open).Is("(") && r.After(open) == end:
		r.expressions(open+1, end-1)
	default:
		r.unexpected(open)
	}
}

// assignments reads SET. A name that nothing declares is one of the session's settings.
func (r *reader) assignments(i, end int) {
	for i < end && r.err == nil {
		last, equals, next := r.assignment(i, end)
		target := r.At(i)
		name := strings.ToLower(target.Name())
		isLocal := target.isName() && slices.Contains(r.locals, name)
		switch {
		case equals >= next:
			r.unreadable("it changes the session's settings")
		case target.Class == sqltext.Variable && !strings.HasPrefix(target.Text, "@@"):
			r.variable(i)
		case isLocal && last == i, (isLocal || name == "new") && last == i+2 && r.At(i+1).Is("."):
		default:
			r.unreadable("it changes the session's settings")
		}
		r.expressions(equals+1, next)
		i = next + 1
	}
}

package trigger

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
)

// body is a trigger's code, taken apart for one event.
type body struct {
	text string
	// statements may run for the event, and dead ones cannot.
	statements, dead []sqltext.Tokens
	// conditions holds the tokens of every condition that may be evaluated.
	conditions sqltext.Tokens
	// guards has the condition of the branch that a statement is in, by the statement's offset.
	guards map[int]expression
}

// expression is some tokens, with the text that they are from.
type expression struct {
	text   string
	tokens sqltext.Tokens
}

// bodyReader follows the control flow that PL/pgSQL and SQL/PSM share. It does not validate: the engine's parser
// has accepted the code already.
type bodyReader struct {
	body
	event event
	rest  sqltext.Tokens
	guard expression // of the branch that is being read
	jumps bool       // the code has a label, so a RETURN may be jumped over
}

func readBody(syntax *sqltext.Syntax, trigger engine.Trigger, e event) (body, error) {
	condition, err := syntax.ScanStored(trigger.Condition)
	if err != nil {
		return body{}, err
	}
	r := &bodyReader{event: e, guard: expression{trigger.Condition, condition}}
	r.body = body{text: trigger.Body, conditions: slices.Clip(condition), guards: map[int]expression{}}
	if r.rest, err = syntax.ScanStored(trigger.Body); err != nil {
		return body{}, err
	}
	fires := e.evaluate(condition) != never
	for len(r.rest) > 0 {
		r.block(fires)
		r.skip(1) // an END without its BEGIN
	}
	return r.body, nil
}

func (r *bodyReader) skip(count int) { r.rest = r.rest[min(count, len(r.rest)):] }

func (r *bodyReader) accept(words ...string) bool {
	found := r.rest.At(0).IsAny(words...)
	if found {
		r.skip(1)
	}
	return found
}

// until returns the tokens before the first of the words, and stops at that word.
func (r *bodyReader) until(words ...string) sqltext.Tokens {
	taken := r.rest[:find(r.rest, words...)]
	r.skip(len(taken))
	return taken
}

// block reads statements up to the word that ends their block, and reports whether they are sure to return.
func (r *bodyReader) block(live bool) (returns bool) {
	for len(r.rest) > 0 && !r.rest[0].IsAny("end", "else", "elsif", "elseif", "when", "exception") {
		returns = r.statement(live && !returns) || returns
	}
	return returns && !r.jumps
}

func (r *bodyReader) statement(live bool) (returns bool) {
	switch first := r.rest[0]; {
	case r.accept(";", "declare"):
	case first.Is("#"): // a compiler option and its value
		r.skip(len("#ov"))
	case first.Is("<"): // <<label>>
		r.jumps = true
		r.skip(len("<<x>>"))
	case r.rest.At(1).Is(":") && !r.rest.At(2).Is("="): // label:
		r.jumps = true
		r.skip(2)
	case r.accept("if"):
		return r.branches(nil, live)
	case r.accept("case"):
		operand := r.until("when")
		r.skip(1)
		return r.branches(operand, live)
	case r.accept("begin"):
		r.block(live)
		for r.accept("exception", "when") {
			r.until("then")
			r.skip(1)
			r.block(live)
		}
		r.until(";")
	case first.IsAny("for", "foreach", "while", "loop", "repeat"):
		r.conditions = append(r.conditions, r.until("loop", "do", "repeat")...)
		r.skip(1)
		r.block(live)
		r.until(";")
	case live && !r.updatesNoRow():
		r.guards[first.Start] = r.guard
		r.statements = append(r.statements, r.until(";", "end"))
		return first.Is("return") && !r.jumps
	default:
		r.dead = append(r.dead, r.until(";", "end"))
	}
	return false
}

// updatesNoRow reports whether the next statement is an UPDATE whose WHERE cannot hold, which SQLite has for an IF.
func (r *bodyReader) updatesNoRow() bool {
	statement := r.rest[:find(r.rest, ";", "end")]
	return statement.At(0).Is("update") && r.event.evaluate(after(statement, "where")) == never
}

// branches reads an IF or a CASE from its first condition to its end. A simple CASE has an operand.
func (r *bodyReader) branches(operand sqltext.Tokens, live bool) (returns bool) {
	decided, allReturn, outer := false, true, r.guard
	for more := true; more; more = r.accept("elsif", "elseif", "when") {
		condition := r.until("then")
		r.skip(1)
		if len(operand) > 0 {
			condition = slices.Concat(operand, sqltext.Tokens{{Class: sqltext.Word, Text: "in"}}, condition)
		}
		r.guard = expression{r.text, condition}
		holds := r.event.evaluate(condition)
		taken := !decided && holds != never
		if live && !decided {
			r.conditions = append(r.conditions, condition...)
		}
		allReturn = (r.block(live && taken) || !taken) && allReturn
		decided = decided || holds == always
	}
	r.guard = expression{}
	if r.accept("else") {
		allReturn = (r.block(live && !decided) || decided) && allReturn
		decided = true
	}
	r.guard = outer
	r.until(";")
	return decided && allReturn
}

// find returns the position of the first of the words outside brackets and CASE expressions, or else the length.
func find(tokens sqltext.Tokens, words ...string) int {
	depth := 0
	for i, token := range tokens {
		switch previous := tokens.At(i - 1); {
		case previous.Is(".") && token.Class == sqltext.Word: // a column, whatever its name
		case depth == 0 && token.IsAny(words...):
			return i
		case token.IsAny("(", "[") || token.Is("case") && !previous.Is("end"):
			depth++
		case token.IsAny(")", "]", "end") && depth > 0:
			depth--
		}
	}
	return len(tokens)
}

// split cuts the tokens at each separator outside brackets.
func split(tokens sqltext.Tokens, separator string) (parts []sqltext.Tokens) {
	for {
		at := find(tokens, separator)
		parts = append(parts, tokens[:at])
		if at == len(tokens) {
			return parts
		}
		tokens = tokens[at+1:]
	}
}

// after returns what follows the first of the words outside brackets.
func after(tokens sqltext.Tokens, words ...string) sqltext.Tokens {
	return tokens[min(find(tokens, words...)+1, len(tokens)):]
}

// inside returns what is between the parenthesis that the tokens start with and its partner.
func inside(tokens sqltext.Tokens) sqltext.Tokens {
	rest := tokens[min(1, len(tokens)):]
	return rest[:find(rest, ")")]
}

func has(tokens sqltext.Tokens, words ...string) bool {
	return slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return token.IsAny(words...) })
}

// names reports whether the token is one of these names, quoted or not, in any case.
func names(token sqltext.Token, candidates ...string) bool {
	isName := token.Class == sqltext.Word || token.Class == sqltext.Quoted
	return isName && among(candidates, token.Name())
}

func mentions(tokens sqltext.Tokens, candidates ...string) bool {
	return slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return names(token, candidates...) })
}

func among(list []string, name string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(other, name) })
}

// field returns the column of "row.column" at a position, where row is one of these. Otherwise it is empty.
func field(tokens sqltext.Tokens, at int, rows ...string) string {
	if names(tokens.At(at), rows...) && tokens.At(at+1).Is(".") {
		return tokens.At(at + 2).Name()
	}
	return ""
}

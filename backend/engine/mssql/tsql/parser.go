package tsql

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// maxDepth bounds recursion, whatever the caller has checked.
const maxDepth = 3000

type cursor = sqltext.Cursor[token]

type parser struct {
	cursor
	sql   string
	depth int
	names engine.Names

	// stored is set inside a definition, where variables, temporary tables and locks are at home.
	stored    bool
	inTrigger bool
	begun     bool // the body has begun a transaction of its own

	ctes        map[string][]*source // by name in lower case
	withReach   reach                // of the statement's whole WITH clause
	columnReads int                  // how many names have been read as columns
	functions   int                  // how many table functions have been called
}

// stop carries an error up to read.
type stop struct{ err error }

// read runs a rule of the grammar over a text.
func read(sql string, rule func(*parser)) (names engine.Names, err error) {
	tokens, err := lex(sql)
	if err != nil {
		return names, err
	}
	defer func() {
		switch stopped := recover().(type) {
		case nil:
		case stop:
			err = stopped.err
		default:
			panic(stopped)
		}
	}()
	p := &parser{sql: sql, cursor: tokens}
	rule(p)
	return p.names, nil
}

// token returns the current token.
func (p *parser) token() *token { return p.Peek(0) }

// since is the span from a token to the last one read.
func (p *parser) since(first *token) sqltext.Span {
	return sqltext.Span{Start: first.Start, End: p.Peek(-1).End}
}

func (p *parser) acceptClass(c class) bool {
	found := p.token().class == c
	if found {
		p.Index++
	}
	return found
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.Accept(key) {
			p.expected(key)
		}
	}
}

func (p *parser) expectAny(keys ...string) {
	if !p.AcceptAny(keys...) {
		p.expected(strings.Join(keys, " or "))
	}
}

func (p *parser) expectClass(c class, what string) {
	if !p.acceptClass(c) {
		p.expected(what)
	}
}

func (p *parser) expected(what string) {
	err := sqltext.SyntaxError(p.sql, p.token().Start, "expected "+what)
	if p.Sees("LIMIT") || p.Peek(-1).Is("LIMIT") {
		err = err.WithHint("SQL Server has no LIMIT. " +
			"Write SELECT TOP (n), or ORDER BY ... OFFSET 0 ROWS FETCH NEXT n ROWS ONLY.")
	}
	panic(stop{err})
}

// refuse stops at what is valid, but never allowed. The message quotes no name or value from the text.
func (p *parser) refuse(err *fault.Error) { panic(stop{err}) }

// descend counts a level of recursion, until the function that it returns is called.
func (p *parser) descend() func() {
	p.depth++
	if p.depth > maxDepth {
		p.refuse(fault.New(fault.Refused, "the SQL is nested more than %d deep", maxDepth))
	}
	return func() { p.depth-- }
}

// list reads items with commas between them.
func (p *parser) list(item func()) {
	for item(); p.Accept(","); {
		item()
	}
}

// group reads a list in parentheses.
func (p *parser) group(item func()) {
	p.expect("(")
	p.list(item)
	p.expect(")")
}

func (p *parser) name() string {
	if !p.token().isName() {
		p.expected("a name")
	}
	t := p.Next()
	written := t.In(p.sql)
	if t.class == word {
		return written
	}
	quote := written[len(written)-1:]
	return strings.ReplaceAll(written[1:len(written)-1], quote+quote, quote)
}

func (p *parser) nameList() (names []string) {
	p.group(func() { names = append(names, p.name()) })
	return names
}

// dottedName reads a name of several parts. One that is left out, as in db..t, is empty.
func (p *parser) dottedName() []string {
	parts := []string{p.nonEmptyName()}
	for p.Sees(".") && (p.Peek(1).isName() || p.Peek(1).Is(".")) {
		p.Next()
		if p.Sees(".") {
			parts = append(parts, "")
		} else {
			parts = append(parts, p.nonEmptyName())
		}
	}
	if parts[len(parts)-1] == "" {
		p.expected("a name")
	}
	return parts
}

func (p *parser) nonEmptyName() string {
	if t := p.token(); t.class == quoted && t.End-t.Start == 2 {
		p.expected("a name")
	}
	return p.name()
}

// objectName turns parts into the name of something in this database.
func (p *parser) objectName(parts []string) engine.Name {
	switch len(parts) {
	case 1:
		return engine.Name{Object: parts[0]}
	case 2:
		return engine.Name{Schema: parts[0], Object: parts[1]}
	case 3:
		p.assume(Assumption{Claim: ThisDatabase, Name: parts[0]})
		return engine.Name{Database: parts[0], Schema: parts[1], Object: parts[2]}
	}
	p.refuse(fault.New(fault.Refused, "a name on another server is never allowed").
		WithHint("Ask the operator to add that server as a connection."))
	return engine.Name{}
}

func (p *parser) call(kind engine.CallKind, name engine.Name, detail any) {
	p.names.Calls = append(p.names.Calls, engine.CallRef{Kind: kind, Name: name, Arity: -1, Detail: detail})
}

func (p *parser) builtin(name string) { p.call(engine.FunctionCall, engine.Name{Object: name}, Scalar) }

func (p *parser) assume(assumption Assumption) {
	p.call(engine.OperatorCall, engine.Name{Object: assumption.Name}, assumption)
}

// finish accepts semicolons, and then only the end of the text.
func (p *parser) finish() {
	ended := false
	for p.Accept(";") {
		ended = true
	}
	switch t := p.token(); {
	case t.class == endOfText:
	case ended || t.query || t.class == keyword && statementStarts()[t.key] && !t.IsAny("WITH", "FETCH"):
		p.refuse(fault.New(fault.Refused, "only one statement is allowed").
			WithHint("Send each statement in a call of its own."))
	default:
		p.expected("the end of the statement")
	}
}

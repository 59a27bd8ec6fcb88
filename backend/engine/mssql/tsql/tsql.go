// Package tsql reads T-SQL strictly, and reports what a text names. Every token is consumed by a rule of the
// grammar, and what no rule knows is an error. It never backs up, so its time is linear.
package tsql

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// Form is the Detail of a function's CallRef. It says where the server looks for the name.
type Form uint8

// The forms.
const (
	Scalar Form = iota + 1 // a bare name in an expression, which only a built-in can have
	Rowset                 // a bare name in FROM: a built-in, or else a user's function
	Stored                 // a user's or the system's routine
	Method                 // a.b(), where b is a built-in method: of column a, unless schema a has that function
	// SystemTime is no call. FOR SYSTEM_TIME follows the name, or with no name, a CTE.
	SystemTime
)

// Assumption is the Detail of a CallRef that is no call. The names found are right only if the claim holds,
// which the database alone can tell.
type Assumption struct {
	Claim       Claim
	Name, Other string
}

// Claim is what an Assumption says.
type Claim uint8

// The claims.
const (
	ThisDatabase   Claim = iota + 1 // Name is the connection's database
	SameName                        // the collation takes Name and Other as one
	DifferentNames                  // it tells them apart
	NoFunction                      // Name, of three quoted parts, is alias.column.method and no function
)

// NextValue is the name under which NEXT VALUE FOR is reported as a call.
const NextValue = "NEXT VALUE FOR"

// Parse reads one statement from a client, as engine.Dialect describes. A parameter is ? or a variable.
func Parse(sql string) (*engine.Statement, error) {
	var kind engine.StatementKind
	names, err := read(sql, func(p *parser) { kind = p.clientStatement() })
	if err != nil {
		return nil, err
	}
	return &engine.Statement{Kind: kind, Names: names}, nil
}

func (p *parser) clientStatement() engine.StatementKind {
	p.Index = p.SkipAny(0, ";") // as in ;WITH
	switch t := p.token(); {
	case t.IsAny("SELECT", "(", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE"):
		kind := p.dataStatement()
		p.finish()
		return kind
	case t.Is("EXPLAIN"):
		p.refuse(fault.New(fault.Refused, "SQL Server has no EXPLAIN statement").
			WithHint("Send the query alone, with explain set to true."))
	case t.IsAny("SHOW", "DESCRIBE", "DESC", "PRAGMA") || p.asksForHelp():
		return engine.ShowStatement
	case t.class == word && !statementStarts()[t.key] && p.mentions("FROM"):
		p.expected("SELECT")
	case !t.isName() && !statementStarts()[t.key] && t.class != variable && !t.IsAny("{", "."):
		p.expected("a statement")
	}
	return engine.OtherStatement // a bare name too, which executes a procedure
}

func (p *parser) mentions(key string) bool {
	return slices.ContainsFunc(p.Tokens, func(t token) bool { return t.Is(key) })
}

func (p *parser) asksForHelp() bool {
	p.AcceptAny("EXEC", "EXECUTE")
	p.Accept("SYS", ".")
	t := p.token()
	p.Index = 0
	return strings.HasPrefix(t.key, "SP_HELP") ||
		t.IsAny("SP_TABLES", "SP_COLUMNS", "SP_DATABASES", "SP_PKEYS", "SP_FKEYS", "SP_STORED_PROCEDURES")
}

// dataStatement reads a query or a write, with its WITH and OPTION clauses.
func (p *parser) dataStatement() engine.StatementKind {
	kind := engine.WriteStatement
	p.with()
	if p.token().IsAny("SELECT", "(") {
		kind = engine.ReadStatement
		p.query()
	} else {
		p.write()
	}
	p.options()
	p.ctes, p.withReach = nil, reach{}
	return kind
}

// Expression reads a text that must be one expression.
func Expression(sql string) (engine.Names, error) {
	return read(sql, func(p *parser) {
		p.expression()
		p.expectClass(endOfText, "the end of the expression")
	})
}

// Type checks that a text is one data type and nothing more.
func Type(sql string) error {
	_, err := read(sql, func(p *parser) {
		p.dataType()
		p.collation()
		p.expectClass(endOfText, "the end of the type")
	})
	return err
}

// SplitName returns the parts of a name such as [db].[schema].[table].
func SplitName(sql string) (parts []string, err error) {
	_, err = read(sql, func(p *parser) {
		parts = p.dottedName()
		p.expectClass(endOfText, "the end of the name")
	})
	return parts, err
}

// Quote puts one identifier in brackets.
func Quote(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

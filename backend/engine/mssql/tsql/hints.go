package tsql

import (
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

func (p *parser) refuseLock() {
	p.refuse(fault.New(fault.Refused, "a read cannot take locks").WithHint("Remove the locking hint or clause."))
}

func isHint(t *token) bool { return plainHints()[t.key] || lockingHints()[t.key] }

// seesOldHints reports whether hints without WITH come next, as in t (NOLOCK).
func (p *parser) seesOldHints() bool {
	return p.Sees("(") && isHint(p.Peek(1)) && (p.Peek(2).IsAny(")", ",") || p.Peek(1).Is("INDEX"))
}

// tableHints reads a table's hints, if it has any.
func (p *parser) tableHints() []sqltext.Span {
	first := p.token()
	switch {
	case p.Accept("HOLDLOCK"):
		if !p.stored {
			p.refuseLock()
		}
	case p.Sees("WITH", "("), p.seesOldHints():
		p.Accept("WITH")
		p.expect("(")
		p.hintList()
	default:
		return nil
	}
	return []sqltext.Span{p.since(first)}
}

// hintList reads hints, between which commas are optional, and the closing parenthesis.
func (p *parser) hintList() {
	for p.tableHint(); !p.Accept(")"); p.tableHint() {
		p.Accept(",")
	}
}

func (p *parser) tableHint() {
	hint := p.token()
	if !isHint(hint) {
		p.expected("a table hint")
	}
	if lockingHints()[hint.key] && !p.stored {
		p.refuseLock()
	}
	p.Next()
	index := func() {
		if !p.acceptClass(number) {
			p.name()
		}
	}
	switch hint.key {
	case "INDEX":
		if p.Accept("=") && !p.Sees("(") {
			index()
		} else {
			p.group(index)
		}
	case "FORCESEEK":
		if p.Accept("(") {
			index()
			p.nameList()
			p.expect(")")
		}
	case "SPATIAL_WINDOW_MAX_CELLS":
		p.expect("=")
		p.expectClass(number, "a number")
	}
}

// options reads an OPTION clause, if there is one.
func (p *parser) options() {
	if p.Accept("OPTION") {
		p.group(p.queryHint)
	}
}

func (p *parser) queryHint() {
	switch {
	case p.Sees("USE", "PLAN"), p.Sees("QUERYTRACEON"):
		p.refuse(fault.New(fault.Refused, "USE PLAN and QUERYTRACEON are never allowed"))
	case p.AcceptAny("FAST", "MAXDOP", "MAXRECURSION"):
		p.expectClass(number, "a number")
	case p.AcceptAny("MAX_GRANT_PERCENT", "MIN_GRANT_PERCENT", "LABEL"):
		p.expect("=")
		p.constant()
	case p.Accept("USE", "HINT"):
		p.group(p.constant)
	case p.Accept("OPTIMIZE", "FOR", "UNKNOWN"):
	case p.Accept("OPTIMIZE", "FOR"):
		p.group(func() {
			p.expectClass(variable, "a parameter")
			if !p.Accept("UNKNOWN") {
				p.expect("=")
				p.constant()
			}
		})
	case p.Accept("TABLE", "HINT", "("):
		p.dottedName()
		if !p.Accept(")") {
			p.expect(",")
			p.hintList()
		}
	case queryHints()[p.token().key]:
		for queryHints()[p.token().key] {
			p.Next()
		}
	default:
		p.expected("a query hint")
	}
}

func (p *parser) constant() {
	p.AcceptAny("-", "+")
	if !p.acceptClass(number) && !p.acceptClass(text) && !p.Accept("NULL") {
		p.expected("a constant")
	}
}

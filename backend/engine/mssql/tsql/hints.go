package tsql

import (
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

func (p *parser) refuseLock() {
	p.refuse(fault.New(fault.Refused, "a read cannot take locks").WithHint("Remove the locking hint or clause."))
}

func isHint(t token) bool { return plainHints()[t.key] || lockingHints()[t.key] }

// seesOldHints reports whether hints without WITH come next, as in t (NOLOCK).
func (p *parser) seesOldHints() bool {
	return p.sees("(") && isHint(p.peek(1)) && (p.peek(2).is(")", ",") || p.peek(1).is("INDEX"))
}

// tableHints reads a table's hints, if it has any.
func (p *parser) tableHints() []sqltext.Span {
	first := p.token()
	switch {
	case p.accept("HOLDLOCK"):
		if !p.stored {
			p.refuseLock()
		}
	case p.sees("WITH", "("), p.seesOldHints():
		p.accept("WITH")
		p.expect("(")
		p.hintList()
	default:
		return nil
	}
	return []sqltext.Span{p.since(first)}
}

// hintList reads hints, between which commas are optional, and the closing parenthesis.
func (p *parser) hintList() {
	for p.tableHint(); !p.accept(")"); p.tableHint() {
		p.accept(",")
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
	p.next()
	index := func() {
		if !p.acceptClass(number) {
			p.name()
		}
	}
	switch hint.key {
	case "INDEX":
		if p.accept("=") && !p.sees("(") {
			index()
		} else {
			p.group(index)
		}
	case "FORCESEEK":
		if p.accept("(") {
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
	if p.accept("OPTION") {
		p.group(p.queryHint)
	}
}

func (p *parser) queryHint() {
	switch {
	case p.sees("USE", "PLAN"), p.sees("QUERYTRACEON"):
		p.refuse(fault.New(fault.Refused, "USE PLAN and QUERYTRACEON are never allowed"))
	case p.acceptOne("FAST", "MAXDOP", "MAXRECURSION"):
		p.expectClass(number, "a number")
	case p.acceptOne("MAX_GRANT_PERCENT", "MIN_GRANT_PERCENT", "LABEL"):
		p.expect("=")
		p.constant()
	case p.accept("USE", "HINT"):
		p.group(p.constant)
	case p.accept("OPTIMIZE", "FOR", "UNKNOWN"):
	case p.accept("OPTIMIZE", "FOR"):
		p.group(func() {
			p.expectClass(variable, "a parameter")
			if !p.accept("UNKNOWN") {
				p.expect("=")
				p.constant()
			}
		})
	case p.accept("TABLE", "HINT", "("):
		if p.dottedName(); !p.accept(")") {
			p.expect(",")
			p.hintList()
		}
	case queryHints()[p.token().key]:
		for queryHints()[p.token().key] {
			p.next()
		}
	default:
		p.expected("a query hint")
	}
}

func (p *parser) constant() {
	p.acceptOne("-", "+")
	if !p.acceptClass(number) && !p.acceptClass(text) && !p.accept("NULL") {
		p.expected("a constant")
	}
}

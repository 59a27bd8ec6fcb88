package tsql

import (
	"strings"

	"drawbridge/backend/fault"
)

// with reads a WITH clause, if there is one. A CTE is seen by those after it, and by its own recursive members.
func (p *parser) with() {
	if !p.Accept("WITH") {
		return
	}
	start := p.mark()
	p.ctes = map[string][]*source{}
	p.list(func() {
		if p.Sees("XMLNAMESPACES", "(") {
			p.Next()
			p.group(p.namespace)
			return
		}
		if p.Sees("RECURSIVE") && p.Peek(1).isName() {
			p.expected("a name: a recursive CTE needs no keyword")
		}
		cte := &source{exposed: p.name()}
		if p.Sees("(") {
			p.nameList()
		}
		p.expect("AS", "(")
		p.queryTerm()
		folded := strings.ToLower(cte.exposed)
		p.ctes[folded] = append(p.ctes[folded], cte)
		p.queryRest()
		p.expect(")")
		cte.reach = p.reachSince(start)
	})
	p.withReach = p.reachSince(start)
}

func (p *parser) namespace() {
	isDefault := p.Accept("DEFAULT")
	p.expectClass(text, "a namespace")
	if !isDefault {
		p.expect("AS")
		p.name()
	}
}

func (p *parser) query() {
	p.queryTerm()
	p.queryRest()
}

func (p *parser) subquery() {
	defer p.descend()()
	p.expect("(")
	p.query()
	p.expect(")")
}

// queryRest reads what follows a query's first term. In a subquery, each term may have its own ORDER BY.
func (p *parser) queryRest() {
	for p.termEnd(); p.AcceptAny("UNION", "EXCEPT", "INTERSECT"); p.termEnd() {
		p.Accept("ALL")
		p.queryTerm()
	}
}

func (p *parser) termEnd() {
	if p.orderBy() {
		p.paging()
	}
	switch {
	case p.Accept("FOR", "XML"), p.Accept("FOR", "JSON"):
		p.list(p.formatOption)
	case p.Accept("FOR", "READ", "ONLY"):
	case p.Sees("FOR", "BROWSE"):
		p.refuse(fault.New(fault.Refused, "FOR BROWSE adds columns that the query does not name, and is never allowed"))
	case p.Sees("FOR", "UPDATE") && !p.stored:
		p.refuseLock()
	}
}

func (p *parser) paging() {
	offset := p.Accept("OFFSET")
	if offset {
		p.expression()
		p.expectAny("ROW", "ROWS")
	}
	// In a body, FETCH NEXT FROM starts a statement.
	if p.Accept("FETCH", "APPROXIMATE") || p.Accept("FETCH", "APPROX") ||
		offset && !p.Peek(2).Is("FROM") && p.Accept("FETCH") {
		p.expectAny("FIRST", "NEXT")
		p.expression()
		p.expectAny("ROW", "ROWS")
		p.expect("ONLY")
	}
}

func (p *parser) formatOption() {
	switch {
	case p.AcceptAny("RAW", "PATH", "ROOT", "XMLSCHEMA"):
		if p.Sees("(") && !p.token().query {
			p.group(func() { p.expectClass(text, "a string") })
		}
	case p.Accept("ELEMENTS"):
		p.AcceptAny("XSINIL", "ABSENT")
	case p.Accept("BINARY", "BASE64"):
	case !p.AcceptAny("AUTO", "EXPLICIT", "TYPE", "XMLDATA", "INCLUDE_NULL_VALUES", "WITHOUT_ARRAY_WRAPPER"):
		p.expected("an option of FOR XML or FOR JSON")
	}
}

func (p *parser) queryTerm() {
	if p.Sees("(") {
		p.subquery()
		return
	}
	p.expect("SELECT")
	p.AcceptAny("ALL", "DISTINCT")
	p.top()
	p.list(p.selectItem)
	if p.Accept("INTO") {
		if !p.stored || !p.temporary(p.dottedName()) {
			p.refuse(fault.New(fault.Refused, "SELECT INTO creates a table, and is never allowed").
				WithHint("Use create-table, then insert-rows with a query."))
		}
	}
	if p.Accept("FROM") {
		p.from()
	}
	if p.Accept("WHERE") {
		p.expression()
	}
	if p.Accept("GROUP", "BY") {
		p.Accept("ALL")
		p.list(p.grouping)
		_ = p.Accept("WITH", "ROLLUP") || p.Accept("WITH", "CUBE")
	}
	if p.Accept("HAVING") {
		p.expression()
	}
	if p.seesWindowClause() {
		p.Next()
		p.list(func() {
			p.name()
			p.expect("AS")
			p.window()
		})
	}
}

func (p *parser) seesWindowClause() bool {
	return p.Sees("WINDOW") && p.Peek(1).isName() && p.Peek(2).Is("AS")
}

func (p *parser) top() {
	if !p.Accept("TOP") {
		return
	}
	if p.Sees("(") {
		p.parenthesised()
	} else if !p.acceptClass(number) {
		p.expected("a number, or an expression in parentheses")
	}
	p.Accept("PERCENT")
	_ = p.Accept("WITH", "TIES") || p.Accept("WITH", "APPROXIMATE") || p.Accept("WITH", "APPROX")
}

func (p *parser) selectItem() {
	if p.star() {
		return
	}
	if p.token().class == variable {
		p.Next()
		if p.assigns() {
			p.assignment()
			p.expression()
			return
		}
		p.Index--
	}
	p.expression() // alias = value reads as a comparison
	if explicit := p.Accept("AS"); !p.acceptClass(text) && (explicit || p.seesAlias()) {
		p.name()
	}
}

func (p *parser) assignment() {
	if !p.stored {
		p.refuse(fault.New(fault.Refused, "assigning to a variable is never allowed"))
	}
}

// assigns accepts = or one of its compounds.
func (p *parser) assigns() bool {
	if p.token().IsAny("+", "-", "*", "/", "%", "&", "|", "^") && p.Peek(1).Is("=") {
		p.Next()
	}
	return p.Accept("=")
}

// star accepts * and t.*.
func (p *parser) star() bool {
	ahead := 0
	for p.Peek(ahead).isName() && p.Peek(ahead+1).Is(".") {
		ahead += 2
	}
	if !p.Peek(ahead).Is("*") {
		return false
	}
	p.Index += ahead + 1
	p.columnReads++
	return true
}

// seesAlias reports whether an alias without AS comes next, and not a label or a clause.
func (p *parser) seesAlias() bool {
	return p.token().isName() && !p.Peek(1).Is(":") && !p.seesWindowClause()
}

func (p *parser) grouping() {
	defer p.descend()()
	switch {
	case p.Accept("(", ")"):
	case p.Accept("GROUPING", "SETS"), p.Peek(1).Is("(") && p.AcceptAny("ROLLUP", "CUBE"), p.seesTuple():
		p.group(p.grouping)
	default:
		p.expression()
	}
}

// seesTuple reports whether parentheses come next that hold a whole element of GROUP BY.
func (p *parser) seesTuple() bool {
	closer := p.Closer(p.Index)
	return closer > 0 && !p.token().query && p.Find(p.Index+1, closer, ",", "ROLLUP", "CUBE") < closer
}

func (p *parser) orderBy() bool {
	if !p.Accept("ORDER", "BY") {
		return false
	}
	p.list(func() {
		p.expression()
		p.AcceptAny("ASC", "DESC")
	})
	return true
}

func (p *parser) window() {
	p.expect("(")
	if p.token().isName() && !p.token().IsAny("PARTITION", "ROWS", "RANGE") {
		p.name()
	}
	if p.Accept("PARTITION", "BY") {
		p.list(p.expression)
	}
	p.orderBy()
	if p.AcceptAny("ROWS", "RANGE") {
		if p.Accept("BETWEEN") {
			p.frameBound()
			p.expect("AND")
		}
		p.frameBound()
	}
	p.expect(")")
}

func (p *parser) frameBound() {
	if p.Accept("CURRENT", "ROW") {
		return
	}
	if !p.Accept("UNBOUNDED") {
		p.expectClass(number, "a number")
	}
	p.expectAny("PRECEDING", "FOLLOWING")
}

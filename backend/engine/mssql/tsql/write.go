package tsql

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// target is what a write names, which may turn out to be an alias from its FROM clause.
type target struct {
	parts []string // nil for a table variable
	span  sqltext.Span
	alias string
}

// change is what a write does to its target.
type change struct {
	actions policy.Action
	set     []string
}

func (p *parser) write() {
	defer p.descend()()
	reads := p.columnReads
	var (
		to      target
		does    change
		sources []source
	)
	switch {
	case p.Accept("INSERT"):
		p.insert()
		return
	case p.Accept("UPDATE"):
		p.top()
		to = p.target()
		p.expect("SET")
		does = change{policy.Update, p.setList()}
		sources = p.writeRest()
	case p.Accept("DELETE"):
		p.top()
		p.Accept("FROM")
		to, does = p.target(), change{actions: policy.Delete}
		sources = p.writeRest()
	case p.Accept("MERGE"):
		to, does = p.merge()
	default:
		p.expected("SELECT, INSERT, UPDATE, DELETE or MERGE")
	}
	if p.columnReads > reads {
		does.actions |= policy.Select
	}
	p.bind(to, does, sources)
}

func (p *parser) target() (to target) {
	switch first := p.token(); {
	case first.class == variable:
		p.tableVariable()
	case first.IsAny("OPENQUERY", "OPENROWSET", "OPENDATASOURCE", "OPENXML"):
		p.refuseOutside()
	default:
		to.parts = p.dottedName()
		to.span = p.since(first)
	}
	if p.Sees("WITH", "(") {
		p.tableHints()
	}
	return to
}

func (p *parser) writeRest() (sources []source) {
	p.output()
	if p.Accept("FROM") {
		sources = p.from()
	}
	if p.stored && p.Accept("WHERE", "CURRENT", "OF") {
		p.cursorName()
	} else if p.Accept("WHERE") {
		p.expression()
	}
	return sources
}

// bind records a write against the item of FROM that the target names, or else against the table of that name.
func (p *parser) bind(to target, does change, sources []source) {
	if to.parts == nil {
		return
	}
	if len(to.parts) == 1 {
		p.applyToSameNamedCTEs(to.parts[0], does)
		if item := p.exposedAs(to.parts[0], sources); item != nil {
			p.apply(item.reach, does)
			if item.reach.nested {
				p.apply(p.withReach, does)
			}
			return
		}
	}
	// The server may also take the name for an aliased mention of the same table.
	for _, item := range sources {
		if len(to.parts) == 1 && strings.EqualFold(item.table, to.parts[0]) {
			p.apply(item.reach, does)
		}
	}
	p.apply(p.relation(to.parts, engine.RelationRef{Span: to.span, Alias: to.alias}), does)
}

// applyToSameNamedCTEs marks what is behind each CTE that the server may take a write's target for.
func (p *parser) applyToSameNamedCTEs(name string, does change) {
	for folded, ctes := range p.ctes {
		if folded == strings.ToLower(name) || mayFold(name) || mayFold(folded) {
			for _, cte := range ctes {
				p.apply(cte.reach, does)
			}
		}
	}
}

func (p *parser) exposedAs(name string, sources []source) *source {
	for i := range sources {
		if sources[i].exposed == name {
			return &sources[i]
		}
	}
	for i, item := range sources {
		switch {
		case strings.EqualFold(item.exposed, name):
			p.assume(Assumption{Claim: SameName, Name: name, Other: item.exposed})
			return &sources[i]
		case mayFold(name) || mayFold(item.exposed):
			p.assume(Assumption{Claim: DifferentNames, Name: name, Other: item.exposed})
		}
	}
	return nil
}

// mayFold reports whether a collation could take the name for one that differs in more than case.
func mayFold(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

// apply marks every relation that a write may reach. Through a CTE or derived table, that is all that it reads.
func (p *parser) apply(reached reach, does change) {
	if reached.functions > 0 {
		p.refuse(fault.New(fault.Refused, "a write through a table function cannot be followed"))
	}
	for i := reached.first; i < reached.end; i++ {
		ref := &p.names.Relations[i]
		ref.Actions |= does.actions
		ref.Place = engine.Fixed
		// A CTE or derived table can rename columns.
		if p.ctes == nil && !reached.nested {
			ref.Set = does.set
		}
	}
}

func (p *parser) setList() (columns []string) {
	p.list(func() {
		if p.acceptClass(variable) {
			p.assignment()
			if !p.assigns() {
				p.expected("=")
			}
			// SET @old = column = value also sets the column.
			start := p.Index
			if !p.token().isName() {
				p.expression()
				return
			}
			p.dottedName()
			chained := p.assigns()
			p.Index = start
			if !chained {
				p.expression()
				return
			}
		}
		parts := p.dottedName()
		if last := len(parts) - 1; last > 0 && p.Sees("(") {
			if !methods()[upper(parts[last])] {
				p.refuseUserType()
			}
			p.columnReads++
			p.arguments()
			columns = append(columns, parts[last-1])
			return
		}
		if !p.Sees("=") {
			p.columnReads++
		}
		if !p.assigns() {
			p.expected("=")
		}
		p.valueOrDefault()
		columns = append(columns, parts[len(parts)-1])
	})
	return columns
}

func (p *parser) insert() {
	p.top()
	p.Accept("INTO")
	to, does := p.target(), change{actions: policy.Insert}
	p.insertColumns()
	if p.output() {
		does.actions |= policy.Select
	}
	p.bind(to, does, nil)
	switch {
	case p.Accept("DEFAULT", "VALUES"):
	case p.Accept("VALUES"):
		p.rows()
	case p.stored && p.AcceptAny("EXEC", "EXECUTE"):
		p.execute()
	default:
		p.query()
	}
}

func (p *parser) insertColumns() {
	if p.Sees("(") && !p.token().query {
		p.group(func() {
			if p.token().class == pseudo {
				p.pseudoColumn()
			} else {
				p.dottedName()
			}
		})
	}
}

// output reads the OUTPUT clauses, two at most, and reports whether there was one.
func (p *parser) output() (found bool) {
	for clauses := 0; clauses < 2 && p.Accept("OUTPUT"); clauses++ {
		found = true
		p.list(p.selectItem)
		if p.Accept("INTO") {
			p.bind(p.target(), change{actions: policy.Insert}, nil)
			p.insertColumns()
		}
	}
	return found
}

func (p *parser) merge() (to target, does change) {
	p.top()
	p.Accept("INTO")
	to = p.target()
	if !p.Sees("USING") {
		to.alias = p.tableAlias()
	}
	p.expect("USING")
	p.joined(new([]source))
	p.expect("ON")
	p.expression()
	for more := true; more; more = p.Sees("WHEN") {
		p.expect("WHEN")
		p.Accept("NOT")
		p.expect("MATCHED")
		if p.Accept("BY") {
			p.expectAny("TARGET", "SOURCE")
		}
		if p.Accept("AND") {
			p.expression()
		}
		p.expect("THEN")
		switch {
		case p.Accept("DELETE"):
			does.actions |= policy.Delete
		case p.Accept("UPDATE", "SET"):
			does.actions |= policy.Update
			does.set = append(does.set, p.setList()...)
		default:
			p.expect("INSERT")
			does.actions |= policy.Insert
			p.insertColumns()
			if !p.Accept("DEFAULT", "VALUES") {
				p.expect("VALUES")
				p.group(p.valueOrDefault)
			}
		}
	}
	p.output()
	return to, does
}

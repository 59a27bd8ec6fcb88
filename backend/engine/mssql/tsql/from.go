package tsql

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// source is an item of FROM, or a CTE.
type source struct {
	exposed string // the name by which the statement knows it
	table   string // its own name, if it is a table or view
	reach   reach
}

// reach is what a write through a source may change: a range of the parser's relations.
type reach struct {
	first, end int
	functions  int  // table functions, through which a write cannot be followed
	nested     bool // inside a derived table, which may also read the statement's CTEs
}

func (p *parser) mark() reach { return reach{first: len(p.names.Relations), functions: p.functions} }

func (p *parser) reachSince(start reach) reach {
	return reach{first: start.first, end: len(p.names.Relations), functions: p.functions - start.functions}
}

func (p *parser) from() (sources []source) {
	p.list(func() { p.joined(&sources) })
	return sources
}

func (p *parser) joined(sources *[]source) {
	defer p.descend()()
	p.tablePrimary(sources)
	for {
		switch {
		case p.Accept("CROSS", "JOIN"), p.Accept("CROSS", "APPLY"), p.Accept("OUTER", "APPLY"):
			p.tablePrimary(sources)
		case p.token().IsAny("JOIN", "INNER", "LEFT", "RIGHT", "FULL"):
			if p.Accept("INNER") || p.AcceptAny("LEFT", "RIGHT", "FULL") {
				p.Accept("OUTER")
				p.AcceptAny("LOOP", "HASH", "MERGE", "REMOTE")
			}
			p.expect("JOIN")
			p.joined(sources)
			p.expect("ON")
			p.expression()
		case p.Accept("PIVOT", "("):
			p.expression()
			p.pivotRest()
		case p.Accept("UNPIVOT", "("):
			p.name()
			p.pivotRest()
		default:
			return
		}
	}
}

func (p *parser) pivotRest() {
	p.expect("FOR")
	p.dottedName()
	p.expect("IN")
	p.group(func() { p.dottedName() })
	p.expect(")")
	p.Accept("AS")
	p.name()
}

func (p *parser) tablePrimary(sources *[]source) {
	start := p.mark()
	derived := p.token().query
	switch t := p.token(); {
	case t.query:
		p.subquery()
		p.Accept("FOR", "PATH")
	case p.Accept("VECTOR_SEARCH", "("):
		p.vectorSearch()
	case p.Accept("(", "VALUES"):
		p.rows()
		p.expect(")")
	case p.stored && t.Is("(") && p.Peek(1).IsAny("INSERT", "UPDATE", "DELETE", "MERGE"):
		p.Next()
		p.write()
		p.expect(")")
	case p.Accept("("):
		p.joined(sources)
		p.expect(")")
		return
	case p.Accept("{", "OJ"):
		p.joined(sources)
		p.expect("}")
		return
	case t.class == variable && p.Peek(1).Is("."):
		p.Next()
		p.members()
	case t.class == variable:
		p.tableVariable()
	case t.IsAny("CONTAINSTABLE", "FREETEXTTABLE", "SEMANTICKEYPHRASETABLE", "SEMANTICSIMILARITYTABLE",
		"SEMANTICSIMILARITYDETAILSTABLE"):
		p.searchTable()
	case t.IsAny("OPENQUERY", "OPENROWSET", "OPENDATASOURCE", "OPENXML", "::"),
		t.IsAny("CHANGETABLE", "PREDICT") && p.Peek(1).Is("("):
		p.refuseOutside()
	default:
		parts := p.dottedName()
		if !p.seesArguments() || p.seesOldHints() {
			*sources = append(*sources, p.table(t, parts))
			return
		}
		p.tableFunction(t, parts)
	}
	alias := p.tableAlias()
	if alias != "" && p.Sees("(") && !p.token().query {
		p.nameList()
	}
	reached := p.reachSince(start)
	reached.nested = derived
	*sources = append(*sources, source{exposed: alias, reach: reached})
}

func (p *parser) refuseOutside() {
	p.refuse(fault.New(fault.Refused, "%s reaches what no rule can cover, and is never allowed", p.token().key))
}

func (p *parser) tableVariable() {
	if !p.stored {
		p.refuse(fault.New(fault.Refused, "a parameter or variable cannot stand for a table"))
	}
	p.Next()
}

func (p *parser) tableAlias() string {
	if p.Accept("AS") || p.seesAlias() {
		return p.nonEmptyName()
	}
	return ""
}

// table reads what follows the name of a table, view or CTE in FROM.
func (p *parser) table(first *token, parts []string) source {
	ref := engine.RelationRef{Actions: policy.Select, Place: engine.Bare, Span: p.since(first)}
	past := p.systemTime()
	fixed := p.Accept("FOR", "PATH") || past
	ref.Hints = p.tableHints()
	if ref.Hints == nil || p.Sees("AS") {
		ref.Alias = p.tableAlias()
	}
	fixed = p.sample() || fixed
	ref.Hints = append(ref.Hints, p.tableHints()...)
	found := source{exposed: parts[len(parts)-1], table: parts[len(parts)-1]}
	if ref.Alias != "" {
		found.exposed, ref.Place = ref.Alias, engine.Aliased
	}
	if fixed {
		ref.Place = engine.Fixed
	}
	known := len(p.names.Relations)
	found.reach = p.relation(parts, ref)
	if past {
		var name engine.Name
		if len(p.names.Relations) > known {
			name = p.names.Relations[known].Name
		}
		p.call(engine.OperatorCall, name, SystemTime)
	}
	return found
}

// relation records a mention of a table, unless the statement or body itself binds the name.
func (p *parser) relation(parts []string, ref engine.RelationRef) reach {
	if p.temporary(parts) {
		return reach{}
	}
	if len(parts) == 1 {
		if cte := p.cte(parts[0]); cte != nil {
			return cte.reach
		}
		if name := upper(parts[0]); p.inTrigger && (name == "INSERTED" || name == "DELETED") {
			return reach{}
		}
	}
	start := p.mark()
	ref.Name = p.objectName(parts)
	p.names.Relations = append(p.names.Relations, ref)
	return p.reachSince(start)
}

func (p *parser) cte(name string) *source {
	candidates := p.ctes[strings.ToLower(name)]
	for _, cte := range candidates {
		if cte.exposed == name {
			return cte
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	p.assume(Assumption{Claim: SameName, Name: name, Other: candidates[0].exposed})
	return candidates[0]
}

// temporary reports whether a name is that of a body's own temporary table, and refuses any other's.
func (p *parser) temporary(parts []string) bool {
	name := parts[len(parts)-1]
	if !strings.HasPrefix(name, "#") {
		return false
	}
	if !p.stored || len(name) == 1 || name[1] == '#' || name[1] >= 0x80 || len(parts) > 3 {
		p.refuse(fault.New(fault.Refused, "a temporary table lives in another database, and is never allowed").
			WithHint("Use a CTE."))
	}
	return true
}

func (p *parser) systemTime() bool {
	if !p.Accept("FOR", "SYSTEM_TIME") {
		return false
	}
	switch {
	case p.Accept("AS", "OF"):
		p.constantOrVariable()
	case p.AcceptAny("FROM", "BETWEEN"):
		p.constantOrVariable()
		p.expectAny("TO", "AND")
		p.constantOrVariable()
	case p.Accept("CONTAINED", "IN"):
		p.group(p.constantOrVariable)
	default:
		p.expect("ALL")
	}
	return true
}

func (p *parser) constantOrVariable() {
	if !p.acceptClass(variable) {
		p.constant()
	}
}

func (p *parser) sample() bool {
	if !p.Accept("TABLESAMPLE") {
		return false
	}
	p.Accept("SYSTEM")
	p.expect("(")
	p.expression()
	p.AcceptAny("PERCENT", "ROWS")
	p.expect(")")
	if p.Accept("REPEATABLE") {
		p.parenthesised()
	}
	return true
}

func (p *parser) tableFunction(first *token, parts []string) {
	p.functions++
	if len(parts) == 1 {
		p.call(engine.FunctionCall, engine.Name{Object: parts[0]}, Rowset)
	} else {
		p.qualifiedCall(parts)
	}
	p.arguments()
	if len(parts) == 1 && first.Is("OPENJSON") && p.Sees("WITH", "(") {
		p.Next()
		p.group(p.jsonColumn)
	}
	p.members()
}

func (p *parser) jsonColumn() {
	p.name()
	p.systemType()
	p.collation()
	p.acceptClass(text)
	p.Accept("AS", "JSON")
}

// searchTable reads a full-text or semantic search, whose first argument is a table.
func (p *parser) searchTable() {
	p.Next()
	p.expect("(")
	p.searchedTable()
	p.expect(",")
	p.searchArguments()
}

// searchedTable reads a name that the server takes for a table even where a CTE has it too.
func (p *parser) searchedTable() {
	first := p.token()
	name := p.objectName(p.dottedName())
	p.names.Relations = append(p.names.Relations, engine.RelationRef{
		Name: name, Actions: policy.Select, Span: p.since(first),
	})
}

func (p *parser) vectorSearch() {
	p.expect("TABLE", "=")
	p.searchedTable()
	for p.tableAlias(); p.Accept(","); p.expression() {
		p.expectAny("COLUMN", "SIMILAR_TO", "METRIC", "TOP_N")
		p.expect("=")
	}
	p.expect(")")
	if p.Accept("WITH", "(") {
		p.expect("FORCE_ANN_ONLY", ")")
	}
}

// searchArguments reads the columns and terms of a full-text search, and the closing parenthesis.
func (p *parser) searchArguments() {
	column := func() {
		if !p.star() {
			p.expression()
		}
	}
	switch {
	case p.Accept("PROPERTY"), p.Sees("("):
		p.group(column)
	default:
		column()
	}
	for p.Accept(",") {
		p.Accept("LANGUAGE")
		p.expression()
	}
	p.expect(")")
}

// rows reads the rows that follow VALUES.
func (p *parser) rows() {
	p.list(func() { p.group(p.valueOrDefault) })
}

func (p *parser) valueOrDefault() {
	if !p.Accept("DEFAULT") {
		p.expression()
	}
}

package tsql

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// expression reads a value or a condition. Precedence does not change what a text names, so operands and
// operators simply alternate, and the server judges whether they fit.
func (p *parser) expression() {
	defer p.descend()()
	for more := true; more; more = p.operator() {
		for p.token().IsAny("NOT", "-", "+", "~") {
			p.Next()
		}
		p.primary()
		p.suffixes()
	}
}

// suffixes reads what can follow an operand without another operand after it.
func (p *parser) suffixes() {
	for {
		switch {
		case p.Sees("."):
			p.members()
		case p.collation(), p.Accept("IS", "NULL"), p.Accept("IS", "NOT", "NULL"):
		case p.Accept("IN"), p.Accept("NOT", "IN"):
			if p.token().query {
				p.subquery()
			} else {
				p.group(p.expression)
			}
		default:
			return
		}
	}
}

func (p *parser) operator() bool {
	if p.Accept("<", "<") || p.Accept(">", ">") || p.Accept("|", "|") {
		return true
	}
	if p.Accept("<", ">") || p.Accept("<", "=") || p.Accept(">", "=") ||
		p.Accept("!", "=") || p.Accept("!", "<") || p.Accept("!", ">") {
		return true
	}
	return p.AcceptAny("=", "<", ">", "+", "-", "*", "/", "%", "&", "|", "^") ||
		p.AcceptAny("AND", "OR", "LIKE", "ESCAPE", "BETWEEN") ||
		p.Accept("NOT", "LIKE") || p.Accept("NOT", "BETWEEN") || p.Accept("AT", "TIME", "ZONE") ||
		p.Accept("IS", "DISTINCT", "FROM") || p.Accept("IS", "NOT", "DISTINCT", "FROM")
}

func (p *parser) collation() bool {
	found := p.Accept("COLLATE")
	if found {
		p.name()
	}
	return found
}

func (p *parser) primary() {
	switch t := p.token(); t.class {
	case number, text, variable:
		p.Next()
	case setting:
		p.builtin(p.Next().key)
	case pseudo:
		p.pseudoColumn()
	case word, quoted:
		p.named()
	case keyword:
		p.keywordPrimary()
	case symbol, endOfText:
		switch {
		case t.Is("("):
			p.parenthesised()
		case t.Is("{"):
			p.odbcEscape()
		default:
			p.expected("an expression")
		}
	}
}

func (p *parser) parenthesised() {
	if p.token().query {
		p.subquery()
		return
	}
	p.expect("(")
	p.expression()
	p.expect(")")
}

func (p *parser) pseudoColumn() {
	if p.Sees("$PARTITION") {
		p.refuseOutside()
	}
	p.columnReads++
	if !p.AcceptAny("$ACTION", "$IDENTITY", "$ROWGUID", "$NODE_ID", "$EDGE_ID", "$FROM_ID", "$TO_ID", "IDENTITYCOL",
		"ROWGUIDCOL") {
		p.expected("a column")
	}
}

func (p *parser) keywordPrimary() {
	switch t := p.token(); {
	case p.AcceptAny("NULL", "CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_USER", "SESSION_USER", "SYSTEM_USER",
		"USER"):
	case t.IsAny("IDENTITYCOL", "ROWGUIDCOL"):
		p.pseudoColumn()
	case p.Accept("CASE"):
		p.caseRest()
	case p.AcceptAny("EXISTS", "ANY", "ALL", "SOME"):
		p.subquery()
	case p.Peek(1).Is("(") && p.AcceptAny("COALESCE", "NULLIF", "LEFT", "RIGHT"):
		p.group(p.expression)
	case p.AcceptAny("CONVERT", "TRY_CONVERT"), p.stored && p.Accept("IDENTITY"):
		p.expect("(")
		p.systemType()
		for p.Accept(",") {
			p.expression()
		}
		p.expect(")")
	case p.AcceptAny("CONTAINS", "FREETEXT"):
		p.expect("(")
		p.searchArguments()
	case p.inTrigger && p.Accept("UPDATE"):
		p.nameList()
	case t.IsAny("OPENQUERY", "OPENROWSET", "OPENDATASOURCE"):
		p.refuseOutside()
	default:
		p.expected("an expression")
	}
}

func (p *parser) caseRest() {
	if !p.Sees("WHEN") {
		p.expression()
	}
	for more := true; more; more = p.Sees("WHEN") {
		p.expect("WHEN")
		p.expression()
		p.expect("THEN")
		p.expression()
	}
	if p.Accept("ELSE") {
		p.expression()
	}
	p.expect("END")
}

func (p *parser) odbcEscape() {
	p.expect("{")
	switch {
	case p.AcceptAny("D", "T", "TS", "GUID", "ESCAPE"):
		p.expectClass(text, "a string")
	case p.Accept("FN"):
		if p.token().class != word && p.token().class != keyword {
			p.expected("a function")
		}
		p.builtin("{fn " + p.Next().key + "}")
		if p.Accept("(") && !p.Accept(")") {
			for p.expression(); p.AcceptAny(",", "FROM"); {
				p.expression()
			}
			p.expect(")")
		}
	default:
		p.expected("an expression")
	}
	p.expect("}")
}

// named reads an operand that starts with a name: a column, or a call.
func (p *parser) named() {
	if p.Accept("NEXT", "VALUE", "FOR") {
		p.objectName(p.dottedName())
		p.builtin(NextValue)
		p.over()
		return
	}
	first := p.token()
	parts := p.dottedName()
	switch {
	case p.Accept("::"):
		p.staticMember(parts)
	case !p.seesArguments():
		p.columnReads++
	case len(parts) > 1:
		p.qualifiedCall(parts)
		p.arguments()
		p.over()
	case first.class == quoted:
		p.call(engine.FunctionCall, engine.Name{Object: parts[0]}, Stored)
		p.arguments()
	default:
		p.bareCall(first)
	}
}

// qualifiedCall records a.b() or a.b.c(), which may be a function in a schema or a column's method.
func (p *parser) qualifiedCall(parts []string) {
	last := len(parts) - 1
	if !methods()[upper(parts[last])] {
		p.call(engine.FunctionCall, p.objectName(parts), Stored)
		return
	}
	p.columnReads++
	if last == 1 {
		p.call(engine.FunctionCall, p.objectName(parts), Method)
		return
	}
	written := make([]string, 3)
	for i, part := range parts[last-2:] {
		if part != "" {
			written[i] = Quote(part)
		}
	}
	p.assume(Assumption{Claim: NoFunction, Name: strings.Join(written, ".")})
}

// members reads the properties and methods that follow a value.
func (p *parser) members() {
	for p.Accept(".") {
		if p.token().class == pseudo || p.token().IsAny("IDENTITYCOL", "ROWGUIDCOL") {
			p.pseudoColumn()
			continue
		}
		if name := p.name(); p.seesArguments() {
			if !methods()[upper(name)] {
				p.refuseUserType()
			}
			p.arguments()
		}
	}
}

func (p *parser) staticMember(parts []string) {
	switch upper(strings.Join(parts, ".")) {
	case "GEOGRAPHY", "GEOMETRY", "HIERARCHYID", "SYS.GEOGRAPHY", "SYS.GEOMETRY", "SYS.HIERARCHYID":
	default:
		if systemTypes()[p.token().key] {
			p.Index--
			p.expected("CAST(value AS type)")
		}
		p.refuseUserType()
	}
	p.name()
	if p.Sees("(") {
		p.arguments()
	}
}

func (p *parser) refuseUserType() {
	p.refuse(fault.New(fault.Refused, "only built-in types and their methods are allowed").
		WithHint("Check the spelling. The code of a CLR type cannot be read."))
}

// seesArguments reports whether a call's parentheses come next. An argument cannot start with a bare SELECT, so
// that is the next statement.
func (p *parser) seesArguments() bool { return p.Sees("(") && !p.Sees("(", "SELECT") }

// arguments reads those of a user's function or a method.
func (p *parser) arguments() {
	callee := upper(strings.Trim(p.Peek(-1).In(p.sql), `[]" `))
	p.expect("(")
	if p.Accept(")") {
		return
	}
	if xmlMethods()[callee] {
		p.plainXQuery()
	}
	p.AcceptAny("DISTINCT", "ALL")
	p.list(p.valueOrDefault)
	p.expect(")")
}

// plainXQuery refuses an XQuery in which the guard could miss sql:column(), which reads a column. The server drops
// a backslash before a line end from a string.
func (p *parser) plainXQuery() {
	ahead := 0
	for p.Peek(ahead).IsAny("(", "+") {
		ahead++
	}
	t := p.Peek(ahead)
	xquery := t.In(p.sql)
	continued := strings.Contains(xquery, "\\\n") || strings.Contains(xquery, "\\\r")
	if t.class == text && (ahead > 0 || continued) {
		p.refuse(fault.New(fault.Refused, "an XQuery must be a plain string, with no backslash at the end of a line"))
	}
}

// bareCall reads a call of a built-in, many of which have a grammar of their own.
func (p *parser) bareCall(name *token) {
	p.expect("(")
	switch {
	case name.IsAny("CAST", "TRY_CAST", "PARSE", "TRY_PARSE"):
		p.expression()
		p.expect("AS")
		p.systemType()
		if p.Accept("USING") {
			p.expression()
		}
		p.expect(")")
		return
	case name.Is("AI_GENERATE_EMBEDDINGS"):
		p.Index -= 2
		p.refuseOutside()
	case name.Is("MATCH"):
		p.graphPattern()
		return
	case p.stored && p.isHarmlessIdiom(name):
	default:
		p.builtin(name.In(p.sql))
		if p.Sees(")") {
			p.names.Calls[len(p.names.Calls)-1].Arity = 0
		}
	}
	if name.Is("TRIM") && p.AcceptAny("LEADING", "TRAILING", "BOTH") {
		p.Accept("FROM")
	}
	if !p.Sees(")") && !p.Accept("*") && !p.seesNullClause() {
		p.AcceptAny("DISTINCT", "ALL")
		p.expression()
		for p.Accept(",") || name.Is("TRIM") && p.Accept("FROM") ||
			name.IsAny("JSON_OBJECT", "JSON_OBJECTAGG") && p.Accept(":") {
			p.expression()
		}
	}
	if strings.HasPrefix(name.key, "JSON_") {
		p.jsonClauses()
	}
	p.expect(")")
	_ = p.Accept("IGNORE", "NULLS") || p.Accept("RESPECT", "NULLS")
	if p.Accept("WITHIN", "GROUP", "(") {
		if !p.Accept("GRAPH", "PATH") && !p.orderBy() {
			p.expected("ORDER BY")
		}
		p.expect(")")
	}
	p.over()
}

// isHarmlessIdiom knows two idioms of bodies that use the catalogue's functions and learn nothing from it.
func (p *parser) isHarmlessIdiom(name *token) bool {
	if name.IsAny("OBJECT_NAME", "OBJECT_SCHEMA_NAME") {
		return p.Sees("@@PROCID", ")")
	}
	argument := strings.TrimPrefix(upper(p.token().In(p.sql)), "N")
	return name.Is("OBJECT_ID") && p.Peek(1).IsAny(")", ",") &&
		(strings.HasPrefix(argument, "'TEMPDB..#") || strings.HasPrefix(argument, "'TEMPDB.DBO.#"))
}

func (p *parser) seesNullClause() bool {
	return p.token().IsAny("NULL", "ABSENT") && p.Peek(1).Is("ON")
}

func (p *parser) jsonClauses() {
	p.orderBy()
	if p.seesNullClause() {
		p.Next()
		p.expect("ON", "NULL")
	}
	if p.Accept("RETURNING") {
		p.systemType()
	}
	p.Accept("WITH", "ARRAY", "WRAPPER")
}

func (p *parser) over() {
	if !p.Accept("OVER") {
		return
	}
	if p.Sees("(") {
		p.window()
	} else {
		p.name()
	}
}

// graphPattern reads MATCH's arrows between aliases, and the closing parenthesis.
func (p *parser) graphPattern() {
	defer p.descend()()
	for !p.Accept(")") {
		switch t := p.token(); {
		case t.isName() && p.Peek(1).Is("(") && !t.IsAny("SHORTEST_PATH", "LAST_NODE") && !p.Peek(2).IsAny("-", "<"):
			p.expected("a graph pattern")
		case p.Accept("("):
			p.graphPattern()
		case t.isName(), t.class == number, t.IsAny("-", "<", ">", "+", "{", "}", ",", "=", "AND"):
			p.Next()
		default:
			p.expected("a graph pattern")
		}
	}
}

// systemType reads the type of a conversion, where a user's type would run its own code.
func (p *parser) systemType() {
	if !p.dataType() {
		p.refuseUserType()
	}
}

// dataType reads a type, and reports whether it is built in.
func (p *parser) dataType() (builtIn bool) {
	builtIn = p.Accept("DOUBLE", "PRECISION")
	if !builtIn {
		p.Accept("NATIONAL")
		builtIn = systemTypes()[strings.TrimPrefix(upper(strings.Join(p.dottedName(), ".")), "SYS.")]
		p.Accept("VARYING")
	}
	if p.Sees("(") && !p.token().query {
		p.group(func() {
			if !p.acceptClass(number) {
				p.AcceptAny("CONTENT", "DOCUMENT")
				p.dottedName() // MAX, or a collection of XML schemas
			}
		})
	}
	return builtIn
}

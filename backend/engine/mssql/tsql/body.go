package tsql

import (
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// statements reads a body up to END or the end of the text.
func (p *parser) statements() {
	for !p.Sees("END") && p.token().class != endOfText {
		if !p.Accept(";") {
			p.statement()
		}
	}
}

func (p *parser) statement() {
	defer p.descend()()
	switch t := p.token(); {
	case t.IsAny("SELECT", "(", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE") && !p.Sees("UPDATE", "STATISTICS"):
		p.dataStatement()
	case t.class == word && p.Peek(1).Is(":"):
		p.Index += 2
	case p.Accept("DECLARE"):
		p.declare()
	case p.Accept("SET"):
		p.set()
	case p.AcceptAny("EXEC", "EXECUTE"):
		p.execute()
	case p.transaction(), p.control(), p.message(), p.cursorStatement(), p.temporaryDDL():
	case statementStarts()[t.key]:
		p.refuseStatement(t)
	default:
		p.expected("a statement")
	}
}

func (p *parser) refuseStatement(first *token) {
	p.refuse(fault.New(fault.Refused, "what this %s statement reaches cannot be checked", first.key))
}

func (p *parser) control() bool {
	switch {
	case p.Accept("BEGIN", "TRY"):
		p.statements()
		p.expect("END", "TRY", "BEGIN", "CATCH")
		p.statements()
		p.expect("END", "CATCH")
	case p.Accept("BEGIN"):
		if p.Accept("ATOMIC", "WITH") {
			p.group(p.atomicOption)
		}
		p.statements()
		p.expect("END")
	case p.Accept("IF"):
		p.expression()
		p.statement()
		if p.Accept(";", "ELSE") || p.Accept("ELSE") {
			p.statement()
		}
	case p.Accept("WHILE"):
		p.expression()
		p.statement()
	case p.Accept("GOTO"):
		p.name()
	case p.Accept("RETURN"):
		if p.seesValue() {
			p.expression()
		}
	case p.Accept("WAITFOR", "DELAY"), p.Accept("WAITFOR", "TIME"):
		p.builtin("WAITFOR")
		p.constantOrVariable()
	default:
		return p.AcceptAny("BREAK", "CONTINUE")
	}
	return true
}

// seesValue reports whether an optional expression comes next, and not another statement.
func (p *parser) seesValue() bool {
	t := p.token()
	return t.class != endOfText && !t.IsAny(";", "END", "ELSE") && !statementStarts()[t.key] && !p.Peek(1).Is(":")
}

func (p *parser) atomicOption() {
	if p.Accept("TRANSACTION", "ISOLATION", "LEVEL", "=") {
		p.isolationLevel()
		return
	}
	p.expectAny("LANGUAGE", "DATEFIRST", "DATEFORMAT", "DELAYED_DURABILITY")
	p.expect("=")
	if !p.AcceptAny("ON", "OFF") && !p.acceptClass(word) {
		p.constant()
	}
}

func (p *parser) isolationLevel() {
	if !p.Accept("READ", "COMMITTED") && !p.Accept("READ", "UNCOMMITTED") && !p.Accept("REPEATABLE", "READ") {
		p.expectAny("SNAPSHOT", "SERIALIZABLE")
	}
}

func (p *parser) transaction() bool {
	named := p.Peek(1).IsAny("TRAN", "TRANSACTION")
	switch {
	case named && p.Accept("BEGIN"):
		p.begun = true
	case p.Sees("COMMIT") && p.inTrigger && !p.begun:
		p.refuse(fault.New(fault.Refused, "a trigger that commits its caller's transaction cannot be checked"))
	case !p.AcceptAny("COMMIT", "ROLLBACK", "SAVE"):
		return false
	}
	if p.AcceptAny("TRAN", "TRANSACTION", "WORK") && named && !p.acceptClass(variable) && p.seesAlias() {
		p.name()
	}
	if p.Accept("WITH", "MARK") {
		p.acceptClass(text)
	}
	return true
}

func (p *parser) message() bool {
	switch {
	case p.Accept("PRINT"):
		p.expression()
	case p.Accept("THROW"):
		if p.seesValue() {
			p.list(p.constantOrVariable)
		}
	case p.Accept("RAISERROR"):
		p.group(p.expression)
		if p.Sees("WITH") && p.Peek(1).IsAny("LOG", "NOWAIT", "SETERROR") {
			p.Next()
			p.list(func() { p.expectAny("LOG", "NOWAIT", "SETERROR") })
		}
	default:
		return false
	}
	return true
}

func (p *parser) declare() {
	if p.token().isName() {
		p.name()
		p.cursorDefinition()
		return
	}
	p.list(func() {
		p.expectClass(variable, "a variable")
		p.Accept("AS")
		switch {
		case p.Accept("TABLE"):
			p.tableDefinition()
		case p.Accept("CURSOR"):
		default:
			p.dataType()
			p.nullability()
			if p.Accept("=") {
				p.expression()
			}
		}
	})
}

func (p *parser) nullability() bool { return p.Accept("NULL") || p.Accept("NOT", "NULL") }

func (p *parser) set() {
	first := p.Peek(-1)
	switch {
	case p.acceptClass(variable):
		mutated := p.Sees(".")
		p.members()
		switch {
		case !p.assigns():
			if !mutated {
				p.expected("=")
			}
		case p.Sees("CURSOR"):
			p.cursorDefinition()
		default:
			p.expression()
		}
	case switches()[p.token().key]:
		p.list(func() {
			if !switches()[p.Next().key] {
				p.refuseStatement(first)
			}
		})
		p.expectAny("ON", "OFF")
	case p.Accept("TRANSACTION", "ISOLATION", "LEVEL"):
		p.isolationLevel()
	case p.AcceptAny("DATEFIRST", "DATEFORMAT", "LANGUAGE", "LOCK_TIMEOUT", "DEADLOCK_PRIORITY", "ROWCOUNT",
		"TEXTSIZE"):
		if !p.acceptClass(word) && !p.acceptClass(quoted) {
			p.constantOrVariable()
		}
	case p.Accept("IDENTITY_INSERT"):
		p.bind(p.target(), change{actions: policy.Insert}, nil)
		p.expectAny("ON", "OFF")
	case p.Accept("CONTEXT_INFO"):
		p.builtin("CONTEXT_INFO")
		p.constantOrVariable()
	default:
		p.refuseStatement(first)
	}
}

func (p *parser) cursorDefinition() {
	for cursorOptions()[p.token().key] {
		p.Next()
	}
	p.expect("CURSOR")
	for cursorOptions()[p.token().key] {
		p.Next()
	}
	p.expect("FOR")
	p.with()
	p.query()
	p.options()
	if !p.Accept("FOR", "READ", "ONLY") && p.Accept("FOR", "UPDATE") && p.Accept("OF") {
		p.list(func() { p.dottedName() })
	}
	p.options()
	p.ctes, p.withReach = nil, reach{}
}

func (p *parser) cursorName() {
	if p.Sees("GLOBAL") && p.Peek(1).isName() {
		p.Next()
	}
	if !p.acceptClass(variable) {
		p.name()
	}
}

func (p *parser) cursorStatement() bool {
	switch {
	case p.token().IsAny("OPEN", "CLOSE") &&
		(p.Peek(1).IsAny("SYMMETRIC", "MASTER", "ALL") && p.Peek(2).IsAny("KEY", "SYMMETRIC")):
		return false
	case p.AcceptAny("OPEN", "CLOSE", "DEALLOCATE"):
		p.cursorName()
	case p.Accept("FETCH"):
		if p.AcceptAny("ABSOLUTE", "RELATIVE") {
			p.constantOrVariable()
		} else if p.Peek(1).Is("FROM") {
			p.expectAny("NEXT", "PRIOR", "FIRST", "LAST")
		}
		p.Accept("FROM")
		p.cursorName()
		if p.Accept("INTO") {
			p.list(func() { p.expectClass(variable, "a variable") })
		}
	default:
		return false
	}
	return true
}

// execute reads what follows EXEC, which must name its procedure.
func (p *parser) execute() {
	if p.token().class == variable && p.Peek(1).Is("=") {
		p.Index += 2
	}
	if p.Sees("AS") {
		p.refuse(fault.New(fault.Refused, "EXECUTE AS is never allowed"))
	}
	dynamic := fault.New(fault.Refused, "dynamic SQL cannot be checked")
	if !p.token().isName() {
		p.refuse(dynamic)
	}
	parts := p.dottedName()
	if upper(parts[len(parts)-1]) == "SP_EXECUTESQL" || p.Sees(";") && p.Peek(1).class == number {
		p.refuse(dynamic)
	}
	p.call(engine.ProcedureCall, p.objectName(parts), Stored)
	if p.Sees("DEFAULT") || p.seesValue() && !p.Sees("(") {
		p.list(p.procedureArgument)
	}
	if p.Sees("WITH", "RECOMPILE") || p.Sees("WITH", "RESULT", "SETS") {
		p.Next()
		p.list(p.executeOption)
	}
}

func (p *parser) procedureArgument() {
	if p.token().class == variable && p.Peek(1).Is("=") {
		p.Index += 2
	}
	switch {
	case p.token().class == setting:
		p.builtin(p.Next().key)
	case !p.Accept("DEFAULT") && !p.acceptClass(word) && !p.acceptClass(quoted):
		p.constantOrVariable()
	}
	p.AcceptAny("OUT", "OUTPUT")
}

func (p *parser) executeOption() {
	if p.Accept("RECOMPILE") {
		return
	}
	p.expect("RESULT", "SETS")
	if !p.AcceptAny("NONE", "UNDEFINED") {
		p.group(p.tableDefinition)
	}
}

// temporaryDDL reads the DDL that a body applies to its own temporary tables. TRUNCATE of any other is refused.
func (p *parser) temporaryDDL() bool {
	first := p.token()
	table := func() {
		if !p.temporary(p.dottedName()) {
			p.refuseStatement(first)
		}
	}
	switch {
	case p.Accept("CREATE", "TABLE"):
		table()
		p.tableDefinition()
	case p.Accept("DROP", "TABLE"):
		p.Accept("IF", "EXISTS")
		p.list(table)
	case p.Accept("TRUNCATE", "TABLE"):
		table()
	case p.Accept("ALTER", "TABLE"):
		table()
		p.expect("ADD")
		p.list(p.tableElement)
	case p.Sees("CREATE") && p.Peek(1).IsAny("UNIQUE", "CLUSTERED", "NONCLUSTERED", "INDEX"):
		p.Next()
		p.Accept("UNIQUE")
		p.AcceptAny("CLUSTERED", "NONCLUSTERED")
		p.expect("INDEX")
		p.name()
		p.expect("ON")
		table()
		p.indexRest()
	default:
		return false
	}
	return true
}

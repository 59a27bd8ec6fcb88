package tsql

import (
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// statements reads a body up to END or the end of the text.
func (p *parser) statements() {
	for !p.sees("END") && p.token().class != endOfText {
		if !p.accept(";") {
			p.statement()
		}
	}
}

func (p *parser) statement() {
	defer p.descend()()
	switch t := p.token(); {
	case t.is("SELECT", "(", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE") && !p.sees("UPDATE", "STATISTICS"):
		p.dataStatement()
	case t.class == word && p.peek(1).is(":"):
		p.at += 2
	case p.accept("DECLARE"):
		p.declare()
	case p.accept("SET"):
		p.set()
	case p.acceptOne("EXEC", "EXECUTE"):
		p.execute()
	case p.transaction(), p.control(), p.message(), p.cursorStatement(), p.temporaryDDL():
	case statementStarts()[t.key]:
		p.refuseStatement(t)
	default:
		p.expected("a statement")
	}
}

func (p *parser) refuseStatement(first token) {
	p.refuse(fault.New(fault.Refused, "what this %s statement reaches cannot be checked", first.key))
}

func (p *parser) control() bool {
	switch {
	case p.accept("BEGIN", "TRY"):
		p.statements()
		p.expect("END", "TRY", "BEGIN", "CATCH")
		p.statements()
		p.expect("END", "CATCH")
	case p.accept("BEGIN"):
		if p.accept("ATOMIC", "WITH") {
			p.group(p.atomicOption)
		}
		p.statements()
		p.expect("END")
	case p.accept("IF"):
		p.expression()
		p.statement()
		if p.accept(";", "ELSE") || p.accept("ELSE") {
			p.statement()
		}
	case p.accept("WHILE"):
		p.expression()
		p.statement()
	case p.accept("GOTO"):
		p.name()
	case p.accept("RETURN"):
		if p.seesValue() {
			p.expression()
		}
	case p.accept("WAITFOR", "DELAY"), p.accept("WAITFOR", "TIME"):
		p.builtin("WAITFOR")
		p.moment()
	default:
		return p.acceptOne("BREAK", "CONTINUE")
	}
	return true
}

// seesValue reports whether an optional expression comes next, and not another statement.
func (p *parser) seesValue() bool {
	t := p.token()
	return t.class != endOfText && !t.is(";", "END", "ELSE") && !statementStarts()[t.key] && !p.peek(1).is(":")
}

func (p *parser) atomicOption() {
	if p.accept("TRANSACTION", "ISOLATION", "LEVEL", "=") {
		p.isolationLevel()
		return
	}
	p.expectOne("LANGUAGE", "DATEFIRST", "DATEFORMAT", "DELAYED_DURABILITY")
	if p.expect("="); !p.acceptOne("ON", "OFF") && !p.acceptClass(word) {
		p.constant()
	}
}

func (p *parser) isolationLevel() {
	if !p.accept("READ", "COMMITTED") && !p.accept("READ", "UNCOMMITTED") && !p.accept("REPEATABLE", "READ") {
		p.expectOne("SNAPSHOT", "SERIALIZABLE")
	}
}

func (p *parser) transaction() bool {
	named := p.peek(1).is("TRAN", "TRANSACTION")
	switch {
	case named && p.accept("BEGIN"):
		p.begun = true
	case p.sees("COMMIT") && p.inTrigger && !p.begun:
		p.refuse(fault.New(fault.Refused, "a trigger that commits its caller's transaction cannot be checked"))
	case !p.acceptOne("COMMIT", "ROLLBACK", "SAVE"):
		return false
	}
	if p.acceptOne("TRAN", "TRANSACTION", "WORK") && named && !p.acceptClass(variable) && p.seesAlias() {
		p.name()
	}
	if p.accept("WITH", "MARK") {
		p.acceptClass(text)
	}
	return true
}

func (p *parser) message() bool {
	switch {
	case p.accept("PRINT"):
		p.expression()
	case p.accept("THROW"):
		if p.seesValue() {
			p.list(p.moment)
		}
	case p.accept("RAISERROR"):
		if p.group(p.expression); p.sees("WITH") && p.peek(1).is("LOG", "NOWAIT", "SETERROR") {
			p.next()
			p.list(func() { p.expectOne("LOG", "NOWAIT", "SETERROR") })
		}
	default:
		return false
	}
	return true
}

func (p *parser) declare() {
	if p.token().isName() {
		p.name()
		p.cursor()
		return
	}
	p.list(func() {
		p.expectClass(variable, "a variable")
		switch p.accept("AS"); {
		case p.accept("TABLE"):
			p.tableDefinition()
		case p.accept("CURSOR"):
		default:
			p.dataType()
			if p.nullability(); p.accept("=") {
				p.expression()
			}
		}
	})
}

func (p *parser) nullability() bool { return p.accept("NULL") || p.accept("NOT", "NULL") }

func (p *parser) set() {
	first := p.tokens[p.at-1]
	switch {
	case p.acceptClass(variable):
		mutated := p.sees(".")
		switch p.members(); {
		case !p.assigns():
			if !mutated {
				p.expected("=")
			}
		case p.sees("CURSOR"):
			p.cursor()
		default:
			p.expression()
		}
	case switches()[p.token().key]:
		p.list(func() {
			if !switches()[p.next().key] {
				p.refuseStatement(first)
			}
		})
		p.expectOne("ON", "OFF")
	case p.accept("TRANSACTION", "ISOLATION", "LEVEL"):
		p.isolationLevel()
	case p.acceptOne("DATEFIRST", "DATEFORMAT", "LANGUAGE", "LOCK_TIMEOUT", "DEADLOCK_PRIORITY", "ROWCOUNT", "TEXTSIZE"):
		if !p.acceptClass(word) && !p.acceptClass(quoted) {
			p.moment()
		}
	case p.accept("IDENTITY_INSERT"):
		p.bind(p.target(), change{actions: policy.Insert}, nil)
		p.expectOne("ON", "OFF")
	case p.accept("CONTEXT_INFO"):
		p.builtin("CONTEXT_INFO")
		p.moment()
	default:
		p.refuseStatement(first)
	}
}

func (p *parser) cursor() {
	for cursorOptions()[p.token().key] {
		p.next()
	}
	p.expect("CURSOR")
	for cursorOptions()[p.token().key] {
		p.next()
	}
	p.expect("FOR")
	p.with()
	p.query()
	p.options()
	if !p.accept("FOR", "READ", "ONLY") && p.accept("FOR", "UPDATE") && p.accept("OF") {
		p.list(func() { p.dottedName() })
	}
	p.options()
	p.ctes, p.withReach = nil, reach{}
}

func (p *parser) cursorName() {
	if p.sees("GLOBAL") && p.peek(1).isName() {
		p.next()
	}
	if !p.acceptClass(variable) {
		p.name()
	}
}

func (p *parser) cursorStatement() bool {
	switch {
	case p.token().is("OPEN", "CLOSE") && (p.peek(1).is("SYMMETRIC", "MASTER", "ALL") && p.peek(2).is("KEY", "SYMMETRIC")):
		return false
	case p.acceptOne("OPEN", "CLOSE", "DEALLOCATE"):
		p.cursorName()
	case p.accept("FETCH"):
		if p.acceptOne("ABSOLUTE", "RELATIVE") {
			p.moment()
		} else if p.peek(1).is("FROM") {
			p.expectOne("NEXT", "PRIOR", "FIRST", "LAST")
		}
		p.accept("FROM")
		if p.cursorName(); p.accept("INTO") {
			p.list(func() { p.expectClass(variable, "a variable") })
		}
	default:
		return false
	}
	return true
}

// execute reads what follows EXEC, which must name its procedure.
func (p *parser) execute() {
	if p.token().class == variable && p.peek(1).is("=") {
		p.at += 2
	}
	if p.sees("AS") {
		p.refuse(fault.New(fault.Refused, "EXECUTE AS is never allowed"))
	}
	dynamic := fault.New(fault.Refused, "dynamic SQL cannot be checked")
	if !p.token().isName() {
		p.refuse(dynamic)
	}
	parts := p.dottedName()
	if upper(parts[len(parts)-1]) == "SP_EXECUTESQL" || p.sees(";") && p.peek(1).class == number {
		p.refuse(dynamic)
	}
	p.call(engine.ProcedureCall, p.objectName(parts), Stored)
	if p.sees("DEFAULT") || p.seesValue() && !p.sees("(") {
		p.list(p.procedureArgument)
	}
	if p.sees("WITH", "RECOMPILE") || p.sees("WITH", "RESULT", "SETS") {
		p.next()
		p.list(p.executeOption)
	}
}

func (p *parser) procedureArgument() {
	if p.token().class == variable && p.peek(1).is("=") {
		p.at += 2
	}
	switch {
	case p.token().class == setting:
		p.builtin(p.next().key)
	case !p.accept("DEFAULT") && !p.acceptClass(word) && !p.acceptClass(quoted):
		p.moment()
	}
	p.acceptOne("OUT", "OUTPUT")
}

func (p *parser) executeOption() {
	if p.accept("RECOMPILE") {
		return
	}
	if p.expect("RESULT", "SETS"); !p.acceptOne("NONE", "UNDEFINED") {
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
	case p.accept("CREATE", "TABLE"):
		table()
		p.tableDefinition()
	case p.accept("DROP", "TABLE"):
		p.accept("IF", "EXISTS")
		p.list(table)
	case p.accept("TRUNCATE", "TABLE"):
		table()
	case p.accept("ALTER", "TABLE"):
		table()
		p.expect("ADD")
		p.list(p.tableElement)
	case p.sees("CREATE") && p.peek(1).is("UNIQUE", "CLUSTERED", "NONCLUSTERED", "INDEX"):
		p.next()
		p.accept("UNIQUE")
		p.acceptOne("CLUSTERED", "NONCLUSTERED")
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

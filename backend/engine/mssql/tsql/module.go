package tsql

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Module is the CREATE statement of a view, function, procedure or trigger.
type Module struct {
	Kind policy.Kind
	Name engine.Name
	// Replaces says that it starts with ALTER, or CREATE OR ALTER.
	Replaces bool
	// AfterName is the offset of what follows the name.
	AfterName int
	// Impersonates says that it runs as someone other than its caller.
	Impersonates bool
	Encrypted    bool
	Events       policy.Action // of a trigger
	Columns      []string      // a view's own list
	// Text is a view's SELECT, or else the whole statement. Spans in Names refer to it.
	Text string
	engine.Names
	// HasWith says that a view's SELECT starts with WITH, so that it cannot be a derived table.
	HasWith bool
}

// ParseModule reads a definition. A fault.Refused says that its code reaches more than can be told.
func ParseModule(sql string) (*Module, error) {
	module := &Module{}
	body := sqltext.Whole(sql)
	names, err := read(sql, func(p *parser) {
		p.stored = true
		p.moduleHead(module)
		switch module.Kind {
		case policy.View:
			body = p.view(module)
		case policy.Function:
			p.function(module)
		case policy.Procedure:
			p.procedure(module)
		default:
			p.trigger(module)
		}
		p.finish()
	})
	if err != nil {
		return nil, err
	}
	shift := func(span *sqltext.Span) { span.Start, span.End = span.Start-body.Start, span.End-body.Start }
	for i := range names.Relations {
		ref := &names.Relations[i]
		shift(&ref.Span)
		for h := range ref.Hints {
			shift(&ref.Hints[h])
		}
	}
	module.Text, module.Names = body.In(sql), names
	return module, nil
}

// StartsModule reports whether a text starts as a whole definition does.
func StartsModule(sql string) bool {
	tokens, err := lex(sql)
	return err == nil && tokens.At(0).IsAny("CREATE", "ALTER")
}

func (p *parser) moduleHead(module *Module) {
	module.Replaces = p.Accept("ALTER") || p.Accept("CREATE", "OR", "ALTER") || p.Accept("CREATE", "OR", "REPLACE")
	if !module.Replaces {
		p.expect("CREATE")
	}
	switch {
	case p.Accept("VIEW"):
		module.Kind = policy.View
	case p.Accept("FUNCTION"):
		module.Kind = policy.Function
	case p.AcceptAny("PROC", "PROCEDURE"):
		module.Kind = policy.Procedure
	case p.Accept("TRIGGER"):
		module.Kind = policy.Trigger
	default:
		p.expected("VIEW, FUNCTION, PROCEDURE or TRIGGER")
	}
	module.Name = p.objectName(p.dottedName())
	module.AfterName = p.Peek(-1).End
}

func (p *parser) moduleOptions(module *Module) {
	if !p.Accept("WITH") {
		return
	}
	p.list(func() {
		switch {
		case p.AcceptAny("EXEC", "EXECUTE"):
			p.expect("AS")
			if !p.Accept("CALLER") {
				module.Impersonates = true
				if !p.acceptClass(text) {
					p.expectAny("SELF", "OWNER")
				}
			}
		case p.Accept("ENCRYPTION"):
			module.Encrypted = true
		case p.Accept("RETURNS", "NULL"), p.Accept("CALLED"):
			p.expect("ON", "NULL", "INPUT")
		case p.Accept("INLINE", "="):
			p.expectAny("ON", "OFF")
		default:
			p.expectAny("SCHEMABINDING", "VIEW_METADATA", "RECOMPILE", "NATIVE_COMPILATION")
		}
	})
}

func (p *parser) view(module *Module) sqltext.Span {
	if p.Sees("(") {
		module.Columns = p.nameList()
	}
	p.moduleOptions(module)
	p.expect("AS")
	first := p.token()
	module.HasWith = first.Is("WITH")
	p.with()
	p.query()
	body := p.since(first)
	p.Accept("WITH", "CHECK", "OPTION")
	return body
}

func (p *parser) parameter() {
	p.expectClass(variable, "a parameter")
	p.Accept("AS")
	if !p.Accept("CURSOR", "VARYING") {
		p.dataType()
	}
	p.nullability()
	if p.Accept("=") && !p.acceptClass(word) && !p.acceptClass(quoted) {
		p.constant()
	}
	p.AcceptAny("OUT", "OUTPUT")
	p.Accept("READONLY")
}

func (p *parser) function(module *Module) {
	if !p.Accept("(", ")") {
		p.group(p.parameter)
	}
	p.expect("RETURNS")
	inline := p.Accept("TABLE")
	switch {
	case inline && p.Sees("("):
		p.tableDefinition() // of a CLR function
	case inline:
	case p.acceptClass(variable):
		p.Accept("AS")
		p.expect("TABLE")
		p.tableDefinition()
	default:
		p.dataType()
	}
	p.moduleOptions(module)
	p.Accept("AS")
	p.refuseExternal()
	if !inline {
		if !p.Sees("BEGIN") {
			p.expected("BEGIN")
		}
		p.statement()
		return
	}
	p.expect("RETURN")
	open := 0
	for p.Sees("(") && !p.token().query {
		p.Next()
		open++
	}
	p.with()
	for p.query(); open > 0; open-- {
		p.expect(")")
	}
}

func (p *parser) refuseExternal() {
	if p.Sees("EXTERNAL") {
		p.refuse(fault.New(fault.Refused, "the code of a CLR module cannot be read"))
	}
}

func (p *parser) procedure(module *Module) {
	switch {
	case p.Accept("(", ")"):
	case p.Sees("("):
		p.group(p.parameter)
	case p.token().class == variable:
		p.list(p.parameter)
	}
	p.moduleOptions(module)
	p.Accept("FOR", "REPLICATION")
	p.expect("AS")
	p.refuseExternal()
	p.statements()
}

func (p *parser) trigger(module *Module) {
	p.expect("ON")
	p.dottedName()
	p.moduleOptions(module)
	if !p.Accept("INSTEAD", "OF") {
		p.expectAny("FOR", "AFTER")
	}
	p.list(func() {
		p.expectAny("INSERT", "UPDATE", "DELETE")
		module.Events |= policy.ActionNamed(strings.ToLower(p.Peek(-1).key))
	})
	p.Accept("WITH", "APPEND")
	p.Accept("NOT", "FOR", "REPLICATION")
	p.expect("AS")
	p.refuseExternal()
	p.inTrigger = true
	p.statements()
}

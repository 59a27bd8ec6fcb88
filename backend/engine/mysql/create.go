package mysql

import (
	"errors"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Create implements engine.Dialect.
func (d *dialect) Create(spec engine.CreateSpec) (*engine.Creation, error) {
	switch kind := spec.Object.Kind; kind {
	case policy.Table:
		return d.createTable(spec)
	case policy.View:
		return d.createView(spec)
	case policy.Function, policy.Procedure:
		return d.createRoutine(spec)
	default:
		return nil, fault.New(fault.Refused, "a %s cannot be created this way", kind)
	}
}

// fragmentReader reads a client's text, which may hold no placeholder.
func (d *dialect) fragmentReader(text string) (*reader, error) {
	tokens, err := d.syntax.Scan(text, sqltext.ClientLimits)
	if err != nil {
		return nil, err
	}
	for _, t := range tokens {
		if t.Text == "?" {
			return nil, sqltext.SyntaxError(text, t.Start, "a definition cannot have parameters")
		}
	}
	return d.newReader(text, "")
}

func (d *dialect) createTable(spec engine.CreateSpec) (*engine.Creation, error) {
	definition := &engine.Definition{}
	var parts []string
	for _, column := range spec.Columns {
		r, err := d.fragmentReader(column.Type)
		if err != nil {
			return nil, err
		}
		if end := r.dataType(0); r.err != nil || end != len(r.tokens) {
			return nil, fault.New(fault.Invalid, "the type of column %s must be a type and nothing more", column.Name)
		}
		part := quote(column.Name) + " " + r.span(0, len(r.tokens)).In(r.text)
		if !column.Nullable || column.Identity {
			part += " NOT NULL"
		}
		if column.Identity {
			part += " AUTO_INCREMENT"
			if len(spec.PrimaryKey) == 0 || spec.PrimaryKey[0] != column.Name {
				part += " UNIQUE" // it must lead an index
			}
		}
		if column.Default != "" {
			value, err := d.defaultValue(column, definition)
			if err != nil {
				return nil, err
			}
			part += " DEFAULT " + value
		}
		parts = append(parts, part)
	}
	return &engine.Creation{SQL: engine.CreateTable(d, spec.Object, parts, spec.PrimaryKey), Definition: definition}, nil
}

// defaultValue reads a column's default, and adds what it names to the definition.
func (d *dialect) defaultValue(column engine.ColumnSpec, definition *engine.Definition) (string, error) {
	r, err := d.fragmentReader(column.Default)
	if err != nil {
		return "", err
	}
	if comma := r.find(0, len(r.tokens), ","); comma < len(r.tokens) {
		r.unexpected(comma)
	}
	if r.expressions(0, len(r.tokens)); r.err != nil {
		return "", r.err
	}
	definition.Relations, definition.Calls = append(definition.Relations, r.names.Relations...), append(definition.Calls, r.names.Calls...)
	value := r.span(0, len(r.tokens)).In(r.text)
	isConstant := len(r.tokens) == 1 && (r.at(0).Class == sqltext.Number || r.at(0).Class == sqltext.String || r.at(0).IsAny("null", "true", "false"))
	if isConstant && !containsFold(column.Type, "text") && !containsFold(column.Type, "blob") && !containsFold(column.Type, "json") {
		return value, nil
	}
	return "(" + value + ")", nil // MySQL wants that of an expression, and of any default of a large type
}

func (d *dialect) createView(spec engine.CreateSpec) (*engine.Creation, error) {
	r, err := d.fragmentReader(spec.Body)
	if err != nil {
		return nil, err
	}
	text := r.text[:r.at(r.find(0, len(r.tokens), ";")).Start]
	statement, err := engine.ParseView(d, spec.Body)
	if err != nil {
		return nil, err
	}
	// MariaDB stores a CTE's name without its quotes, so the rest of the name would become part of the view's SQL.
	r.walk(0, r.find(0, len(r.tokens), ";"), cteScope{}, inExpression)
	if !r.server.isMySQL() && slices.ContainsFunc(r.ctes, func(c *cte) bool { return skipWhile(c.name, 0, isNameByte) < len(c.name) }) {
		return nil, fault.New(fault.Refused, "MariaDB cannot store a view with a CTE whose name needs quotes").
			WithHint("Name the CTE with letters, digits and underscores.")
	}
	return &engine.Creation{
		SQL:        "CREATE SQL SECURITY INVOKER VIEW " + engine.Qualified(d, spec.Object) + " AS " + text,
		Definition: &engine.Definition{Text: text, Names: statement.Names, Digest: engine.Digest(text), Inlinable: true},
	}, nil
}

func (d *dialect) createRoutine(spec engine.CreateSpec) (*engine.Creation, error) {
	if spec.Language != "" && !strings.EqualFold(spec.Language, "sql") {
		return nil, fault.New(fault.Refused, "only routines in SQL can be created").WithHint("Leave the language out.")
	}
	r, err := d.fragmentReader(spec.Body)
	if err != nil {
		return nil, err
	}
	open, kind := 0, string(spec.Object.Kind)
	if r.at(0).Is("create") {
		if !r.at(1).Is(kind) {
			return nil, fault.New(fault.Refused, "the statement must start with CREATE %s: nothing is replaced, and no definer can be named", strings.ToUpper(kind))
		}
		var name engine.Name
		if name, open = r.name(2); !strings.EqualFold(name.Object, spec.Object.Name) || name.Schema != "" && name.Schema != spec.Object.Schema {
			return nil, engine.CreatesAnother(spec.Object)
		}
	}
	first, security := r.routineHeader(open)
	if r.err == nil && security > 0 && !r.at(security).Is("invoker") {
		return nil, fault.New(fault.Refused, "a routine cannot run with its definer's rights").WithHint("Leave SQL SECURITY out.")
	}
	r.body(first)
	if why, ok := errors.AsType[unreadableError](r.err); ok {
		return nil, fault.New(fault.Refused, "the routine cannot be checked: %s", string(why))
	} else if r.err != nil {
		return nil, r.err
	}
	last := len(r.tokens)
	for r.at(last - 1).Is(";") {
		last--
	}
	header, body := r.span(open, first).In(r.text), r.span(first, last).In(r.text)
	if security == 0 {
		header += " SQL SECURITY INVOKER"
	}
	return &engine.Creation{
		SQL:        "CREATE " + strings.ToUpper(kind) + " " + engine.Qualified(d, spec.Object) + " " + header + " " + body,
		Definition: &engine.Definition{Text: body, Names: r.names, Scope: engine.Scope{spec.Object.Schema}, Digest: engine.Digest(body)},
	}, nil
}

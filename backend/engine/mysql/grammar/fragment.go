package grammar

import (
	"errors"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// The parts of a new table, view or routine that a client writes. Each is returned without what surrounds it, such as
// a comment, so that it stays in its own place.

// fragmentReader reads a client's text, which may hold no placeholder.
func (s Server) fragmentReader(text string) (*reader, error) {
	tokens, err := Syntax.Scan(text, sqltext.ClientLimits)
	if err != nil {
		return nil, err
	}
	for _, t := range tokens {
		if t.Text == "?" {
			return nil, sqltext.SyntaxError(text, t.Start, "a definition cannot have parameters")
		}
	}
	return s.newReader(text, "")
}

// ColumnType checks that a column's type is nothing more.
func (s Server) ColumnType(column engine.ColumnSpec) (string, error) {
	r, err := s.fragmentReader(column.Type)
	if err != nil {
		return "", err
	}
	if end := r.dataType(0); r.err != nil || end != len(r.Tokens) {
		return "", fault.New(fault.Invalid, "the type of column %s must be a type and nothing more", column.Name)
	}
	return r.Span(0, len(r.Tokens)).In(r.text), nil
}

// DefaultValue reads a column's default, and adds what it reaches to names.
func (s Server) DefaultValue(text string, names *engine.Names) (value string, isConstant bool, err error) {
	r, err := s.fragmentReader(text)
	if err != nil {
		return "", false, err
	}
	if comma := r.Find(0, len(r.Tokens), ","); comma < len(r.Tokens) {
		r.unexpected(comma)
	}
	if r.expressions(0, len(r.Tokens)); r.err != nil {
		return "", false, r.err
	}
	names.Relations = append(names.Relations, r.names.Relations...)
	names.Calls = append(names.Calls, r.names.Calls...)
	first := r.At(0)
	isLiteral := first.Class == sqltext.Number || first.Class == sqltext.String || first.IsAny("null", "true", "false")
	return r.Span(0, len(r.Tokens)).In(r.text), isLiteral && len(r.Tokens) == 1, nil
}

// ViewQuery returns the SELECT of a new view, which Parse has accepted, without a semicolon.
func (s Server) ViewQuery(text string) (string, error) {
	r, err := s.fragmentReader(text)
	if err != nil {
		return "", err
	}
	end := r.Find(0, len(r.Tokens), ";")
	r.walk(0, end, cteScope{}, inExpression)
	// MariaDB stores a CTE's name without its quotes, so the rest of the name would become part of the view's SQL.
	needsQuotes := func(c *cte) bool { return skipWhile(c.name, 0, isNameByte) < len(c.name) }
	if !s.MySQL && slices.ContainsFunc(r.ctes, needsQuotes) {
		return "", fault.New(fault.Refused, "MariaDB cannot store a view with a CTE whose name needs quotes").
			WithHint("Name the CTE with letters, digits and underscores.")
	}
	return text[:r.At(end).Start], nil
}

// NewRoutine reads the text after a routine's name, or its whole CREATE statement. The header that it returns runs
// from the parameters to the body, and gives the routine its caller's rights.
func (s Server) NewRoutine(object policy.Object, text string) (header string, body *engine.Definition, err error) {
	r, err := s.fragmentReader(text)
	if err != nil {
		return "", nil, err
	}
	open, kind := 0, string(object.Kind)
	if r.At(0).Is("create") {
		if !r.At(1).Is(kind) {
			return "", nil, fault.New(fault.Refused,
				"the statement must start with CREATE %s: nothing is replaced, and no definer can be named",
				strings.ToUpper(kind))
		}
		var name engine.Name
		name, open = r.name(2)
		if !strings.EqualFold(name.Object, object.Name) || name.Schema != "" && name.Schema != object.Schema {
			return "", nil, engine.CreatesAnother(object)
		}
	}
	first, security := r.routineHeader(open)
	if r.err == nil && security > 0 && !r.At(security).Is("invoker") {
		return "", nil, fault.New(fault.Refused, "a routine cannot run with its definer's rights").
			WithHint("Leave SQL SECURITY out.")
	}
	r.body(first)
	if why, ok := errors.AsType[unreadableError](r.err); ok {
		return "", nil, fault.New(fault.Refused, "the routine cannot be checked: %s", string(why))
	} else if r.err != nil {
		return "", nil, r.err
	}
	last := len(r.Tokens)
	for r.At(last - 1).Is(";") {
		last--
	}
	header = r.Span(open, first).In(text)
	if security == 0 {
		header += " SQL SECURITY INVOKER"
	}
	body = &engine.Definition{Text: r.Span(first, last).In(text), Names: r.names, Scope: engine.Scope{object.Schema}}
	body.Digest = engine.Digest(body.Text)
	return header, body, nil
}

package grammar

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
)

// RoutineName identifies one overload of a function or procedure.
type RoutineName struct {
	OID          oid.OID
	Schema, Name string
}

// Routine is a function, procedure or aggregate as the catalogue has it.
type Routine struct {
	RoutineName
	Kind      string // as in pg_proc
	Extension string
	Compiled  bool
	Code      *RoutineCode // nil for the server's own, and where it was not asked for
}

// RoutineCode is the definition of a user's routine.
type RoutineCode struct {
	Signature, Owner, Body, Text string
	Definer                      bool
	Anonymous                    bool // it returns records whose fields it does not declare
	Settings                     []string
	Bound                        []RoutineName
}

// Source is the routine as a person would read it.
func (r *Routine) Source() string {
	if r.Kind != "a" {
		return r.Code.Text
	}
	parts := make([]string, len(r.Code.Bound))
	for i, part := range r.Code.Bound {
		parts[i] = part.Schema + "." + part.Name
	}
	slices.Sort(parts)
	return "-- " + r.Schema + "." + r.Name + "(" + r.Code.Signature + ") is an aggregate made of " +
		strings.Join(parts, ", ")
}

// Read finds the names in the routine's code.
func (r *Routine) Read() *engine.Definition {
	w := &walker{stored: true, body: true}
	text := r.walk(w)
	return w.definition(text, r.Source())
}

// walk returns the text of the body.
func (r *Routine) walk(w *walker) (text string) {
	text = r.Code.Body
	if r.Kind == "a" {
		w.bind(r.Code.Bound)
		return text
	}
	parsed, err := parseOne(r.Code.Text)
	if err != nil {
		w.fail(err)
		return text
	}
	create := parsed.statements[0].GetCreateFunctionStmt()
	w.routine(parsed.tokens, create, r.Code.Body)
	// The server does not say whether it is the defaults or a parsed body that is bound to a routine.
	if w.prelude != nil {
		w.prelude.bind(r.Code.Bound)
	}
	if w.prelude == nil || create.GetSqlBody() != nil {
		w.bind(r.Code.Bound)
	}
	if create.GetSqlBody() != nil {
		text = r.Code.Text
		w.inSystemSchema()
	}
	for _, setting := range r.Code.Settings {
		name, _, _ := strings.Cut(setting, "=")
		if name != "search_path" && setting != "standard_conforming_strings=on" {
			w.set(name)
		}
	}
	return text
}

func option(create *ast.CreateFunctionStmt, name string) *ast.Node {
	for _, option := range create.GetOptions() {
		if option.GetDefElem().GetDefname() == name {
			return option.GetDefElem().GetArg()
		}
	}
	return nil
}

// routine walks the types, defaults and body of a function or procedure.
func (w *walker) routine(tokens sqltext.Tokens, create *ast.CreateFunctionStmt, body string) {
	language := cmp.Or(option(create, "language").GetString_().GetSval(), "sql")
	w.walk(tokens, &ast.List{})
	var defaulted []*ast.Node
	for _, node := range create.GetParameters() {
		parameter := node.GetFunctionParameter()
		w.visit(parameter.ArgType)
		if parameter.Defexpr != nil {
			defaulted = append(defaulted, node)
		}
		if typ := nameOf(parameter.ArgType.Names).Object; typ == "record" || strings.HasPrefix(typ, "any") {
			w.mention(EveryType)
		}
		if language == "sql" {
			w.noteRange(parameter.Name, scalarRange)
		}
	}
	if defaulted != nil {
		w.beforehand(func(prelude *walker) { prelude.walk(tokens, &ast.List{Items: defaulted}) })
	}
	if create.GetReturnType() != nil {
		w.visit(create.ReturnType)
	}
	switch {
	case create.GetSqlBody() != nil:
		w.visit(create.SqlBody)
	case language == "sql":
		w.script(body)
	case language == "plpgsql":
		w.procedural(body)
	default:
		w.fail(unreadable("it is written in a language other than SQL and PL/pgSQL"))
	}
}

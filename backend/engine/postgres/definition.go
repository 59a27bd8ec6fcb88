package postgres

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// unreadable says why code cannot be followed, in words that quote none of it.
type unreadable string

func (u unreadable) Error() string { return string(u) }

const (
	unparsed    unreadable = "its SQL could not be read"
	dynamic     unreadable = "it runs dynamic SQL"
	changesPath unreadable = "it may change the role, the search path or how strings are read"
)

// definition ends a walk of stored code.
func (w *walker) definition(text, digested string) *engine.Definition {
	definition := &engine.Definition{Text: text, Digest: engine.Digest(digested)}
	if w.err != nil {
		why := unparsed
		_ = errors.As(w.err, &why)
		definition.Unreadable = string(why)
		return definition
	}
	definition.Names = w.finish()
	if w.prelude != nil {
		definition.Prelude = new(w.prelude.finish())
	}
	return definition
}

// bind adds the routines that the server has tied the code to.
func (w *walker) bind(routines []routineName) {
	for _, routine := range routines {
		w.names.Calls = append(w.names.Calls, boundCall(routine))
	}
}

// beforehand walks what runs in the caller's scope, before the routine or trigger is entered.
func (w *walker) beforehand(walk func(prelude *walker)) {
	if w.prelude == nil {
		w.prelude = &walker{stored: w.stored, body: true}
	}
	if walk(w.prelude); w.prelude.err != nil {
		w.fail(w.prelude.err)
	}
}

// script walks every statement of a text.
func (w *walker) script(sql string) {
	parsed, err := parseScript(sql)
	if err != nil {
		w.fail(err)
		return
	}
	w.walk(parsed.tokens, &ast.List{Items: parsed.statements})
}

func (v *viewRow) query() string { return strings.TrimSuffix(strings.TrimSpace(v.Text), ";") }

// viewDefinition reads what the server printed with only pg_catalog in its path. The view's calls are resolved
// where it is used, as that is how they would bind if it were inlined.
func viewDefinition(view *viewRow) *engine.Definition {
	text := view.query()
	w := &walker{stored: true}
	w.script(text)
	w.inSystemSchema()
	w.bind(view.Bound)
	return w.definition(text, text)
}

// inSystemSchema qualifies the relations that the server printed without a schema.
func (w *walker) inSystemSchema() {
	for i := range w.names.Relations {
		name := &w.names.Relations[i].Name
		name.Schema = cmp.Or(name.Schema, systemSchema)
	}
}

// otherStatement handles a statement that is neither a query nor a change of rows.
func (w *walker) otherStatement(node any) {
	switch n := node.(type) {
	case *ast.ReturnStmt:
		w.visit(n.Returnval)
	case *ast.CallStmt:
		w.function(engine.ProcedureCall, n.Funccall)
	case *ast.NotifyStmt:
		w.call(engine.FunctionCall, engine.Name{Schema: systemSchema, Object: "pg_notify"}, -1, &callDetail{})
	case *ast.VariableSetStmt:
		w.set(n.Name)
		w.call(engine.FunctionCall, engine.Name{Schema: systemSchema, Object: "set_config"}, -1, &callDetail{})
	default:
		w.fail(unreadable("it has DDL, or another statement that is neither a query nor a change of rows"))
	}
}

func (r *routineRow) source() string {
	if r.Kind != "a" {
		return r.Code.Text
	}
	parts := make([]string, len(r.Code.Bound))
	for i, part := range r.Code.Bound {
		parts[i] = part.Schema + "." + part.Name
	}
	slices.Sort(parts)
	return "-- " + r.object().String() + "(" + r.Code.Signature + ") is an aggregate made of " + strings.Join(parts, ", ")
}

func (r *routineRow) read() *engine.Definition {
	w := &walker{stored: true, body: true}
	r.walk(w)
	definition := w.definition(r.Code.Body, r.source())
	definition.Shift = r.Code.enter
	return definition
}

func (r *routineRow) walk(w *walker) {
	if r.Kind == "a" {
		w.bind(r.Code.Bound)
		return
	}
	parsed, err := parseOne(r.Code.Text)
	if err != nil {
		w.fail(err)
		return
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
		r.Code.Body = r.Code.Text
		w.inSystemSchema()
	}
	for _, setting := range r.Code.Settings {
		if name, _, _ := strings.Cut(setting, "="); name != "search_path" && setting != "standard_conforming_strings=on" {
			w.set(name)
		}
	}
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
		if w.visit(parameter.ArgType); parameter.Defexpr != nil {
			defaulted = append(defaulted, node)
		}
		if typ := nameOf(parameter.ArgType.Names).Object; typ == "record" || strings.HasPrefix(typ, "any") {
			w.mention(everyType)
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

// refusalOf is how a client learns why its own code cannot be followed.
func refusalOf(err error) error {
	if why, ok := errors.AsType[unreadable](err); ok {
		return fault.New(fault.Refused, "what this definition reaches cannot be known: %s", string(why))
	}
	return err
}

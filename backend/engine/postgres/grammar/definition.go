package grammar

import (
	"cmp"
	"errors"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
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
func (w *walker) bind(routines []RoutineName) {
	for _, routine := range routines {
		w.names.Calls = append(w.names.Calls, BoundCall(routine))
	}
}

// beforehand walks what runs in the caller's scope, before the routine or trigger is entered.
func (w *walker) beforehand(walk func(prelude *walker)) {
	if w.prelude == nil {
		w.prelude = &walker{stored: w.stored, body: true}
	}
	walk(w.prelude)
	if w.prelude.err != nil {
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

// View is a view as the catalogue has it.
type View struct {
	Text  string
	Bound []RoutineName
}

// Query is the view's SELECT alone.
func (v *View) Query() string { return strings.TrimSuffix(strings.TrimSpace(v.Text), ";") }

// Read reads what the server printed with only pg_catalog in its path. The view's calls are resolved
// where it is used, as that is how they would bind if it were inlined.
func (v *View) Read() *engine.Definition {
	text := v.Query()
	w := &walker{stored: true}
	w.script(text)
	w.inSystemSchema()
	w.bind(v.Bound)
	return w.definition(text, text)
}

// inSystemSchema qualifies the relations that the server printed without a schema.
func (w *walker) inSystemSchema() {
	for i := range w.names.Relations {
		name := &w.names.Relations[i].Name
		name.Schema = cmp.Or(name.Schema, SystemSchema)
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
		w.call(engine.FunctionCall, engine.Name{Schema: SystemSchema, Object: "pg_notify"}, -1, &CallDetail{})
	case *ast.VariableSetStmt:
		w.set(n.Name)
		w.call(engine.FunctionCall, engine.Name{Schema: SystemSchema, Object: "set_config"}, -1, &CallDetail{})
	default:
		w.fail(unreadable("it has DDL, or another statement that is neither a query nor a change of rows"))
	}
}

// refusalOf is how a client learns why its own code cannot be followed.
func refusalOf(err error) error {
	if why, ok := errors.AsType[unreadable](err); ok {
		return fault.New(fault.Refused, "what this definition reaches cannot be known: %s", string(why))
	}
	return err
}

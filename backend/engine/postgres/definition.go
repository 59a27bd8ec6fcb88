package postgres

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/sqltext"
)

// unreadable says why code cannot be followed, in words that quote none of it.
type unreadable string

func (u unreadable) Error() string { return string(u) }

const (
	unparsed    unreadable = "its SQL could not be read"
	dynamic     unreadable = "it runs dynamic SQL"
	changesPath unreadable = "it may change the role, the search path or how strings are read"
)

// definition ends a walk of stored code. bound are the routines that the server has tied it to.
func (w *walker) definition(text, digested string, bound []routineName) *engine.Definition {
	definition := &engine.Definition{Text: text, Digest: engine.Digest(digested)}
	if w.err != nil {
		why := unparsed
		_ = errors.As(w.err, &why)
		definition.Unreadable = string(why)
		return definition
	}
	for _, routine := range bound {
		w.names.Calls = append(w.names.Calls, boundCall(routine))
	}
	definition.Names = w.finish()
	return definition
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
	return w.definition(text, text, view.Bound)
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

func (r *routineRow) read(w *walker) *engine.Definition {
	r.walk(w)
	return w.definition(r.Code.Body, r.source(), r.Code.Bound)
}

func (r *routineRow) walk(w *walker) {
	if r.Kind == "a" {
		return
	}
	parsed, err := parseOne(r.Code.Text)
	if err != nil {
		w.fail(err)
		return
	}
	create := parsed.statements[0].GetCreateFunctionStmt()
	if create.GetSqlBody() != nil {
		r.Code.Body = r.Code.Text
	}
	w.routine(parsed.tokens, create, r.Code.Body)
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
	w.walk(tokens, &ast.List{Items: create.GetParameters()})
	for _, node := range create.GetParameters() {
		parameter := node.GetFunctionParameter()
		if typ := nameOf(parameter.ArgType.Names).Object; typ == "record" || strings.HasPrefix(typ, "any") {
			w.mention(everyType)
		}
		if language == "sql" {
			w.noteRange(parameter.Name, scalarRange)
		}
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

// triggerRow is a trigger, or a rewrite rule if it has no function.
type triggerRow struct {
	On         relationName
	RowType    oid
	Name, Text string
	Bound      []routineName
	Function   *routineRow
}

func (t *triggerRow) source() string {
	if t.Function == nil || t.Function.Code == nil {
		return t.Text
	}
	return t.Text + ";\n\n" + t.Function.Code.Text
}

func (t *triggerRow) read(from place) engine.Trigger {
	trigger := engine.Trigger{Object: objectIn(policy.Trigger, t.On.Schema, t.Name), Events: policy.Writes}
	w := &walker{stored: true, body: true}
	w.mention(t.RowType)
	w.noteRange("new", rowRange)
	w.noteRange("old", rowRange)
	text := t.Text
	parsed, err := parseOne(t.Text)
	switch {
	case err != nil:
		w.fail(err)
	case t.Function == nil:
		rule := parsed.statements[0].GetRuleStmt()
		trigger.Instead = rule.GetInstead()
		trigger.Events = cmp.Or(map[ast.CmdType]policy.Action{
			ast.CmdType_CMD_INSERT: policy.Insert, ast.CmdType_CMD_UPDATE: policy.Update, ast.CmdType_CMD_DELETE: policy.Delete,
		}[rule.GetEvent()], policy.Writes)
		w.walk(parsed.tokens, &ast.List{Items: append(rule.GetActions(), rule.GetWhereClause())})
		w.inSystemSchema()
	default:
		text = t.walk(w, parsed, &trigger)
	}
	trigger.Definition = w.definition(text, t.source(), t.Bound)
	if t.Function != nil && t.Function.Code != nil {
		trigger.Definition.Scope = from.inside(t.Function.Code)
	}
	return trigger
}

// walk returns a text that shows every way in which the trigger reads the changed rows.
func (t *triggerRow) walk(w *walker, parsed script, trigger *engine.Trigger) (text string) {
	const onInsert, onDelete, onUpdate, insteadOf = 1 << 2, 1 << 3, 1 << 4, 1 << 6 // from pg_trigger.h
	create := parsed.statements[0].GetCreateTrigStmt()
	trigger.Events, trigger.Instead = 0, create.GetTiming()&insteadOf != 0
	for bit, action := range map[int32]policy.Action{onInsert: policy.Insert, onDelete: policy.Delete, onUpdate: policy.Update} {
		if create.GetEvents()&bit != 0 {
			trigger.Events |= action
		}
	}
	for _, column := range create.GetColumns() {
		trigger.Of = append(trigger.Of, column.GetString_().GetSval())
	}
	if create.GetWhenClause() != nil {
		w.walk(parsed.tokens, create.WhenClause)
		when := slices.IndexFunc(parsed.tokens, func(token sqltext.Token) bool { return token.Is("when") })
		text = t.Text[parsed.tokens[when].Start:] + ";\n"
	}
	for _, node := range create.GetTransitionRels() {
		w.ctes = append(w.ctes, map[string]bool{node.GetTriggerTransition().GetName(): true})
		text += "PERFORM ROW(NEW);\n" // a transition table has whole rows
	}
	function := t.Function
	switch {
	case function.Compiled && wordIn(rowTriggers, function.Name) && (function.OID.builtin() || function.Extension != ""):
		for _, column := range create.GetArgs() {
			text += "PERFORM NEW." + dialect{}.Quote(column.GetString_().GetSval()) + ";\n"
		}
	case function.Code == nil:
		w.fail(unreadable("it runs a built-in outside the allowlist"))
	default:
		function.walk(w)
		t.Bound = append(t.Bound, function.Code.Bound...)
		text += function.Code.Body
	}
	return text
}

// refusalOf is how a client learns why its own code cannot be followed.
func refusalOf(err error) error {
	if why, ok := errors.AsType[unreadable](err); ok {
		return fault.New(fault.Refused, "what this definition reaches cannot be known: %s", string(why))
	}
	return err
}

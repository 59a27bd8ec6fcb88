package grammar

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// Trigger is a trigger as the catalogue has it, or a rewrite rule if it has no function.
type Trigger struct {
	RowType  oid.OID
	Text     string
	Bound    []RoutineName
	Function *Routine
}

// rowTriggers are compiled trigger functions that change only the row at hand.
const rowTriggers = "tsvector_update_trigger tsvector_update_trigger_column suppress_redundant_updates_trigger " +
	"moddatetime insert_username autoinc"

// rowChanges is what a trigger's function may do to the row that is being written.
type rowChanges struct {
	fields []string
	whole  bool
}

// Source is the trigger and its function, as a person would read them.
func (t *Trigger) Source() string {
	if t.Function == nil || t.Function.Code == nil {
		return t.Text
	}
	return t.Text + ";\n\n" + t.Function.Code.Text
}

// Read gives all of an engine.Trigger but its Object and its Definition's Shift. A deferred trigger may wait for the
// commit.
func (t *Trigger) Read(table engine.Name, columns []string) (trigger engine.Trigger, deferred bool) {
	trigger.Events = policy.Writes
	w := &walker{stored: true, body: true, row: &rowChanges{}}
	t.bindRows(w)
	text := t.Text
	parsed, err := parseOne(t.Text)
	switch {
	case err != nil:
		w.fail(err)
	case t.Function == nil:
		t.walkRule(w, parsed, &trigger)
	default:
		create := parsed.statements[0].GetCreateTrigStmt()
		text = t.walk(w, parsed.tokens, create, table)
		describeTrigger(&trigger, create, w.row, columns)
		trigger.Condition = t.condition(parsed.tokens, create)
		trigger.Body = t.body(w.row)
		deferred = create.GetInitdeferred()
	}
	trigger.Definition = w.definition(text, t.Source())
	return trigger, deferred
}

// condition returns the WHEN clause, which stands between that word and the last EXECUTE.
func (t *Trigger) condition(tokens sqltext.Tokens, create *ast.CreateTrigStmt) (text string) {
	if create.GetWhenClause() == nil {
		return ""
	}
	when := slices.IndexFunc(tokens, func(token sqltext.Token) bool { return token.Is("when") })
	for i := when + 1; i < len(tokens); i++ {
		if tokens[i].Is("execute") && tokens.At(i+1).IsAny("function", "procedure") {
			text = t.Text[tokens[when].End:tokens[i].Start]
		}
	}
	return text
}

// body returns the function's code. The compiled moddatetime is given as the assignment that it makes.
func (t *Trigger) body(row *rowChanges) string {
	switch function := t.Function; {
	case function.Compiled && function.Name == "moddatetime" && len(row.fields) > 0:
		return "NEW." + Quote(row.fields[0]) + " := now();"
	case function.Compiled || function.Code == nil:
		return ""
	}
	return t.Function.Code.Body
}

func (t *Trigger) bindRows(w *walker) {
	w.mention(t.RowType)
	w.noteRange("new", rowRange)
	w.noteRange("old", rowRange)
}

func (t *Trigger) walkRule(w *walker, parsed script, trigger *engine.Trigger) {
	rule := parsed.statements[0].GetRuleStmt()
	trigger.Events = cmp.Or(map[ast.CmdType]policy.Action{
		ast.CmdType_CMD_INSERT: policy.Insert,
		ast.CmdType_CMD_UPDATE: policy.Update,
		ast.CmdType_CMD_DELETE: policy.Delete,
	}[rule.GetEvent()], policy.Writes)
	trigger.Instead = rule.GetInstead()
	w.walk(parsed.tokens, &ast.List{Items: append(rule.GetActions(), rule.GetWhereClause())})
	w.inSystemSchema()
	w.bind(t.Bound)
}

// describeTrigger says when a trigger fires, and what it may change in the row.
func describeTrigger(trigger *engine.Trigger, create *ast.CreateTrigStmt, row *rowChanges, columns []string) {
	const before, onInsert, onDelete, onUpdate, instead = 1 << 1, 1 << 2, 1 << 3, 1 << 4, 1 << 6 // from pg_trigger.h
	actions := map[int32]policy.Action{onInsert: policy.Insert, onDelete: policy.Delete, onUpdate: policy.Update}
	trigger.Events = 0
	for bit, action := range actions {
		if create.GetEvents()&bit != 0 {
			trigger.Events |= action
		}
	}
	for _, column := range create.GetColumns() {
		trigger.Of = append(trigger.Of, column.GetString_().GetSval())
	}
	trigger.Instead = create.GetTiming()&instead != 0
	trigger.Before = create.GetRow() && create.GetTiming()&before != 0
	if !trigger.Before {
		return
	}
	// One function may serve several tables, and name columns that this one lacks.
	for _, column := range columns {
		mayBe := func(field string) bool {
			return field == "" || len(field) > MaxName || strings.EqualFold(field, column)
		}
		if row.whole || slices.ContainsFunc(row.fields, mayBe) {
			trigger.Sets = append(trigger.Sets, column)
		}
	}
}

// walk returns a text that shows every way in which the trigger reads the changed rows.
func (t *Trigger) walk(w *walker, tokens sqltext.Tokens, create *ast.CreateTrigStmt, table engine.Name) (text string) {
	if create.GetWhenClause() != nil {
		w.beforehand(func(prelude *walker) {
			t.bindRows(prelude)
			prelude.walk(tokens, create.WhenClause)
			prelude.bind(t.Bound)
		})
		when := slices.IndexFunc(tokens, func(token sqltext.Token) bool { return token.Is("when") })
		text = t.Text[tokens[when].Start:] + ";\n"
	}
	for _, node := range create.GetTransitionRels() {
		w.ctes = append(w.ctes, map[string]bool{node.GetTriggerTransition().GetName(): true})
		text += "PERFORM ROW(NEW);\n" // a transition table has whole rows
	}
	function := t.Function
	shipped := function.OID.IsBuiltin() || function.Extension != ""
	switch {
	case function.Compiled && sqltext.InList(rowTriggers, function.Name) && shipped:
		for i, node := range create.GetArgs() {
			column := node.GetString_().GetSval()
			text += "PERFORM NEW." + Quote(column) + ";\n"
			if i == 0 || function.Name == "autoinc" && i%2 == 0 {
				w.row.fields = append(w.row.fields, column)
			}
		}
	case function.Code == nil:
		w.fail(unreadable("it runs a built-in outside the allowlist"))
	default:
		function.walk(w)
		if w.row.fields != nil {
			w.fills(table, w.row.fields)
		}
		text += function.Code.Body
	}
	return text
}

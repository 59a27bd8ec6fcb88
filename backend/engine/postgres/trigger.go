package postgres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// triggerRow is a trigger, or a rewrite rule if it has no function.
type triggerRow struct {
	On         relationName
	RowType    oid
	Name, Text string
	Bound      []routineName
	Function   *routineRow
}

// rowChanges is what a trigger's function may do to the row that is being written.
type rowChanges struct {
	fields []string
	whole  bool
}

func (t *triggerRow) source() string {
	if t.Function == nil || t.Function.Code == nil {
		return t.Text
	}
	return t.Text + ";\n\n" + t.Function.Code.Text
}

// read returns the trigger once for each scope that it may run in.
func (t *triggerRow) read(table *relationRow) []engine.Trigger {
	trigger := engine.Trigger{Object: objectIn(policy.Trigger, t.On.Schema, t.Name), Events: policy.Writes}
	w := &walker{stored: true, body: true, row: &rowChanges{}}
	t.bindRows(w)
	text := t.Text
	var create *ast.CreateTrigStmt
	parsed, err := parseOne(t.Text)
	switch {
	case err != nil:
		w.fail(err)
	case t.Function == nil:
		t.walkRule(w, parsed, &trigger)
	default:
		create = parsed.statements[0].GetCreateTrigStmt()
		text = t.walk(w, parsed.tokens, create)
		describeTrigger(&trigger, create, w.row, table)
		trigger.Condition, trigger.Body = t.condition(parsed.tokens, create), t.body(w.row)
	}
	trigger.Definition = w.definition(text, t.source())
	if t.Function == nil || t.Function.Code == nil {
		return []engine.Trigger{trigger}
	}
	shift := t.Function.Code.enter
	trigger.Definition.Shift = shift
	if !create.GetInitdeferred() {
		return []engine.Trigger{trigger}
	}
	// At the commit the search path is the session's again. So is the role, until version 18.
	asFired := trigger
	asFired.Definition = new(*trigger.Definition)
	asFired.Definition.Shift = func(outer engine.Scope) engine.Scope { return shift(engine.Scope{roleOf(outer)}) }
	trigger.Definition.Shift = func(engine.Scope) engine.Scope { return shift(nil) }
	return []engine.Trigger{trigger, asFired}
}

// condition returns the WHEN clause, which stands between that word and the last EXECUTE.
func (t *triggerRow) condition(tokens sqltext.Tokens, create *ast.CreateTrigStmt) (text string) {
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
func (t *triggerRow) body(row *rowChanges) string {
	switch function := t.Function; {
	case function.Compiled && function.Name == "moddatetime" && len(row.fields) > 0:
		return "NEW." + dialect{}.Quote(row.fields[0]) + " := now();"
	case function.Compiled || function.Code == nil:
		return ""
	}
	return t.Function.Code.Body
}

func (t *triggerRow) bindRows(w *walker) {
	w.mention(t.RowType)
	w.noteRange("new", rowRange)
	w.noteRange("old", rowRange)
}

func (t *triggerRow) walkRule(w *walker, parsed script, trigger *engine.Trigger) {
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
func describeTrigger(trigger *engine.Trigger, create *ast.CreateTrigStmt, row *rowChanges, table *relationRow) {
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
	for _, column := range table.Columns {
		mayBe := func(field string) bool {
			return field == "" || len(field) > maxName || strings.EqualFold(field, column.Name)
		}
		if row.whole || slices.ContainsFunc(row.fields, mayBe) {
			trigger.Sets = append(trigger.Sets, column.Name)
		}
	}
}

// walk returns a text that shows every way in which the trigger reads the changed rows.
func (t *triggerRow) walk(w *walker, tokens sqltext.Tokens, create *ast.CreateTrigStmt) (text string) {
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
	shipped := function.OID.builtin() || function.Extension != ""
	switch {
	case function.Compiled && wordIn(rowTriggers, function.Name) && shipped:
		for i, node := range create.GetArgs() {
			column := node.GetString_().GetSval()
			text += "PERFORM NEW." + dialect{}.Quote(column) + ";\n"
			if i == 0 || function.Name == "autoinc" && i%2 == 0 {
				w.row.fields = append(w.row.fields, column)
			}
		}
	case function.Code == nil:
		w.fail(unreadable("it runs a built-in outside the allowlist"))
	default:
		if function.walk(w); w.row.fields != nil {
			w.fills(engine.Name{Schema: t.On.Schema, Object: t.On.Name}, w.row.fields)
		}
		text += function.Code.Body
	}
	return text
}

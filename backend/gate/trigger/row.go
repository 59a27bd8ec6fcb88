package trigger

import (
	"regexp"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// code is one trigger, read for one event.
type code struct {
	engine.Trigger
	body
	event
}

// assignment is a value that a trigger gives to a column of the row that fired it.
type assignment struct {
	column *engine.Column
	value  sqltext.Tokens // empty when it is not known
	// inUpdate says that an UPDATE of the trigger's own row makes it, so that a bare name is a column.
	inUpdate bool
	// guard is the condition of the branch that it is in, if any.
	guard expression
}

// assignments lists what the trigger may do to its own row.
func (c code) assignments() []assignment {
	found := c.assignmentsIn(c.statements)
	seen := slices.Concat(found, c.assignmentsIn(c.dead))
	for _, name := range c.Sets { // the engine also knows of assignments to the whole row
		column := c.relation.Column(name)
		if !slices.ContainsFunc(seen, func(a assignment) bool { return a.column == column }) {
			found = append(found, assignment{column: column})
		}
	}
	// One function may serve several tables, and name columns that this one lacks.
	return slices.DeleteFunc(found, func(a assignment) bool { return a.column == nil })
}

func (c code) assignmentsIn(statements []sqltext.Tokens) (found []assignment) {
	for _, statement := range statements {
		first := len(found)
		switch {
		case updates(statement, c.relation):
			list := after(statement, "set")
			for _, item := range split(list[:find(list, "from", "where")], ",") {
				found = append(found, c.updateItem(item)...)
			}
		case !c.Before:
		case statement.At(0).Is("set") || field(statement, 0, "new") != "":
			for _, item := range split(statement[find(statement, "new"):], ",") {
				column := c.relation.Column(field(item, 0, "new"))
				found = append(found, assignment{column: column, value: assignedValue(item)})
			}
		default:
			targets := outputs(statement)
			for i := range targets {
				found = append(found, assignment{column: c.relation.Column(field(targets, i, "new"))})
			}
		}
		for i := first; i < len(found); i++ {
			found[i].guard = c.guards[statement[0].Start]
		}
	}
	return found
}

// assignedValue returns the value of "NEW.c := value". An assignment to a part of the column has none.
func assignedValue(item sqltext.Tokens) sqltext.Tokens {
	if !item.At(3).IsAny(":", "=") {
		return nil
	}
	return after(item, "=")
}

// updateItem reads "c = value" of a SET list. In any other form, such as "(a, b) = ...", the values are not known.
func (c code) updateItem(item sqltext.Tokens) (found []assignment) {
	targets := item[:find(item, "=")]
	if column := c.relation.Column(targets.At(len(targets) - 1).Name()); column != nil {
		return []assignment{{column: column, value: after(item, "="), inUpdate: true}}
	}
	for _, target := range targets {
		found = append(found, assignment{column: c.relation.Column(target.Name())})
	}
	return found
}

// outputs returns the part of a statement in which a variable receives a value.
func outputs(statement sqltext.Tokens) sqltext.Tokens {
	switch {
	case statement.At(0).IsAny("call", "get", "declare") || has(statement, "handler"):
		return statement
	case statement.At(0).IsAny("insert", "replace", "merge"):
		statement = after(statement, "returning")
	}
	targets := after(statement, "into")
	return targets[:find(targets, "from")]
}

// skips reports whether the trigger may keep a row from being written.
func (c code) skips() bool {
	return c.Instead || slices.ContainsFunc(c.statements, func(statement sqltext.Tokens) bool {
		if !statement.At(0).Is("return") {
			return strings.Contains(operator(statement), "raise(ignore)")
		}
		wrongRow := "old"
		if c.action == policy.Delete {
			wrongRow = "new"
		}
		return c.Before && (has(statement, "null") || len(statement) == 2 && statement[1].Is(wrongRow))
	})
}

// rejections returns the conditions under which the trigger raises an error for an undo though it let the write
// pass, as SQL over the old rows. unknown says that it may also do so under others.
func (c code) rejections(dialect engine.Dialect) (conditions []string, unknown bool) {
	for _, statement := range c.statements {
		if !raises(statement) {
			continue
		}
		if c.action == policy.Delete || c.readsOldValue(slices.Concat(c.conditions, statement)) {
			return nil, true
		}
		guard := c.guards[statement[0].Start]
		if statement[0].Is("select") && statement.At(1).Is("case") { // SQLite's forms of IF
			test := after(statement[2:], "when")
			guard = expression{c.text, test[:find(test, "then")]}
		} else if where := after(statement, "where"); len(where) > 0 {
			guard = expression{c.text, where}
		}
		if sql, _ := c.render(dialect, guard, false); sql != "" {
			conditions = append(conditions, sql)
		} else if c.Events&policy.Update == 0 { // a check of every update is taken to hold for the old row too
			return nil, true
		}
	}
	return conditions, false
}

func raises(statement sqltext.Tokens) bool {
	if statement.At(0).Is("raise") {
		return !statement.At(1).IsAny("debug", "log", "info", "notice", "warning")
	}
	return statement.At(0).IsAny("assert", "signal", "throw", "raiserror", "rollback") || has(statement, "raise")
}

func (c code) readsOldValue(tokens sqltext.Tokens) bool {
	if c.action != policy.Update {
		return false
	}
	for i, token := range tokens {
		if token.Is("old") && c.mayChange(field(tokens, i, "old")) {
			return true
		}
	}
	return has(tokens, "deleted", "update") && mentions(tokens, c.changed...) // as T-SQL asks
}

var (
	clocks = strings.Fields(`now current_timestamp current_date current_time localtimestamp localtime
		clock_timestamp statement_timestamp transaction_timestamp sysdate curdate utc_timestamp unix_timestamp
		unixepoch getdate getutcdate sysdatetime sysutcdatetime sysdatetimeoffset`)
	generators = strings.Fields(`nextval txid_current pg_current_xact_id gen_random_uuid uuid_generate_v4 uuid
		uuid_short newid randomblob`)
	timeName    = regexp.MustCompile(`(?i)updat|modif|chang|touch|mtime|(^|_|last|date)edit`)
	versionName = regexp.MustCompile(`(?i)version|revision|generation|etag|(^|_)(rev|ver|v)$`)
)

// stamps reports whether an update trigger's assignment keeps a modification time or a row version. Only the
// column's name tells a version from another counter, and under a condition, a modification time from the time of
// an event, such as shipped_at.
func (c code) stamps(a assignment) bool {
	text := operator(a.value)
	readsClock := has(a.value, clocks...) || strings.Contains(text, "'now'")
	onlyClock := readsClock && !has(a.value, "new", "old", "select", "concat", "|")
	switch name := a.column.Name; {
	case versionName.MatchString(name):
		counts := a.readsOnlyItself("coalesce", "ifnull", "isnull", "+") && has(a.value, "+")
		return counts || onlyClock || has(a.value, generators...)
	case timeName.MatchString(name):
		return onlyClock || readsClock && a.column.Class == engine.TimeClass
	}
	unconditional := c.Of == nil && len(c.conditions) == 0
	return onlyClock && unconditional && !has(a.value, "case", "coalesce", "+", "-", "interval")
}

// readsOnlyItself reports whether the value is made of the column itself, numbers, and these words or symbols.
func (a assignment) readsOnlyItself(words ...string) bool {
	for i, token := range a.value {
		qualifier := a.value.At(i+1).Is(".") && names(a.value.At(i+2), a.column.Name)
		plain := token.Class == sqltext.Number || token.IsAny("(", ")", ",", ".") || token.IsAny(words...)
		if !plain && !qualifier && !names(token, a.column.Name) {
			return false
		}
	}
	return mentions(a.value, a.column.Name)
}

// keepsOld reports whether the assignment can only hold a column at its old value, as a write-once column's does.
func (a assignment) keepsOld() bool {
	hasNumber := slices.ContainsFunc(a.value, func(token sqltext.Token) bool { return token.Class == sqltext.Number })
	return a.readsOnlyItself("coalesce", "ifnull") && !hasNumber
}

// isDefault reports whether the value is "COALESCE(NEW.c, ...)", which leaves a given value alone.
func (a assignment) isDefault() bool {
	return a.value.At(0).IsAny("coalesce", "ifnull") && len(inside(a.value[1:])) == len(a.value)-3 &&
		strings.EqualFold(field(a.value, 2, "new"), a.column.Name) && a.value.At(5).Is(",")
}

// pureFunctions always give the same result, have no effect, and fail on no value of the right type.
var pureFunctions = strings.Fields(`lower upper trim btrim ltrim rtrim concat concat_ws coalesce ifnull nullif
	replace regexp_replace left right length char_length abs round greatest least md5 initcap`)

var operators = strings.Fields(`( ) , + - * | < > = ! and or not is distinct from in like between null true false`)

// render turns an expression over NEW into one over the table's columns. It returns nothing unless the expression
// depends on the new row alone. bareColumns says that a name by itself is a column, and not a variable.
func (c code) render(dialect engine.Dialect, e expression, bareColumns bool) (sql string, reads []string) {
	if len(e.tokens) == 0 {
		return "", nil
	}
	var edits []sqltext.Edit
	for i := 0; i < len(e.tokens); i++ {
		token := e.tokens[i]
		name, span := field(e.tokens, i, "new"), token.Span
		if old := field(e.tokens, i, "old"); old != "" && !c.mayChange(old) {
			name = old
		}
		switch {
		case token.End == 0: // it is not from the text
		case name != "":
			i += 2
			span.End = e.tokens[i].End
		case token.Class == sqltext.String, token.Class == sqltext.Number, token.IsAny(operators...),
			token.IsAny(pureFunctions...) && e.tokens.At(i+1).Is("("):
			continue
		case bareColumns:
			name = token.Name()
		}
		column := c.relation.Column(name)
		if column == nil {
			return "", nil
		}
		reads = append(reads, column.Name)
		edits = append(edits, sqltext.Edit{Span: span, With: dialect.Quote(column.Name)})
	}
	whole := sqltext.Span{Start: e.tokens[0].Start, End: e.tokens[len(e.tokens)-1].End}
	return "(" + sqltext.Splice(e.text, whole, edits) + ")", reads
}

package trigger

import (
	"regexp"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// destroys reports whether a trigger's write can update or delete rows other than its own and those of its entry in
// a search index.
func (c code) destroys(syntax *sqltext.Syntax, run *guard.TriggerRun, write guard.TriggerWrite) bool {
	statements := c.statementsOn(write.Relation)
	switch {
	case write.Action == policy.Insert:
		return false
	case len(statements) == 0: // a routine or a cascade makes it
		return true
	case write.Object == c.relation.Object:
		return write.Action != policy.Update || slices.ContainsFunc(statements, func(statement sqltext.Tokens) bool {
			return !c.pinsRow(statement, true) || c.setsLinkingColumn(statement, run.Effects)
		})
	case !isSearchIndex(write):
		return true
	case write.Action == policy.Delete && !fills(syntax, run, write.Relation):
		return true
	}
	return slices.ContainsFunc(statements, func(statement sqltext.Tokens) bool {
		return !inserts(statement, write.Relation) && !c.pinsRow(statement, false)
	})
}

// keepsHistory reports whether a trigger's insert only adds to a history or a search index. An undo fires the trigger
// too, so the table must take any number of rows about one row, and must not hold that row in place.
func (c code) keepsHistory(write guard.TriggerWrite) bool {
	if write.Object == c.relation.Object || slices.Contains(write.Ancestors, c.relation.Object) {
		return false
	}
	holdsRow := slices.ContainsFunc(write.Effects.References, func(key engine.ForeignKey) bool {
		moves := c.action != policy.Delete && slices.ContainsFunc(key.ParentColumns, c.mayChange)
		return moves && key.Parent.String() == c.relation.Object.String()
	})
	copiesKey := slices.ContainsFunc(c.statements, func(statement sqltext.Tokens) bool {
		return inserts(statement, write.Relation) && c.copiesKey(statement, write.Relation)
	})
	return isSearchIndex(write) || !holdsRow && (!copiesKey || c.action == policy.Delete)
}

// copiesKey reports whether an INSERT gives its row the key of the row that fired the trigger.
func (c code) copiesKey(statement sqltext.Tokens, target *engine.Relation) bool {
	head, values := statement[:find(statement, "values", "select")], after(statement, "values", "select")
	if values.At(0).Is("(") {
		values = inside(values)
	}
	var columns []string
	if open := find(head, "("); open < len(head) {
		for _, item := range split(inside(head[open:]), ",") {
			columns = append(columns, item.At(0).Name())
		}
	} else {
		for _, column := range target.Columns {
			columns = append(columns, column.Name)
		}
	}
	copied := 0
	for i, value := range split(values[:find(values, "from")], ",") {
		isKey := len(value) <= len("n.c") && names(value.At(len(value)-1), c.relation.Key...)
		if isKey && i < len(columns) && among(target.Key, columns[i]) {
			copied++
		}
	}
	return copied > 0 && copied == len(target.Key)
}

var indexName = regexp.MustCompile(`(?i)search|fts|index|full_?text`)

// isSearchIndex reports whether a table exists to be searched: it holds nothing but its key and indexed text, or it
// has indexed text and its name says so.
func isSearchIndex(write guard.TriggerWrite) bool {
	others := 0
	for _, column := range write.Columns {
		if !among(write.Effects.FullText, column.Name) {
			others++
		}
	}
	onlyText := others <= max(len(write.Key), 1)
	return len(write.Effects.FullText) > 0 && (onlyText || indexName.MatchString(write.Object.Name))
}

// fills reports whether some trigger of the table inserts into the index, so that a deleted entry can come back.
func fills(syntax *sqltext.Syntax, run *guard.TriggerRun, index *engine.Relation) bool {
	return slices.ContainsFunc(run.Effects.Triggers, func(trigger engine.Trigger) bool {
		read, err := readBody(syntax, trigger, event{relation: run.On, action: trigger.Events})
		return err == nil && slices.ContainsFunc(read.statements, func(statement sqltext.Tokens) bool {
			return inserts(statement, index)
		})
	})
}

// statementsOn returns the statements that may write to a table, whether or not they run for this event.
func (c code) statementsOn(table *engine.Relation) []sqltext.Tokens {
	return slices.DeleteFunc(slices.Concat(c.statements, c.dead), func(statement sqltext.Tokens) bool {
		if statement.At(0).IsAny("insert", "replace") {
			return !inserts(statement, table)
		}
		writes := has(statement, "update", "delete", "merge")
		return !writes || !mentions(statement, table.Object.Name)
	})
}

func inserts(statement sqltext.Tokens, table *engine.Relation) bool {
	head := statement[:find(statement, "(", "values", "select", "set")]
	return statement.At(0).IsAny("insert", "replace") && mentions(head, table.Object.Name)
}

// updates reports whether the statement is an UPDATE of the table, by its name or by an alias from its FROM.
func updates(statement sqltext.Tokens, table *engine.Relation) bool {
	if !statement.At(0).Is("update") {
		return false
	}
	head := statement[:find(statement, "set")]
	return mentions(head, table.Object.Name) || mentions(head, aliases(after(statement, "from"), table.Object.Name)...)
}

// aliases returns the words that follow each mention of a table, one of which may be its alias.
func aliases(tokens sqltext.Tokens, table string) (found []string) {
	for i, token := range tokens {
		if names(token, table) && tokens.At(i+1).Is("as") {
			found = append(found, tokens.At(i+2).Name())
		} else if names(token, table) {
			found = append(found, tokens.At(i+1).Name())
		}
	}
	return found
}

// pinsRow reports whether an UPDATE or DELETE chooses its rows by the key of the row that fired the trigger.
// sameColumns demands that each column of the key is compared with its namesake.
func (c code) pinsRow(statement sqltext.Tokens, sameColumns bool) bool {
	choice := after(statement, "from", "where")
	if !statement.At(0).IsAny("update", "delete") || has(choice, "or", "not", "left", "right", "full") {
		return false
	}
	return slices.ContainsFunc([][]string{c.relation.Key, c.relation.NullableKey, {"rowid"}}, func(key []string) bool {
		loose := func(column string) bool { return !pins(choice, column, sameColumns) }
		return len(key) > 0 && !slices.ContainsFunc(key, loose)
	})
}

// pins reports whether a FROM or WHERE equates something with one column of the row that fired the trigger.
func pins(choice sqltext.Tokens, column string, withNamesake bool) bool {
	rows := append(aliases(choice, "inserted"), "new", "old", "inserted")
	for i, token := range choice {
		namedLeft := names(choice.At(i-1), column)
		namedRight := names(choice.At(i+1), column) || names(choice.At(i+3), column)
		ownLeft := strings.EqualFold(field(choice, i-3, rows...), column)
		ownRight := strings.EqualFold(field(choice, i+1, rows...), column)
		switch {
		case token.Is("=") && ownLeft != ownRight && (!withNamesake || namedLeft && namedRight):
			return true
		case token.Is("in") && namedLeft && choice.At(i+1).Is("(") && selectsInserted(inside(choice[i+1:]), column):
			return true
		}
	}
	return false
}

// selectsInserted recognises T-SQL's "SELECT column FROM inserted".
func selectsInserted(query sqltext.Tokens, column string) bool {
	from := find(query, "from")
	return names(query.At(from-1), column) && names(query.At(from+1), "inserted")
}

func (c code) setsLinkingColumn(statement sqltext.Tokens, effects *engine.Effects) bool {
	return slices.ContainsFunc(c.assignmentsIn([]sqltext.Tokens{statement}), func(a assignment) bool {
		return a.column != nil && effects.Links(c.relation, a.column.Name)
	})
}

package sqlite

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/policy"
)

// trigger is an engine.Trigger in the making.
type trigger struct {
	engine.Trigger
	stmt *ast.CreateTriggerStmt // nil when unreadable
	// touches are the places in Definition.Relations of updates that reach only the row that fired it.
	touches []int
}

func (h *handle) triggersOf(table *entry, referrers []engine.ForeignKey) (triggers []engine.Trigger, err error) {
	var read []trigger
	for _, e := range h.schema.triggers[fold(table.name)] {
		t := readTrigger(e)
		t.findTouches(table, referrers)
		read = append(read, t)
	}
	for _, t := range read {
		definition := *t.Definition
		definition.Relations = nil
		for i, ref := range t.Definition.Relations {
			if !slices.Contains(t.touches, i) || t.firesAnother(ref.Set, read) {
				definition.Relations = append(definition.Relations, ref)
			}
		}
		if definition.Relations, err = h.widenWrites(definition.Relations); err != nil {
			return nil, err
		}
		finished := t.Trigger
		finished.Definition = &definition
		finished.Of = table.layout.canonicalNames(t.Of)
		triggers = append(triggers, finished)
	}
	return triggers, nil
}

func readTrigger(e *entry) trigger {
	t := trigger{Trigger: engine.Trigger{Object: e.object(), Events: policy.Writes}}
	t.Definition = grammar.Unreadable(e.sql, "its SQL could not be parsed")
	stmt, err := grammar.ParseStored[*ast.CreateTriggerStmt](e.sql)
	if err != nil {
		return t
	}
	names, err := grammar.NamesIn(e.sql, stmt)
	if err != nil {
		return t
	}
	t.stmt, t.Instead = stmt, stmt.HasTime && stmt.Time == ast.TriggerInsteadOf
	t.Events = policy.ActionNamed(fold(stmt.Event))
	t.Of = grammar.IdentNames(stmt.UpdateOf)
	t.Definition = &engine.Definition{
		Text: e.sql, Names: names, Scope: engine.Scope{mainSchema}, Digest: engine.Digest(e.sql),
	}
	if stmt.When != nil {
		t.Condition = e.sql[stmt.When.Pos():stmt.When.End()]
	}
	if len(stmt.Body) > 0 {
		t.Body = e.sql[stmt.Body[0].Pos():]
	}
	return t
}

// findTouches finds the usual updated_at statement. SQLite cannot assign to NEW, so a trigger updates its own
// table by key, and reaches no more than an assignment would.
func (t *trigger) findTouches(table *entry, referrers []engine.ForeignKey) {
	row := t.ownRow()
	if row == nil || fold(table.name) == "new" || fold(table.name) == "old" || table.layout.replaces {
		return
	}
	keyColumns := slices.Concat(table.layout.rowid, table.layout.primaryKey, table.layout.relation.Key)
	for _, key := range referrers {
		keyColumns = append(keyColumns, key.ParentColumns...)
	}
	for _, step := range t.stmt.Body {
		update, isUpdate := step.(*ast.UpdateStmt)
		if !isUpdate || fold(update.Table.Name.Name) != fold(table.name) {
			continue
		}
		if update.From != nil || update.Alias != nil ||
			update.OrConflict == ast.ConflictReplace || overlap(grammar.SetColumns(update.Set), keyColumns) ||
			!table.layout.isUniqueBy(equatedColumns(update.Where, table.name, row)) {
			continue
		}
		t.touches = append(t.touches, slices.IndexFunc(t.Definition.Relations, func(ref engine.RelationRef) bool {
			return ref.Span.Start == update.Table.Pos()
		}))
	}
}

// ownRow says which of NEW and OLD stand for the row that is being written. Before an insert, NEW's key can
// only find another row.
func (t *trigger) ownRow() []string {
	switch {
	case t.stmt == nil || t.Instead || t.Events == policy.Delete:
		return nil
	case t.stmt.HasTime && t.stmt.Time == ast.TriggerAfter:
		return []string{"new", "old"}
	case t.Events == policy.Update:
		return []string{"old"}
	}
	return nil
}

// equatedColumns returns the columns that a WHERE clause requires to equal those of the trigger's own row.
func equatedColumns(where ast.Expr, table string, row []string) []string {
	var left, right ast.Expr
	switch e := where.(type) {
	case *ast.ParenExpr:
		return equatedColumns(e.X, table, row)
	case *ast.BinaryExpr:
		if e.Op == ast.OpAnd {
			return append(equatedColumns(e.X, table, row), equatedColumns(e.Y, table, row)...)
		}
		if e.Op == ast.OpEq {
			left, right = e.X, e.Y
		}
	}
	for range 2 {
		owner, name := grammar.ColumnRef(left)
		other, otherName := grammar.ColumnRef(right)
		inTable := owner == "" || owner == fold(table)
		if name != "" && name == otherName && slices.Contains(row, other) && inTable {
			return []string{name}
		}
		left, right = right, left
	}
	return nil
}

// isUniqueBy reports whether no two rows can be equal in these columns.
func (l *layout) isUniqueBy(columns []string) bool {
	missing := func(name string) bool { return !containsName(columns, name) }
	return overlap(columns, l.rowid) || slices.ContainsFunc(l.indexes, func(i index) bool {
		return i.unique && i.plain && !i.partial && !slices.ContainsFunc(i.columns, missing)
	})
}

// firesAnother reports whether setting the columns fires a trigger that reaches further, and that the write
// which fired this one need not have fired.
func (t *trigger) firesAnother(set []string, all []trigger) bool {
	return slices.ContainsFunc(all, func(other trigger) bool {
		fires := other.Events&policy.Update != 0 && (other.Of == nil || overlap(other.Of, set))
		firedAnyway := other.Object == t.Object || t.Events == policy.Update && other.Of == nil
		// One that only touches the row could in turn fire a third.
		harmless := other.stmt != nil && len(other.touches) == len(other.Definition.Relations) &&
			!slices.ContainsFunc(all, func(third trigger) bool {
				return third.Of != nil && len(third.touches) < len(third.Definition.Relations)
			})
		return fires && !firedAnyway && !harmless
	})
}

// canonicalNames returns the columns' names as the table declares them, with any INTEGER PRIMARY KEY for rowid.
func (l *layout) canonicalNames(columns []string) []string {
	columns = slices.Clone(columns)
	for i, name := range columns {
		if containsName(l.rowid, name) && overlap(l.rowid, l.relation.Key) {
			name = l.relation.Key[0]
		}
		if column := l.column(name); column != nil {
			columns[i] = column.Name
		}
	}
	return columns
}

func overlap(these, those []string) bool {
	return slices.ContainsFunc(these, func(name string) bool { return containsName(those, name) })
}

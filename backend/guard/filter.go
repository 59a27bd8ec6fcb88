package guard

import (
	"context"
	"errors"
	"strings"
	"sync"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// FilterCache remembers which row filters the database has accepted. One serves all calls on a connection.
type FilterCache struct{ seen sync.Map }

// predicate joins a relation's filters. They are the operator's SQL, so they need no grants and no shield applies.
func (a *analysis) predicate(ctx context.Context, relation *engine.Relation, filters []*policy.Shield) (string, error) {
	parts := make([]string, len(filters))
	for i, filter := range filters {
		part, err := a.bindFilter(ctx, relation, filter.Predicate)
		known, isFault := errors.AsType[*fault.Error](err)
		if isFault && known.Code != fault.Timeout && known.Code != fault.Unavailable {
			return "", brokenShield(filter, "does not fit %s: %v", relation.Object, err)
		}
		if err != nil {
			return "", err
		}
		parts[i] = part
	}
	return strings.Join(parts, " AND "), nil
}

// bindFilter qualifies a predicate's tables, and has the database check the predicate on its own. Otherwise, after
// one of its columns is dropped, that name could match a column of the client's enclosing query.
func (a *analysis) bindFilter(ctx context.Context, relation *engine.Relation, predicate string) (string, error) {
	clause, err := a.Dialect.Syntax().Clause("the predicate", predicate)
	if err != nil {
		return "", err
	}
	head := "SELECT 1 FROM " + engine.Qualified(a.Dialect, relation.Object) + " WHERE "
	t, err := a.parseRead(head+"("+clause+")", nil)
	if err == nil {
		t.resolved, err = a.Session.Resolve(ctx, t.Names, engine.ResolveOptions{})
	}
	if err == nil {
		err = a.qualify(t)
	}
	if err == nil {
		err = t.pinNames(relation)
	}
	if err != nil {
		return "", err
	}
	qualified := t.part(sqltext.Span{Start: len(head), End: len(t.sql)})
	var shape strings.Builder
	shape.WriteString(head + qualified)
	for _, read := range t.resolved.Relations {
		for _, column := range read.Columns {
			shape.WriteString("\x00" + column.Name + "\x00" + column.Type)
		}
		shape.WriteByte(1)
	}
	key := engine.Digest(shape.String())
	if _, seen := a.Filters.seen.Load(key); !seen {
		probe := engine.Query{SQL: head + qualified + " AND 1 = 0", MaxRows: 1}
		if err := a.Session.Query(ctx, probe, &engine.Strings{}); err != nil {
			return "", err
		}
		a.Filters.seen.Store(key, true)
	}
	return qualified, nil
}

// pinNames rewrites or refuses each name in a predicate that could match a column of the client's enclosing query.
func (t *text) pinNames(relation *engine.Relation) error {
	for _, loose := range t.Loose {
		switch column := relation.Column(loose.Name); {
		case column != nil && (loose.Edits != nil || column.Name == loose.Name):
			// the table's own column is found first
		case loose.Edits == nil:
			return fault.New(fault.Refused,
				"%[1]s is the name of a table there: write %[1]s.* for its whole row, or put its table before a column",
				loose.Name)
		default:
			t.edits = append(t.edits, loose.Edits...)
		}
	}
	return nil
}

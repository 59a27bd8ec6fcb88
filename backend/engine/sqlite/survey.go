package sqlite

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

var _ engine.Surveyor = (*session)(nil)

// maxExpansions bounds the views whose columns Survey lists. To name them, SQLite expands every view beneath, once
// for each path to it, so a few dozen views that each read the one before twice would take a minute.
const maxExpansions = 1000

// Survey reads the same entries as Resolve, which are true in the session's transaction.
func (s *session) Survey(ctx context.Context, wanted func(schema string) bool) ([]*engine.Relation, error) {
	if !wanted(mainSchema) {
		return nil, nil
	}
	var relations []*engine.Relation
	counted := map[*entry]int{}
	err := s.do(ctx, func() error {
		for _, e := range s.schema.entries {
			object := e.object()
			if e.kind == policy.Trigger || object.Reserve != policy.Ordinary {
				continue
			}
			relation := &engine.Relation{Object: object, ID: e.id}
			relations = append(relations, relation)
			if s.schema.expansions(e, counted) > maxExpansions {
				continue
			}
			columns, err := s.columnsOf(e)
			if err != nil {
				return err
			}
			relation.Key = primaryKey(columns)
			relation.Columns = make([]engine.Column, len(columns))
			for i, column := range columns {
				relation.Columns[i] = engine.Column{Name: column.Name, Type: column.Type}
			}
		}
		return nil
	})
	return relations, err
}

// expansions counts the paths from an entry to the views beneath it, itself included, up to just past maxExpansions.
func (s *schema) expansions(e *entry, counted map[*entry]int) int {
	if e == nil || e.kind != policy.View {
		return 0
	}
	if counted[e] == 0 {
		counted[e] = 1 // which also ends a circle
		total := 1
		for _, ref := range e.define().Relations {
			total += s.expansions(s.lookup(ref.Name), counted)
		}
		counted[e] = min(total, maxExpansions+1)
	}
	return counted[e]
}

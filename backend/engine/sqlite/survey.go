package sqlite

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// Survey reads the same entries as Resolve, which are true in the session's transaction. It leaves out the columns of
// views: to name them, SQLite expands every view beneath, once for each path to it.
func (s *session) Survey(ctx context.Context, wanted func(schema string) bool) ([]*engine.Relation, error) {
	if !wanted(mainSchema) {
		return nil, nil
	}
	var relations []*engine.Relation
	err := s.do(ctx, func() error {
		for _, e := range s.schema.entries {
			object := e.object()
			if e.kind == policy.Trigger || object.Reserve != policy.Ordinary {
				continue
			}
			relation := &engine.Relation{Object: object, ID: e.id}
			relations = append(relations, relation)
			if e.kind == policy.View {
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

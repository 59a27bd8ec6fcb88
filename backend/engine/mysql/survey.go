package mysql

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
)

// erTableSkipped is the warning with which information_schema leaves out a table that DDL is changing.
const erTableSkipped = "1684"

// Survey implements engine.Surveyor. It reads the same views of information_schema as Resolve does.
func (s *session) Survey(ctx context.Context, wanted func(schema string) bool) ([]*engine.Relation, error) {
	answers, err := s.must(ctx, "SELECT SCHEMA_NAME FROM information_schema.SCHEMATA")
	if err != nil {
		return nil, err
	}
	var schemas []string
	for _, row := range answers[0].rows {
		if !s.server.isSystemSchema(row[0]) && wanted(row[0]) {
			schemas = append(schemas, quoteString(row[0]))
		}
	}
	if len(schemas) == 0 {
		return nil, nil
	}
	where := " WHERE TABLE_SCHEMA IN (" + strings.Join(schemas, ", ") + ")"
	answers, err = s.must(ctx,
		"SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES"+where,
		"SHOW WARNINGS",
		"SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, COLUMN_KEY FROM information_schema.COLUMNS"+
			where+" ORDER BY ORDINAL_POSITION",
		"SHOW WARNINGS")
	if err != nil {
		return nil, err
	}
	for _, warning := range slices.Concat(answers[1].rows, answers[3].rows) {
		if warning[1] == erTableSkipped {
			return nil, engine.ErrStale
		}
	}

	var relations []*engine.Relation
	byTable := map[[2]string]*engine.Relation{}
	for _, row := range answers[0].rows {
		if !s.server.isSystemSchema(row[0]) && wanted(row[0]) { // IN also matches names that differ in case
			relation := &engine.Relation{Object: s.server.object(relationKind(row[2]), row[0], row[1])}
			relations = append(relations, relation)
			byTable[[2]string(row)] = relation
		}
	}
	for _, row := range answers[2].rows {
		relation := byTable[[2]string(row)]
		if relation == nil {
			continue
		}
		relation.Columns = append(relation.Columns, engine.Column{Name: row[2], Type: row[3]})
		if row[4] == "PRI" {
			relation.Key = append(relation.Key, row[2])
		}
	}
	slices.SortFunc(relations, func(a, b *engine.Relation) int { return byName(a.Object, b.Object) })
	return relations, nil
}

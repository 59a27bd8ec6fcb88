package mssql

import (
	"context"
	"strconv"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// surveyScript gives four results, each row starting with its result's tag and an object's id.
const surveyScript = `
SELECT 'object', o.object_id, SCHEMA_NAME(o.schema_id), o.name, RTRIM(o.type), ` + folds + `
	FROM sys.objects AS o WHERE o.type IN ('U', 'V', 'ET') AND o.is_ms_shipped = 0;
SELECT 'column', c.object_id, c.name, c.column_id, ` + typeColumns + `
	FROM sys.all_columns AS c WHERE c.object_id > 0 ORDER BY c.object_id, c.column_id;
SELECT 'key', i.object_id, COL_NAME(i.object_id, k.column_id)
	FROM sys.indexes AS i JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
	WHERE i.is_primary_key = 1 AND k.key_ordinal > 0 ORDER BY i.object_id, k.key_ordinal;
SELECT 'history', t.history_table_id, SCHEMA_NAME(t.schema_id), t.name
	FROM sys.tables AS t WHERE t.history_table_id IS NOT NULL;`

// Survey takes one round trip.
func (s *session) Survey(ctx context.Context, wanted func(schema string) bool) ([]*engine.Relation, error) {
	rows, err := s.rows(ctx, surveyScript)
	if err != nil {
		return nil, err
	}
	var relations []*engine.Relation
	byID := map[string]*engine.Relation{}
	for _, row := range rows {
		tag, id, cells := row[0], row[1], row[2:]
		switch relation := byID[id]; {
		case tag == "object":
			object := newObject(kindOf(cells[2]), cells[0], cells[1], caseRule(cells[3] == isTrue), false)
			if object.Reserve == policy.Ordinary && wanted(object.Schema) {
				byID[id] = &engine.Relation{Object: object, ID: id}
				relations = append(relations, byID[id])
			}
		case relation == nil:
		case tag == "column":
			column := engine.Column{Name: cells[0], Type: typeIn(cells[2:])}
			column.ID, _ = strconv.Atoi(cells[1]) // the column is an int
			relation.Columns = append(relation.Columns, column)
		case tag == "key":
			relation.Key = append(relation.Key, cells[0])
		case tag == "history":
			current := newObject(policy.Table, cells[0], cells[1], relation.Object.Case, false)
			relation.Ancestors = append(relation.Ancestors, current)
		}
	}
	return relations, nil
}

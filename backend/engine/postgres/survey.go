package postgres

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/policy"
)

// surveySQL lists the tables and views in the schemas $1, and all parents and children, as one is reached through the
// other. It builds each part as the relationFact and the familyFact do, so that a survey and Resolve agree.
var surveySQL = `SELECT n.nspname AS schema, c.relname AS name, c.relkind AS kind, c.oid,
  ` + extensionOf("c.oid") + ` AS extension,
  (SELECT json_agg(a ORDER BY a.number) FROM (
    SELECT attnum AS number, attname AS name, format_type(atttypid, atttypmod) AS type
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a) AS columns,
  (SELECT ` + columnNames("c.oid", "conkey") + `
    FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p') AS key,
  ` + ancestorsOf("c.oid") + ` AS ancestors
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND c.relpersistence <> 't'
  AND (n.nspname = ANY ($1::name[])
    OR c.oid IN (SELECT inhrelid FROM pg_inherits UNION SELECT inhparent FROM pg_inherits))
ORDER BY 1, 2`

type surveyRow struct {
	relationName
	OID       oid.OID
	Columns   []columnRow
	Key       []string
	Ancestors []relationName
}

func (s *session) Survey(ctx context.Context, wanted func(schema string) bool) ([]*engine.Relation, error) {
	all, err := ask[struct{ Name string }](ctx, s, "SELECT nspname AS name FROM pg_namespace")
	if err != nil {
		return nil, err
	}
	var schemas []string
	for _, schema := range all {
		if !isSystemSchema(schema.Name) && wanted(schema.Name) {
			schemas = append(schemas, schema.Name)
		}
	}
	rows, err := ask[surveyRow](ctx, s, surveySQL, textArray(schemas))
	if err != nil {
		return nil, err
	}
	var relations []*engine.Relation
	for _, row := range rows {
		if row.object().Reserve != policy.Ordinary {
			continue
		}
		relation := &engine.Relation{
			Object: row.object(), ID: row.OID.String(), Key: row.Key, Ancestors: objects(row.Ancestors),
		}
		for _, column := range row.Columns {
			surveyed := engine.Column{Name: column.Name, ID: column.Number, Type: column.Type}
			relation.Columns = append(relation.Columns, surveyed)
		}
		relations = append(relations, relation)
	}
	return relations, nil
}

package postgres

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/policy"
)

// ask runs one of our own queries, and decodes each row's columns into the fields of a T.
func ask[T any](ctx context.Context, s *session, sql string, args ...[]byte) ([]T, error) {
	var answer engine.Strings
	err := s.runInternal(ctx, func(b *batch) {
		b.run(pinPath, nil)
		b.run(statement{sql: "SELECT to_json(answer) FROM (" + sql + ") answer"}, &answer, args...)
	})
	if err != nil {
		return nil, err
	}
	rows := make([]T, len(answer.Rows))
	for i, row := range answer.Rows {
		decoded, err := decode[T](&fact{json: row[0]})
		if err != nil {
			return nil, err
		}
		rows[i] = *decoded
	}
	return rows, nil
}

func (s *session) Server(ctx context.Context) (engine.Server, error) {
	var answer engine.Strings
	const sql = "SELECT pg_catalog.current_database(), pg_catalog.current_schema(), CURRENT_USER"
	if err := s.runInternal(ctx, func(b *batch) { b.run(statement{sql: sql}, &answer) }); err != nil {
		return engine.Server{}, err
	}
	row := answer.Rows[0]
	return engine.Server{
		Product: "PostgreSQL", Version: s.conn.version(), Database: row[0], Schema: row[1], User: row[2],
	}, nil
}

func (s *session) Describe(ctx context.Context, relation *engine.Relation) (*engine.Description, error) {
	table, err := s.rowOf(ctx, relation)
	if err != nil {
		return nil, err
	}
	rows, err := ask[struct {
		engine.Description
		Keys []foreignKeyRow
	}](ctx, s, `SELECT obj_description(t.oid, 'pg_class') AS comment,
  CASE WHEN t.relkind = 'v' THEN -1 ELSE t.reltuples::int8 END AS estimatedrows,
  (SELECT json_object_agg(attname, pg_get_expr(adbin, adrelid))
    FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE adrelid = t.oid AND attgenerated = '') AS defaults,
  (SELECT json_object_agg(attname, description)
    FROM pg_description JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
    WHERE objoid = t.oid AND classoid = 'pg_class'::regclass) AS comments,
  (SELECT `+columnNames("t.oid", "conkey")+` FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p') AS primarykey,
  (SELECT json_agg(i ORDER BY i.name) FROM (
    SELECT (SELECT relname FROM pg_class WHERE oid = indexrelid) AS name, indisunique AS unique,
      pg_get_expr(indpred, indrelid, true) AS where,
      ARRAY(SELECT coalesce(
          (SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = indkey[n - 1]),
          pg_get_indexdef(indexrelid, n, true))
        FROM generate_series(1, indnkeyatts) n) AS columns
    FROM pg_index WHERE indrelid = t.oid AND indisvalid AND NOT indisprimary) i) AS indexes,
  `+foreignKeys("conrelid", " = t.oid")+` AS keys
FROM pg_class t WHERE t.oid = $1::oid`, []byte(table.OID.String()))
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, s.stale()
	}
	rows[0].ForeignKeys = foreignKeysOf(rows[0].Keys)
	return &rows[0].Description, nil
}

func (s *session) Sources(ctx context.Context, object policy.Object) (sources []engine.Source, err error) {
	const schema = "(SELECT oid FROM pg_namespace WHERE nspname = $1::text)"
	add := func(text string) { sources = append(sources, engine.Source{Text: text, Digest: engine.Digest(text)}) }
	name := [][]byte{[]byte(object.Schema), []byte(object.Name)}
	switch object.Kind { //nolint:exhaustive // the rest have no code
	case policy.View:
		var views []grammar.View
		views, err = ask[grammar.View](ctx, s, `SELECT pg_get_viewdef(oid) AS text FROM pg_class
WHERE relkind IN ('v', 'm') AND relname = $2::text AND relnamespace = `+schema, name...)
		for _, view := range views {
			add(view.Query())
		}
	case policy.Function, policy.Procedure:
		var routines []*routineRow
		routines, err = ask[*routineRow](ctx, s, `SELECT `+routineColumns+` FROM pg_proc p
WHERE p.proname = $2::text AND p.pronamespace = `+schema+` ORDER BY p.oid`, name...)
		for _, routine := range routines {
			if routine.Code != nil && routine.object().Kind == object.Kind {
				add(routine.Source())
			}
		}
	case policy.Trigger:
		const inSchema = " IN (SELECT oid FROM pg_class WHERE relnamespace = " + schema + ")"
		var triggers []triggerRow
		triggers, err = ask[triggerRow](ctx, s, triggerRows(`t.tgname = $2::text AND t.tgrelid`+inSchema)+` UNION ALL `+
			ruleRows(`w.rulename = $2::text AND w.ev_class`+inSchema), name...)
		for _, trigger := range triggers {
			add(trigger.Source())
		}
	}
	return sources, err
}

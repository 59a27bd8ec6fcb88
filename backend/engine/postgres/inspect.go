package postgres

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/fault"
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

// listed keeps users' own objects, and the server's in the schemas of $1.
func listed(catalogue, row string) string {
	return `((n.nspname = ANY ($1::text[]) OR n.nspname !~ '^pg_' AND n.nspname <> 'information_schema') AND NOT EXISTS
  (SELECT FROM pg_depend d
    WHERE d.classid = '` + catalogue + `'::regclass AND d.objid = ` + row + `.oid AND d.deptype = 'e'))`
}

func listingSQL(kind policy.Kind) string {
	relations := func(kinds string) string {
		return `SELECT n.nspname AS schema, c.relname AS name, e.description AS comment,
  ` + ancestorsOf("c.oid") + ` AS ancestors
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN pg_description e ON e.objoid = c.oid AND e.classoid = 'pg_class'::regclass AND e.objsubid = 0
WHERE c.relkind IN (` + kinds + `) AND c.relpersistence <> 't' AND ` + listed("pg_class", "c") + ` ORDER BY 1, 2`
	}
	routines := func(test string) string {
		return `SELECT n.nspname AS schema, p.proname AS name, min(obj_description(p.oid, 'pg_proc')) AS comment,
  string_agg(concat('(', pg_get_function_identity_arguments(p.oid), ')',
    ' RETURNS ' || pg_get_function_result(p.oid)), '; ' ORDER BY p.oid) AS signature
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
WHERE p.prokind ` + test + ` AND ` + listed("pg_proc", "p") + ` GROUP BY 1, 2 ORDER BY 1, 2`
	}
	// A user is a role that has LOGIN. Any other is both a role and a group.
	roles := func(test string) string {
		return `SELECT r.rolname AS name, shobj_description(r.oid, 'pg_authid') AS comment,
  (SELECT array_agg(DISTINCT pg_get_userbyid(member)) FROM pg_auth_members WHERE roleid = r.oid) AS members
FROM pg_roles r WHERE ` + test + ` AND r.rolname !~ '^pg_' AND $1::text[] IS NOT NULL ORDER BY 1`
	}
	switch kind {
	case policy.Table:
		return relations("'r', 'p', 'f'")
	case policy.View:
		return relations("'v', 'm'")
	case policy.Function:
		return routines("<> 'p'")
	case policy.Procedure:
		return routines("= 'p'")
	case policy.Trigger:
		return `SELECT n.nspname AS schema, t.name, string_agg(c.relname, ', ' ORDER BY c.relname) AS signature
FROM (SELECT tgname, tgrelid FROM pg_trigger WHERE NOT tgisinternal
    UNION SELECT rulename, ev_class FROM pg_rewrite WHERE ev_type <> '1') t (name, relation)
  JOIN pg_class c ON c.oid = t.relation JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE ` + listed("pg_class", "c") + ` GROUP BY 1, 2 ORDER BY 1, 2`
	case policy.User:
		return roles("r.rolcanlogin")
	case policy.Role, policy.Group:
		return roles("NOT r.rolcanlogin")
	case policy.Database:
		return `SELECT datname AS name, shobj_description(oid, 'pg_database') AS comment FROM pg_database
WHERE datallowconn AND NOT datistemplate AND $1::text[] IS NOT NULL ORDER BY 1`
	}
	return ""
}

func (s *session) Objects(ctx context.Context, kind policy.Kind, systemSchemas []string) ([]engine.Entry, error) {
	sql := listingSQL(kind)
	if sql == "" {
		return nil, fault.New(fault.Refused, "PostgreSQL has no %s objects", kind)
	}
	rows, err := ask[struct {
		Schema, Name, Comment, Signature string
		Ancestors                        []relationName
		Members                          []string
	}](ctx, s, sql, textArray(systemSchemas))
	entries := make([]engine.Entry, len(rows))
	for i, row := range rows {
		entries[i] = engine.Entry{
			Object: objectIn(kind, row.Schema, row.Name), Ancestors: objects(row.Ancestors), Comment: row.Comment,
			Signature: row.Signature, Members: row.Members,
		}
	}
	return entries, err
}

func (s *session) Columns(ctx context.Context, filter engine.ColumnFilter) (columns []engine.ColumnEntry, err error) {
	test, args := `strpos(lower(a.attname::text COLLATE "default"), lower($1)) > 0`, [][]byte{[]byte(filter.Fragment)}
	if filter.Of != nil {
		var schemas, names []string
		for _, object := range filter.Of {
			schemas, names = append(schemas, object.Schema), append(names, object.Name)
		}
		test = `(n.nspname, c.relname) IN (SELECT * FROM unnest($1::name[], $2::name[]))`
		args = [][]byte{textArray(schemas), textArray(names)}
	}
	err = s.runInternal(ctx, func(b *batch) {
		b.run(pinPath, nil)
		b.run(statement{sql: `SELECT n.nspname, c.relname, c.relkind, a.attname, format_type(a.atttypid, a.atttypmod),
  ` + extensionOf("c.oid") + `
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE a.attnum > 0 AND NOT a.attisdropped AND c.relkind IN ('r', 'p', 'f', 'v', 'm') AND c.relpersistence <> 't'
  AND ` + test + `
ORDER BY 1, 2, a.attnum`}, engine.EachRow(func(cells []engine.Cell) bool {
			text := func(i int) string { return string(cells[i].Bytes) }
			of := relationName{Schema: text(0), Name: text(1), Kind: text(2), Extension: text(5)}
			columns = append(columns, engine.ColumnEntry{Of: of.object(), Name: text(3), Type: text(4)})
			return true
		}), args...)
	})
	return columns, err
}

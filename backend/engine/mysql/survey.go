package mysql

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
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
	tables, err := s.listWhole(ctx, "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES"+where)
	if err != nil {
		return nil, err
	}
	var relations []*engine.Relation
	byTable := map[[2]string]*engine.Relation{}
	views := []string{"''"}
	for _, row := range tables {
		relation := &engine.Relation{Object: s.server.object(relationKind(row[2]), row[0], row[1])}
		if relation.Object.Kind == policy.View {
			views = append(views, quoteString(row[0]+"\x00"+row[1]))
		}
		if !s.server.isSystemSchema(row[0]) && wanted(row[0]) { // IN also matches names that differ in case
			relations = append(relations, relation)
			byTable[[2]string(row)] = relation
		}
	}
	// To name a view's columns, MariaDB would open all that lies beneath it, by every path.
	where += ` AND CAST(CONCAT(TABLE_SCHEMA, '\0', TABLE_NAME) AS BINARY) NOT IN (` + strings.Join(views, ", ") + ")"
	columns, err := s.listWhole(ctx, `SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, COLUMN_KEY
		FROM information_schema.COLUMNS`+where+" ORDER BY ORDINAL_POSITION")
	if err != nil {
		return nil, err
	}
	for _, row := range columns {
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

// listWhole returns engine.ErrStale in place of a listing that leaves out a table.
func (s *session) listWhole(ctx context.Context, question string) ([][]string, error) {
	answers, err := s.must(ctx, question, "SHOW WARNINGS")
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(answers[1].rows, func(warning []string) bool { return warning[1] == erTableSkipped }) {
		return nil, engine.ErrStale
	}
	return answers[0].rows, nil
}

// StorageIDs implements engine.StorageNamer with InnoDB's table IDs, which only an account with PROCESS sees.
func (s *session) StorageIDs(ctx context.Context, tables []policy.Object) ([]string, error) {
	const mostListed = 100
	question := "SELECT NAME, TABLE_ID FROM information_schema.INNODB_TABLES"
	if s.server.mariaDB {
		question = "SELECT NAME, TABLE_ID FROM information_schema.INNODB_SYS_TABLES"
	}
	names, quoted := make([]string, len(tables)), []string{"''"}
	for i, table := range tables {
		names[i] = table.Schema + "/" + table.Name
		quoted = append(quoted, quoteString(names[i]))
	}
	if len(tables) <= mostListed {
		question += " WHERE NAME IN (" + strings.Join(quoted, ", ") + ")"
	}
	answers, err := s.ask(ctx, question)
	if err != nil {
		return nil, err
	}
	byName := map[string]string{}
	for _, row := range answers[0].rows { // none after a refusal
		byName[row[0]] = row[1]
	}
	ids := make([]string, len(tables))
	for i, name := range names {
		ids[i] = byName[name]
	}
	return ids, nil
}

package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// Server implements engine.Inspector.
func (s *session) Server(ctx context.Context) (engine.Server, error) {
	if _, err := s.must(ctx, "DO 1"); err != nil { // a pooled connection proves nothing
		return engine.Server{}, err
	}
	found := s.engine.server.Load()
	info := engine.Server{Product: "MySQL", Database: found.database, Schema: found.database}
	info.User = splitAccount(found.account).user
	if info.Version, _, _ = strings.Cut(found.version, "-"); found.mariaDB {
		info.Product = "MariaDB"
	}
	return info, nil
}

// Objects implements engine.Inspector.
func (s *session) Objects(ctx context.Context, kind policy.Kind, system []string) ([]engine.Entry, error) {
	var sql string // schema, name, comment, signature
	switch kind {
	case policy.Table, policy.View:
		return s.relationEntries(ctx, kind, system)
	case policy.Trigger:
		sql = "SELECT TRIGGER_SCHEMA, TRIGGER_NAME, '', EVENT_OBJECT_TABLE FROM information_schema.TRIGGERS" +
			outsideSystem("EVENT_OBJECT_SCHEMA", system)
	case policy.Database:
		sql = "SELECT '', SCHEMA_NAME, '', '' FROM information_schema.SCHEMATA" + outsideSystem("SCHEMA_NAME", system)
	case policy.Function, policy.Procedure:
		return s.routines(ctx, kind, system)
	case policy.Role, policy.User, policy.Group:
		return s.principalEntries(ctx, kind)
	}
	answers, err := s.must(ctx, sql)
	if err != nil {
		return nil, err
	}
	return s.entries(kind, answers[0].rows), nil
}

func (s *session) relationEntries(ctx context.Context, kind policy.Kind, system []string) ([]engine.Entry, error) {
	var entries []engine.Entry
	all, err := s.relations(ctx, system)
	for _, relation := range all {
		if relation.object.Kind == kind {
			entries = append(entries, engine.Entry{Object: relation.object})
		}
	}
	return entries, err
}

func (s *session) entries(kind policy.Kind, rows [][]string) []engine.Entry {
	entries := make([]engine.Entry, len(rows))
	for i, row := range rows {
		entries[i] = engine.Entry{Object: s.server.object(kind, row[0], row[1]), Comment: row[2], Signature: row[3]}
	}
	slices.SortFunc(entries, func(a, b engine.Entry) int { return byName(a.Object, b.Object) })
	return entries
}

func (s *session) routines(ctx context.Context, kind policy.Kind, system []string) ([]engine.Entry, error) {
	ofKind := " AND ROUTINE_TYPE = '" + strings.ToUpper(string(kind)) + "'"
	answers, err := s.must(ctx,
		"SELECT ROUTINE_SCHEMA, ROUTINE_NAME, ROUTINE_COMMENT, DTD_IDENTIFIER FROM information_schema.ROUTINES"+
			outsideSystem("ROUTINE_SCHEMA", system)+ofKind,
		"SELECT SPECIFIC_SCHEMA, SPECIFIC_NAME, PARAMETER_MODE, PARAMETER_NAME, DTD_IDENTIFIER"+
			" FROM information_schema.PARAMETERS"+
			outsideSystem("SPECIFIC_SCHEMA", system)+ofKind+" AND ORDINAL_POSITION > 0 ORDER BY ORDINAL_POSITION")
	if err != nil {
		return nil, err
	}
	parameters := map[[2]string][]string{}
	for _, row := range answers[1].rows {
		routine := [2]string(row)
		parameters[routine] = append(parameters[routine], strings.TrimPrefix(strings.Join(row[2:], " "), "IN "))
	}
	for _, row := range answers[0].rows {
		signature := "(" + strings.Join(parameters[[2]string(row)], ", ") + ")"
		if row[3] != "" {
			signature += " RETURNS " + row[3]
		}
		row[3] = signature
	}
	return s.entries(kind, answers[0].rows), nil
}

// Describe implements engine.Inspector.
func (s *session) Describe(ctx context.Context, relation *engine.Relation) (*engine.Description, error) {
	where := inTable(relation.Object.Schema, relation.Object.Name)
	// MariaDB prints a default as SQL, and MySQL a constant one as its bare value.
	defaultValue, indexPart := "NULLIF(COLUMN_DEFAULT, 'NULL')", "COLUMN_NAME"
	if !s.server.mariaDB {
		defaultValue = `IF(COLUMN_DEFAULT IS NULL OR EXTRA LIKE '%DEFAULT_GENERATED%' OR NUMERIC_PRECISION IS NOT NULL,
			COLUMN_DEFAULT, QUOTE(COLUMN_DEFAULT))`
		indexPart = "COALESCE(COLUMN_NAME, EXPRESSION)"
	}
	answers, err := s.must(ctx, append(referencesQuestions(relation.Object),
		"SELECT TABLE_COMMENT, TABLE_ROWS FROM information_schema.TABLES"+where+" AND TABLE_TYPE <> 'VIEW'",
		"SELECT COLUMN_NAME, "+defaultValue+", COLUMN_COMMENT FROM information_schema.COLUMNS"+where,
		"SELECT INDEX_NAME, NON_UNIQUE, "+indexPart+" FROM information_schema.STATISTICS"+where+
			" ORDER BY INDEX_NAME, SEQ_IN_INDEX")...)
	if err != nil {
		return nil, err
	}
	d := &engine.Description{Defaults: map[string]string{}, Comments: map[string]string{}}
	d.Comment = answers[2].cell(0, 0)
	if d.EstimatedRows, err = strconv.ParseInt(answers[2].cell(0, 1), 10, 64); err != nil {
		d.EstimatedRows = -1
	}
	d.ForeignKeys, _ = s.server.foreignKeys(answers[0], answers[1])
	for _, row := range answers[3].rows {
		if row[1] != "" {
			d.Defaults[row[0]] = row[1]
		}
		if row[2] != "" {
			d.Comments[row[0]] = row[2]
		}
	}
	for _, parts := range groupBy(answers[4].rows, 1) {
		index := engine.Index{Name: parts[0][0], Unique: parts[0][1] == "0"}
		for _, part := range parts {
			index.Columns = append(index.Columns, part[2])
		}
		if index.Name == "PRIMARY" {
			d.PrimaryKey = index.Columns
		} else {
			d.Indexes = append(d.Indexes, index)
		}
	}
	return d, nil
}

// Sources implements engine.Inspector.
func (s *session) Sources(ctx context.Context, object policy.Object) ([]engine.Source, error) {
	if object.Kind == policy.Trigger {
		answers, err := s.ask(ctx, showTrigger(object))
		if err != nil || answers[0].failure.is(erNoSuchTrigger, erUnknownDatabase) {
			return nil, err
		}
		return []engine.Source{{Text: answers[0].cell(0, 2), Digest: s.server.readCode(object, answers[0]).Digest}}, nil
	}
	key := cacheKey{subject: aRelation, name: engine.Name{Schema: object.Schema, Object: object.Name}}
	if object.Kind == policy.Function {
		key.subject = aFunction
	} else if object.Kind == policy.Procedure {
		key.subject = aProcedure
	}
	questions := s.questions(key)
	answers, err := s.ask(ctx, questions...)
	if err != nil {
		return nil, err
	}
	e, err := s.load(key, questions, answers)
	if err != nil {
		return nil, err
	}
	isView := object.Kind == policy.View && e.relation != nil && e.relation.Object.Kind == policy.View
	if e.routine == nil && !isView {
		return nil, nil
	}
	return []engine.Source{e.source}, nil
}

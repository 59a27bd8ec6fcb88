package mssql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/policy"
)

const (
	isTrue = "1"
	// folds is 1 where the catalogue ignores case.
	folds = `CASE WHEN SCHEMA_ID(N'DBO') IS NULL THEN 0 ELSE 1 END`
	// comments joins a comment as p, given the conditions on p.major_id and p.minor_id that follow it.
	comments    = `LEFT JOIN sys.extended_properties AS p ON p.class = 1 AND p.name = N'MS_Description' AND `
	commentText = `CAST(p.value AS nvarchar(4000))`
)

func (s *session) Server(ctx context.Context) (engine.Server, error) {
	rows, err := s.rows(ctx,
		`SELECT CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)), DB_NAME(), SCHEMA_NAME(), SUSER_SNAME();`)
	if err != nil || len(rows) == 0 {
		return engine.Server{}, err
	}
	row := rows[0]
	return engine.Server{Product: "SQL Server", Version: row[0], Database: row[1], Schema: row[2], User: row[3]}, nil
}

func (s *session) Objects(ctx context.Context, kind policy.Kind, systemSchemas []string) ([]engine.Entry, error) {
	if !kind.InSchema() {
		return s.principals(ctx, kind)
	}
	view, visible := "sys.objects", "o.is_ms_shipped = 0"
	for i := range systemSchemas {
		view = "sys.all_objects"
		visible = visible + " OR o.schema_id = SCHEMA_ID(" + placeholder(i+1) + ")"
	}
	rows, err := s.rows(ctx,
		`SELECT SCHEMA_NAME(o.schema_id), o.name, `+folds+`, CAST(o.is_ms_shipped AS int), `+commentText+`,
			OBJECT_NAME(NULLIF(o.parent_object_id, 0)), o.object_id, RTRIM(o.type)
		FROM `+view+` AS o `+comments+`p.major_id = o.object_id AND p.minor_id = 0
		WHERE o.type IN (`+objectTypes(kind)+`) AND (`+visible+`) ORDER BY 1, 2;`, systemSchemas...)
	if err != nil {
		return nil, err
	}
	var details map[string][][]string
	switch kind {
	case policy.Function, policy.Procedure:
		details, err = s.grouped(ctx, `SELECT c.object_id, `+typeColumns+`, c.name, CAST(c.is_output AS int)
			FROM sys.all_parameters AS c WHERE c.object_id > 0 ORDER BY c.object_id, c.parameter_id;`)
	case policy.Table:
		details, err = s.grouped(ctx,
			`SELECT t.history_table_id, SCHEMA_NAME(t.schema_id), t.name FROM sys.tables AS t
				WHERE t.history_table_id IS NOT NULL;`)
	default:
	}
	entries := make([]engine.Entry, len(rows))
	for i, row := range rows {
		entry := &entries[i]
		entry.Object = newObject(kind, row[0], row[1], caseRule(row[2] == isTrue), row[3] == isTrue)
		entry.Comment = row[4]
		switch kind {
		case policy.Trigger:
			entry.Signature = row[5]
		case policy.Function, policy.Procedure:
			entry.Signature = signature(row[7], details[row[6]])
		default:
			for _, current := range details[row[6]] {
				entry.Ancestors = append(entry.Ancestors,
					newObject(kind, current[0], current[1], entry.Object.Case, false))
			}
		}
	}
	return entries, err
}

// grouped runs a query, and files the rest of each row under its first cell.
func (s *session) grouped(ctx context.Context, sql string) (map[string][][]string, error) {
	rows, err := s.rows(ctx, sql)
	groups := map[string][][]string{}
	for _, row := range rows {
		groups[row[0]] = append(groups[row[0]], row[1:])
	}
	return groups, err
}

// typeIn renders the type in the cells of typeColumns.
func typeIn(cells []string) string {
	number := func(i int) int {
		n, _ := strconv.Atoi(cells[i])
		return n
	}
	return formatType(cells[0], number(1), number(2), number(3))
}

func signature(objectType string, parameters [][]string) string {
	var arguments []string
	result := ""
	if slices.Contains([]string{"IF", "TF", "FT"}, objectType) {
		result = " RETURNS TABLE"
	}
	for _, parameter := range parameters {
		switch name, sqlType := parameter[4], typeIn(parameter); {
		case name == "":
			result = " RETURNS " + sqlType
		case parameter[5] == isTrue:
			arguments = append(arguments, name+" "+sqlType+" OUTPUT")
		default:
			arguments = append(arguments, name+" "+sqlType)
		}
	}
	return "(" + strings.Join(arguments, ", ") + ")" + result
}

func (s *session) Columns(ctx context.Context, filter engine.ColumnFilter) ([]engine.ColumnEntry, error) {
	const query = `SELECT SCHEMA_NAME(o.schema_id), o.name, RTRIM(o.type), ` + folds + `,
			CAST(o.is_ms_shipped AS int), c.name, ` + typeColumns + `
		FROM sys.all_objects AS o JOIN sys.all_columns AS c ON c.object_id = o.object_id
			WHERE o.type IN ('U', 'V', 'ET') AND `
	const order = ` ORDER BY 1, 2, c.column_id;`
	var rows [][]string
	var err error
	if len(filter.Of) == 0 {
		rows, err = s.rows(ctx,
			query+`o.is_ms_shipped = 0 AND (@p1 = N'' OR CHARINDEX(LOWER(@p1), LOWER(c.name)) > 0)`+order,
			filter.Fragment)
	}
	for objects := range slices.Chunk(filter.Of, plainKeys) {
		ids := make([]string, len(objects))
		names := make([]string, len(objects))
		for i, object := range objects {
			ids[i] = "OBJECT_ID(" + placeholder(i+1) + ")"
			names[i] = engine.Qualified(s.db, object)
		}
		more, err := s.rows(ctx, query+`o.object_id IN (`+strings.Join(ids, ", ")+`)`+order, names...)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	entries := make([]engine.ColumnEntry, len(rows))
	for i, row := range rows {
		of := newObject(kindOf(row[2]), row[0], row[1], caseRule(row[3] == isTrue), row[4] == isTrue)
		entries[i] = engine.ColumnEntry{Of: of, Name: row[5], Type: typeIn(row[6:])}
	}
	return entries, err
}

func (s *session) Describe(ctx context.Context, relation *engine.Relation) (*engine.Description, error) {
	name := engine.Qualified(s.db, relation.Object)
	facts, err := s.rows(ctx, `DECLARE @id int = OBJECT_ID(@p1);
		SELECT 'comment', COL_NAME(@id, p.minor_id), `+commentText+` FROM sys.extended_properties AS p
			WHERE p.class = 1 AND p.name = N'MS_Description' AND p.major_id = @id;
		SELECT 'default', COL_NAME(@id, d.parent_column_id), d.definition FROM sys.default_constraints AS d
			WHERE d.parent_object_id = @id;
		SELECT 'rows', N'', SUM(t.rows) FROM sys.partitions AS t WHERE t.object_id = @id AND t.index_id IN (0, 1);
		SELECT 'index', i.name, COL_NAME(@id, k.column_id), CAST(i.is_unique AS int), CAST(i.is_primary_key AS int),
		i.filter_definition
			FROM sys.indexes AS i JOIN sys.index_columns AS k ON k.object_id = @id AND k.index_id = i.index_id
			WHERE i.object_id = @id AND i.index_id > 0 AND i.is_hypothetical = 0 AND (k.key_ordinal > 0 OR i.type > 2)
			ORDER BY i.index_id, k.key_ordinal, k.index_column_id;`, name)
	if err != nil {
		return nil, err
	}
	description := &engine.Description{EstimatedRows: -1, Defaults: map[string]string{}, Comments: map[string]string{}}
	for _, row := range facts {
		switch what, of, value := row[0], row[1], row[2]; {
		case what == "comment" && of == "":
			description.Comment = value
		case what == "comment":
			description.Comments[of] = value
		case what == "default" && value != "":
			description.Defaults[of] = value
		case what == "rows":
			if count, err := strconv.ParseInt(value, 10, 64); err == nil {
				description.EstimatedRows = count
			}
		case what == "index":
			addIndexColumn(description, row[1:])
		}
	}
	effects, err := s.Effects(ctx, relation)
	if err != nil {
		return nil, err
	}
	description.ForeignKeys = effects.References
	return description, nil
}

func addIndexColumn(description *engine.Description, row []string) {
	name, column, unique, primary, where := row[0], row[1], row[2] == isTrue, row[3] == isTrue, row[4]
	if primary {
		description.PrimaryKey = append(description.PrimaryKey, column)
		return
	}
	if last := len(description.Indexes) - 1; last < 0 || description.Indexes[last].Name != name {
		description.Indexes = append(description.Indexes, engine.Index{Name: name, Unique: unique, Where: where})
	}
	index := &description.Indexes[len(description.Indexes)-1]
	index.Columns = append(index.Columns, column)
}

func (s *session) Sources(ctx context.Context, object policy.Object) ([]engine.Source, error) {
	rows, err := s.rows(ctx, `DECLARE @id int = OBJECT_ID(@p1);
		SELECT o.name, (SELECT m.definition FROM sys.sql_modules AS m WHERE m.object_id = @id) FROM sys.objects AS o
		WHERE o.object_id = @id AND o.type IN (`+objectTypes(object.Kind)+`);`, engine.Qualified(s.db, object))
	sources := make([]engine.Source, len(rows))
	for i, row := range rows {
		if row[1] != "" {
			sources[i] = engine.Source{Text: row[1], Digest: engine.Digest(row[1])}
		}
	}
	return sources, err
}

func (s *session) MissingGrants(ctx context.Context) ([]string, error) {
	rows, err := s.rows(ctx, `SELECT USER_NAME() WHERE CASE WHEN `+seesDefinitions+` THEN 1 ELSE 0 END = 0;`)
	if len(rows) == 0 {
		return nil, err
	}
	return []string{"GRANT VIEW DEFINITION TO " + tsql.Quote(rows[0][0]) + ";"}, err
}

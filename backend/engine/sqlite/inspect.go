package sqlite

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/sqlc-dev/meyer/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/policy"
)

// maxCounted is how many rows Describe counts before it falls back on ANALYZE's figure.
const maxCounted = 100_000

func (s *session) Server(ctx context.Context) (engine.Server, error) {
	server := engine.Server{Product: "SQLite", Database: filepath.Base(s.config.Database), Schema: mainSchema}
	err := s.do(ctx, func() error {
		return s.each("SELECT sqlite_version()", func(row *sqlite3.Stmt) { server.Version = row.ColumnText(0) })
	})
	return server, err
}

func (s *session) Objects(
	_ context.Context, kind policy.Kind, systemSchemas []string,
) (entries []engine.Entry, err error) {
	switch kind {
	case policy.Table, policy.View, policy.Trigger:
	case policy.Database:
		return nil, nil
	default:
		return nil, unsupported(kind)
	}
	withSystem := containsName(systemSchemas, mainSchema)
	for _, e := range s.schema.entries {
		listed := engine.Entry{Object: e.object()}
		if kind == policy.Trigger {
			listed.Signature = e.table
		}
		if e.kind == kind && (withSystem || listed.Object.Reserve == policy.Ordinary) {
			entries = append(entries, listed)
		}
	}
	slices.SortFunc(entries, func(a, b engine.Entry) int { return strings.Compare(a.Object.Name, b.Object.Name) })
	return entries, nil
}

func (s *session) Columns(ctx context.Context, filter engine.ColumnFilter) (entries []engine.ColumnEntry, err error) {
	fragment := strings.ToLower(filter.Fragment)
	if len(filter.Of) > 0 {
		fragment = ""
	}
	err = s.do(ctx, func() error {
		for _, e := range s.candidates(filter.Of, fragment) {
			columns, err := s.columnsOf(e)
			if err != nil {
				return err
			}
			of := e.object()
			for _, column := range columns {
				if strings.Contains(strings.ToLower(column.Name), fragment) {
					entries = append(entries, engine.ColumnEntry{Of: of, Name: column.Name, Type: column.Type})
				}
			}
		}
		return nil
	})
	return entries, err
}

// candidates passes over the tables whose CREATE statement does not hold the fragment.
func (s *session) candidates(of []policy.Object, fragment string) (found []*entry) {
	for _, o := range of {
		if e := s.schema.lookup(engine.Name{Schema: o.Schema, Object: o.Name}); e != nil {
			found = append(found, e)
		}
	}
	if len(of) > 0 {
		return found
	}
	escaped := strings.ContainsAny(fragment, "\"'`")
	for _, e := range s.schema.entries {
		unsearchable := e.kind == policy.View || e.virtual != nil || escaped
		if e.kind != policy.Trigger && (unsearchable || strings.Contains(strings.ToLower(e.sql), fragment)) {
			found = append(found, e)
		}
	}
	return found
}

func (s *session) Describe(ctx context.Context, relation *engine.Relation) (*engine.Description, error) {
	description := &engine.Description{EstimatedRows: -1, Defaults: map[string]string{}}
	err := s.do(ctx, func() error {
		e, layout, err := s.entryOf(relation)
		if err != nil {
			return err
		}
		for _, column := range e.columns {
			if column.defaultValue != "" {
				description.Defaults[column.Name] = column.defaultValue
			}
		}
		description.PrimaryKey = layout.primaryKey
		for _, index := range layout.indexes {
			if !index.primary {
				described, err := s.describeIndex(index)
				if err != nil {
					return err
				}
				description.Indexes = append(description.Indexes, described)
			}
		}
		description.ForeignKeys, err = s.foreignKeysFrom(e)
		if err == nil && e.kind == policy.Table && e.virtual == nil {
			description.EstimatedRows, err = s.estimateRows(e)
		}
		return err
	})
	return description, err
}

func (h *handle) describeIndex(i index) (engine.Index, error) {
	described := engine.Index{Name: i.name, Columns: slices.Clone(i.columns), Unique: i.unique}
	if !i.partial && !slices.Contains(i.columns, "") {
		return described, nil
	}
	var sql string
	err := h.each("SELECT sql FROM main.sqlite_schema WHERE type = 'index' AND name = "+quoteText(i.name),
		func(row *sqlite3.Stmt) { sql = row.ColumnText(0) })
	if err != nil {
		return described, err
	}
	stmt, err := grammar.ParseStored[*ast.CreateIndexStmt](sql)
	if err != nil {
		return described, err
	}
	for at, term := range stmt.Columns {
		if described.Columns[at] == "" {
			described.Columns[at] = sql[term.Expr.Pos():term.Expr.End()]
		}
	}
	if stmt.Where != nil {
		described.Where = sql[stmt.Where.Pos():stmt.Where.End()]
	}
	return described, nil
}

func (h *handle) estimateRows(table *entry) (rows int64, err error) {
	keep := func(row *sqlite3.Stmt) { rows = row.ColumnInt64(0) }
	count := fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d)", qualified(table.name), maxCounted+1)
	err = h.each(count, keep)
	if err != nil || rows <= maxCounted {
		return rows, err
	}
	rows = -1
	if h.schema.find("sqlite_stat1") != nil {
		err = h.each("SELECT CAST(stat AS INTEGER) FROM main.sqlite_stat1 WHERE tbl = "+quoteText(table.name)+
			" ORDER BY 1 DESC LIMIT 1", keep)
	}
	return rows, err
}

func (s *session) Sources(_ context.Context, o policy.Object) (sources []engine.Source, err error) {
	if o.Kind == policy.Function || o.Kind == policy.Procedure {
		return nil, unsupported(o.Kind)
	}
	name := fold(o.Name)
	for _, e := range s.schema.entries {
		if e.kind == o.Kind && len(e.name) == len(name) && fold(e.name) == name && fold(o.Schema) == mainSchema {
			sources = append(sources, engine.Source{Text: e.sql, Digest: engine.Digest(e.sql)})
		}
	}
	return sources, nil
}

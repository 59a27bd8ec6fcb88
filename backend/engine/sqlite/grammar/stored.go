package grammar

import (
	"github.com/sqlc-dev/meyer/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// ParseStored reads a statement of sqlite_schema.
func ParseStored[T ast.Stmt](sql string) (stmt T, err error) {
	if len(sql) > sqltext.DefinitionLimits.Bytes {
		return stmt, fault.New(fault.Refused, "the definition is too long")
	}
	parsed, err := parseOne(sql)
	stmt, expected := parsed.(T)
	if err == nil && !expected {
		err = fault.New(fault.Refused, "the definition is not of the kind that the schema says")
	}
	return stmt, err
}

// ReadView reads a CREATE VIEW, and then its SELECT alone, so that the spans refer to that.
func ReadView(sql string) (*engine.Definition, error) {
	view, err := ParseStored[*ast.CreateViewStmt](sql)
	if err != nil {
		return nil, err
	}
	definition, err := ReadSelect(sql[view.Select.Pos():view.Select.End()])
	if err != nil {
		return nil, err
	}
	definition.Digest = engine.Digest(sql)
	definition.Inlinable = true
	for _, column := range view.Columns {
		definition.Columns = append(definition.Columns, column.Name.Name)
	}
	return definition, nil
}

// ReadSelect makes a definition of one SELECT.
func ReadSelect(text string) (*engine.Definition, error) {
	query, err := ParseStored[*ast.SelectStmt](text)
	if err != nil {
		return nil, err
	}
	names, err := NamesIn(text, query)
	return &engine.Definition{Text: text, Names: names, Scope: engine.Scope{MainSchema}}, err
}

// Unreadable makes the definition of code whose names cannot be told.
func Unreadable(sql, why string) *engine.Definition {
	return &engine.Definition{Text: sql, Digest: engine.Digest(sql), Unreadable: why}
}

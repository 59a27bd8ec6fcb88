package sqlite

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

const createViewVerb = "CREATE VIEW "

func (dialect) Create(spec engine.CreateSpec) (*engine.Creation, error) {
	switch spec.Object.Kind {
	case policy.Table:
		return createTable(spec)
	case policy.View:
		return createView(spec)
	default:
		return nil, unsupported(spec.Object.Kind)
	}
}

func createView(spec engine.CreateSpec) (*engine.Creation, error) {
	tokens, err := grammar.Syntax.Scan(spec.Body, sqltext.ClientLimits)
	if err != nil {
		return nil, err
	}
	if _, err := engine.ParseView(dialect{}, spec.Body); err != nil {
		return nil, err
	}
	tokens = slices.DeleteFunc(tokens, func(t sqltext.Token) bool { return t.Is(";") })
	sql := createViewVerb + qualified(spec.Object.Name) + " AS " + spec.Body[tokens[0].Start:tokens[len(tokens)-1].End]
	definition, err := grammar.ReadView(sql)
	if err != nil {
		return nil, err
	}
	return &engine.Creation{SQL: sql, Definition: definition}, nil
}

func createTable(spec engine.CreateSpec) (*engine.Creation, error) {
	if len(spec.Columns) == 0 {
		return nil, fault.New(fault.Invalid, "a table needs at least one column")
	}
	var parts []string
	key := spec.PrimaryKey
	for _, column := range spec.Columns {
		if column.Identity {
			if len(spec.PrimaryKey) > 1 || len(spec.PrimaryKey) == 1 && fold(spec.PrimaryKey[0]) != fold(column.Name) {
				return nil, fault.New(fault.Invalid, "in SQLite an identity column must be the whole primary key")
			}
			key = nil
		}
		// SQLite would let a primary key hold NULL.
		column.Nullable = column.Nullable && !containsName(spec.PrimaryKey, column.Name)
		part, err := columnDefinition(column)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	sql := engine.CreateTable(dialect{}, spec.Object, parts, key)
	stmt, err := grammar.ParseStored[*ast.CreateTableStmt](sql)
	if err != nil {
		return nil, err
	}
	names, err := grammar.NamesIn(sql, stmt)
	if err != nil {
		return nil, err
	}
	return &engine.Creation{
		SQL: sql, Definition: &engine.Definition{Text: sql, Names: names, Digest: engine.Digest(sql)},
	}, nil
}

func columnDefinition(column engine.ColumnSpec) (string, error) {
	typeName, err := grammar.Syntax.Clause("type", column.Type)
	if err != nil {
		return "", err
	}
	if !grammar.IsTypeName(typeName) {
		return "", fault.New(fault.Invalid, "the type of column %s must be a type's name and nothing else",
			column.Name).
			WithHint("Use INTEGER, REAL, TEXT, BLOB or NUMERIC, for example.")
	}
	if column.Identity {
		if !strings.Contains(fold(typeName), "int") || column.Default != "" {
			return "", fault.New(fault.Invalid, "the identity column %s must be an integer without a default",
				column.Name)
		}
		return quote(column.Name) + " INTEGER PRIMARY KEY AUTOINCREMENT", nil
	}
	text := quote(column.Name) + " " + typeName
	if !column.Nullable {
		text += " NOT NULL"
	}
	if column.Default == "" {
		return text, nil
	}
	value, err := grammar.Syntax.Clause("default", column.Default)
	return text + " DEFAULT (" + value + ")", err
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return fold(other) == fold(name) })
}

package mssql

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func (d dialect) Create(spec engine.CreateSpec) (*engine.Creation, error) {
	if strings.HasPrefix(spec.Object.Name, "#") {
		return nil, fault.New(fault.Refused, "a name that starts with # makes a temporary object")
	}
	languages := []string{"", "sql", "tsql", "t-sql", "transact-sql"}
	if !slices.Contains(languages, strings.ToLower(spec.Language)) {
		return nil, fault.New(fault.Refused, "SQL Server's routines can be written in T-SQL only")
	}
	if _, err := syntax.Scan(spec.Body, sqltext.ClientLimits); err != nil {
		return nil, err
	}
	if spec.Object.Kind == policy.Table {
		return d.createTable(spec)
	}
	body := spec.Body
	if spec.Object.Kind == policy.View {
		if _, err := engine.ParseView(d, body); err != nil {
			return nil, err
		}
		body = "AS " + strings.TrimLeft(body, "; \t\r\n")
	} else if tsql.StartsModule(body) {
		whole, err := tsql.ParseModule(body)
		if err != nil {
			return nil, err
		}
		if err := checkHead(whole, spec.Object); err != nil {
			return nil, err
		}
		body = strings.TrimLeft(body[whole.AfterName:], " ")
	}
	sql := "CREATE " + strings.ToUpper(string(spec.Object.Kind)) + " " + engine.Qualified(d, spec.Object) + " " + body
	module, err := tsql.ParseModule(sql)
	if err != nil {
		return nil, err
	}
	if err := checkHead(module, spec.Object); err != nil {
		return nil, err
	}
	return &engine.Creation{SQL: sql, Definition: definitionOf(module, spec.Object.Schema, sql)}, nil
}

func checkHead(module *tsql.Module, object policy.Object) error {
	switch {
	case module.Replaces:
		return fault.New(fault.Refused, "nothing is ever replaced or altered").
			WithHint("Write a plain CREATE, with a new name.")
	case module.Kind != object.Kind, !strings.EqualFold(module.Name.Object, object.Name),
		module.Name.Schema != "" && !strings.EqualFold(module.Name.Schema, object.Schema):
		return engine.CreatesAnother(object)
	case module.Impersonates:
		return fault.New(fault.Refused, "a routine that runs with another's rights is never created").
			WithHint("Leave out EXECUTE AS.")
	case module.Encrypted:
		return fault.New(fault.Refused, "an encrypted routine could not be read again").
			WithHint("Leave out ENCRYPTION.")
	}
	return nil
}

func (d dialect) createTable(spec engine.CreateSpec) (*engine.Creation, error) {
	definition := &engine.Definition{Scope: moduleScope(spec.Object.Schema)}
	elements := make([]string, len(spec.Columns))
	for i, column := range spec.Columns {
		sqlType, err := syntax.Clause("type", column.Type)
		if err == nil {
			err = tsql.Type(sqlType)
		}
		if err != nil {
			return nil, err
		}
		elements[i] = d.Quote(column.Name) + " " + sqlType
		if column.Identity {
			elements[i] += " IDENTITY(1,1)"
		}
		if column.Nullable && !column.Identity && !slices.Contains(spec.PrimaryKey, column.Name) {
			elements[i] += " NULL"
		} else {
			elements[i] += " NOT NULL"
		}
		if column.Default == "" {
			continue
		}
		value, err := syntax.Clause("default", column.Default)
		if err != nil {
			return nil, err
		}
		names, err := tsql.Expression(value)
		if err != nil {
			return nil, err
		}
		if len(names.Relations) > 0 {
			return nil, fault.New(fault.Refused, "a default cannot read a table")
		}
		definition.Calls = append(definition.Calls, names.Calls...)
		elements[i] += " DEFAULT (" + value + ")"
	}
	definition.Text = engine.CreateTable(d, spec.Object, elements, spec.PrimaryKey)
	return &engine.Creation{SQL: definition.Text, Definition: definition}, nil
}

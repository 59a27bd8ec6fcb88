package mssql

import (
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// readModule reads stored code. The module is nil when the definition is unreadable.
func readModule(object policy.Object, objectType, source string) (*engine.Definition, *tsql.Module) {
	unreadable := &engine.Definition{Scope: moduleScope(object.Schema)}
	if source == "" {
		unreadable.Unreadable = "it is encrypted, or the account lacks VIEW DEFINITION"
		if slices.Contains([]string{"FS", "FT", "AF", "PC", "TA", "X"}, objectType) {
			unreadable.Unreadable = "it is compiled code, not T-SQL"
		}
		return unreadable, nil
	}
	module, err := tsql.ParseModule(source)
	if err == nil {
		return definitionOf(module, object.Schema, source), module
	}
	unreadable.Text = source
	unreadable.Digest = engine.Digest(source)
	unreadable.Unreadable = "it has syntax that is not known"
	if fault.Is(err, fault.Refused) {
		unreadable.Unreadable = err.Error()
	}
	return unreadable, nil
}

func definitionOf(module *tsql.Module, schema, source string) *engine.Definition {
	return &engine.Definition{
		Text: module.Text, Names: module.Names, Scope: moduleScope(schema), Digest: engine.Digest(source),
		Inlinable: module.Kind == policy.View && !module.HasWith, Columns: module.Columns,
	}
}

// moduleScope is where the names in a module resolve, whoever calls it.
func moduleScope(schema string) engine.Scope { return slices.Compact(engine.Scope{schema, "dbo"}) }

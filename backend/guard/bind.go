package guard

import (
	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
)

// MaskKey is the parameter under which the hash mask's key is bound. No client can use the name.
const MaskKey = "drawbridge_mask_key"

// Parameters are the values of :name markers.
type Parameters map[string]engine.Value

// Bind turns SQL with markers into a query for the engine.
func Bind(syntax *sqltext.Syntax, sql string, parameters Parameters) (engine.Query, error) {
	if len(parameters) == 0 {
		return engine.Query{SQL: sql}, nil
	}
	tokens, err := syntax.Scan(sql, composedLimits)
	if err != nil {
		return engine.Query{}, err
	}
	bound, names := syntax.Bind(sql, tokens)
	query := engine.Query{SQL: bound, Args: make([]engine.Value, len(names))}
	for i, name := range names {
		query.Args[i] = parameters[name]
	}
	return query, nil
}

// composedLimits leave room for a write's list of keys.
var composedLimits = sqltext.Limits{Bytes: 64 << 20, Tokens: 4 << 20, Depth: sqltext.DefinitionLimits.Depth}

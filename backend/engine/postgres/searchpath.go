package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/policy"
)

// A Scope here is the role that code runs as, empty for the session's, and then the search_path setting, unless
// that is the session's. The role matters because "$user" and the right to use a schema both depend on it.

func roleOf(scope engine.Scope) string {
	if len(scope) == 0 {
		return ""
	}
	return scope[0]
}

func withRole(scope engine.Scope, role string) engine.Scope {
	return append(engine.Scope{role}, scope[min(1, len(scope)):]...)
}

// shiftOf gives the scope inside a routine.
func shiftOf(code *grammar.RoutineCode) engine.Shift {
	return func(scope engine.Scope) engine.Scope {
		if code.Definer {
			scope = withRole(scope, code.Owner)
		}
		for _, setting := range code.Settings {
			if path, ok := strings.CutPrefix(setting, "search_path="); ok {
				scope = engine.Scope{roleOf(scope), path}
			}
		}
		return scope
	}
}

type sessionRow struct {
	Schemas       []string
	Setting, User string
}

// namespace is where a text's names are resolved.
type namespace struct {
	schemas []string // those that count, in order
}

func (s *session) namespaceOf(ctx context.Context, scope engine.Scope) (namespace, error) {
	own, err := use[sessionRow](ctx, s, factKey{kind: sessionFact})
	if err != nil {
		return namespace{}, err
	}
	role, setting := cmp.Or(roleOf(scope), own.User), own.Setting
	if len(scope) > 1 {
		setting = scope[1]
	}
	if role == own.User && setting == own.Setting {
		return namespace{own.Schemas}, nil
	}
	p, path := namespace{}, searchPath(setting)
	if !slices.Contains(path, grammar.SystemSchema) {
		p.schemas = []string{grammar.SystemSchema}
	}
	var keys []factKey
	for _, schema := range path {
		if schema == "$user" {
			schema = role
		}
		keys = append(keys, factKey{usageFact, role, schema})
	}
	if err := s.load(ctx, keys...); err != nil {
		return p, err
	}
	for _, key := range keys {
		if usable, err := use[bool](ctx, s, key); err != nil {
			return p, err
		} else if usable != nil && *usable {
			p.schemas = append(p.schemas, key.name)
		}
	}
	return p, nil
}

// keys are the questions that finding a name asks.
func (p namespace) keys(kind factKind, name engine.Name) []factKey {
	if name.Schema != "" {
		return []factKey{{kind, name.Schema, name.Object}}
	}
	keys := make([]factKey, len(p.schemas))
	for i, schema := range p.schemas {
		keys[i] = factKey{kind, schema, name.Object}
	}
	return keys
}

// searchPath splits the setting's value.
func searchPath(setting string) []string {
	path := []string{}
	for setting = strings.TrimSpace(setting); setting != ""; setting = strings.TrimLeft(setting, ", \t\r\n") {
		end := strings.IndexAny(setting+",", ", \t\r\n")
		name := policy.CaseASCII.Fold(setting[:end])
		if setting[0] == '"' {
			for end = 1; end < len(setting) && (setting[end] != '"' || strings.HasPrefix(setting[end:], `""`)); end++ {
				if setting[end] == '"' {
					end++
				}
			}
			name, end = strings.ReplaceAll(setting[1:end], `""`, `"`), min(end+1, len(setting))
		}
		setting = setting[end:]
		if name != "" {
			path = append(path, name)
		}
	}
	return path
}

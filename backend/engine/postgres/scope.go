package postgres

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// roleMark starts the first entry of a Scope, which names the role that the code runs as: "$user" and the
// right to use a schema both depend on it. No schema's name can hold it.
const roleMark = "\x00"

type sessionRow struct {
	Schemas       []string
	Setting, User string
	Pinned        bool
}

// place is where a text's names are resolved.
type place struct {
	role    string
	path    []string // as the setting lists it
	schemas []string // those that count, in order
}

func (s *session) place(ctx context.Context, scope engine.Scope) (place, error) {
	key := factKey{kind: sessionFact}
	own, err := use[sessionRow](ctx, s, key)
	if err != nil {
		return place{}, err
	}
	if !own.Pinned && !s.conn.unpinned { // a pooler has silently dropped the start-up settings
		s.conn.unpinned = true
		delete(s.used, key)
		delete(s.conn.facts, key)
		return s.place(ctx, scope)
	}
	if scope == nil {
		return place{role: own.User, path: searchPath(own.Setting), schemas: own.Schemas}, nil
	}
	p := place{role: own.User, path: scope}
	if len(scope) > 0 && strings.HasPrefix(scope[0], roleMark) {
		p.role, p.path = scope[0][len(roleMark):], scope[1:]
	}
	if !slices.Contains(p.path, systemSchema) {
		p.schemas = []string{systemSchema}
	}
	var keys []factKey
	for _, schema := range p.path {
		if schema == "$user" {
			schema = p.role
		}
		keys = append(keys, factKey{usageFact, p.role, schema})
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
func (p place) keys(kind factKind, name engine.Name) []factKey {
	if name.Schema != "" {
		return []factKey{{kind, name.Schema, name.Object}}
	}
	keys := make([]factKey, len(p.schemas))
	for i, schema := range p.schemas {
		keys[i] = factKey{kind, schema, name.Object}
	}
	return keys
}

// inside is the scope of a routine that is called from here; nil if it is the same.
func (p place) inside(code *routineCode) engine.Scope {
	role, path, changed := p.role, p.path, false
	if code.Definer && code.Owner != role {
		role, changed = code.Owner, true
	}
	for _, setting := range code.Settings {
		if value, ok := strings.CutPrefix(setting, "search_path="); ok {
			path, changed = searchPath(value), true
		}
	}
	if !changed {
		return nil
	}
	return append(engine.Scope{roleMark + role}, path...)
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
		if setting = setting[end:]; name != "" {
			path = append(path, name)
		}
	}
	return path
}

package sqlite

import (
	"context"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func (s *session) Resolve(
	ctx context.Context, names *engine.Names, options engine.ResolveOptions,
) (engine.Resolved, error) {
	resolved := engine.Resolved{
		Relations: make([]*engine.Relation, len(names.Relations)), Calls: make([]engine.Callees, len(names.Calls)),
	}
	err := s.do(ctx, func() error {
		for i, ref := range names.Relations {
			found := s.schema.lookup(ref.Name)
			switch {
			case found == nil:
				continue
			case found.kind == policy.View && options.Outline:
				resolved.Relations[i] = found.outline()
			default:
				layout, err := s.layoutOf(found)
				if err != nil {
					return err
				}
				resolved.Relations[i] = layout.relation
			}
			s.reach.add(s.schema, found)
		}
		for i, call := range names.Calls {
			resolved.Calls[i].Builtin = s.builtinFor(call)
		}
		return nil
	})
	return resolved, err
}

func (s *session) builtinFor(call engine.CallRef) engine.Builtin {
	switch _, inFrom := call.Detail.(grammar.TableFunction); {
	case call.Name.Schema != "":
		return engine.NotBuiltin
	case !inFrom:
		return verdict(call.Name.Object)
	case s.schema.find(call.Name.Object) != nil:
		return engine.ForbiddenBuiltin // the user's table of that name would answer
	}
	return engine.AllowedBuiltin
}

// entryOf finds a relation that may come from an earlier session.
func (s *session) entryOf(relation *engine.Relation) (*entry, *layout, error) {
	found := s.schema.find(relation.Object.Name)
	if found == nil {
		return nil, nil, fault.New(fault.Changed, "%s no longer exists", relation.Object)
	}
	layout, err := s.layoutOf(found)
	return found, layout, err
}

// TracksInsert is false for views and virtual tables, for which RETURNING does not give the new rowid.
func (s *session) TracksInsert(table *engine.Relation, _ []string, _ bool) bool {
	found := s.schema.find(table.Object.Name)
	return found != nil && found.virtual == nil && len(table.Key) > 0
}

func (s *session) NewObject(_ context.Context, kind policy.Kind, name engine.Name) (policy.Object, error) {
	switch {
	case kind != policy.Table && kind != policy.View:
		return policy.Object{}, unsupported(kind)
	case name.Schema != "" && fold(name.Schema) != mainSchema:
		return policy.Object{}, fault.New(fault.Invalid, "SQLite has only the schema main")
	case grammar.IsTableFunction(name.Object), strings.HasPrefix(fold(name.Object), "pragma_"):
		return policy.Object{}, fault.New(fault.Refused,
			"the name %s is taken, and nothing is ever replaced or overloaded", name).WithHint("Choose another name.")
	}
	return object(kind, name.Object, s.schema.ownerOf(name.Object)), nil
}

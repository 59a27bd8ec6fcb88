package postgres

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
)

// resolver binds the names of one text. It keeps the first error, after which its answers mean nothing.
type resolver struct {
	*session
	ctx context.Context //nolint:containedctx // it lives for one call
	namespace
	err error

	hides   func(column string) bool
	masking bool
	tables  map[engine.Name]*relationRow
	casts   []castRow
	// present are the user-defined types whose values the text has, named the types that it casts to, and
	// filled those of the columns that it writes.
	present, named, filled map[oid.OID]bool
}

func get[T any](r *resolver, key factKey) (value T) {
	if r.err == nil {
		var found *T
		found, r.err = use[T](r.ctx, r.session, key)
		if found != nil {
			value = *found
		}
	}
	return value
}

// newResolver finds the search path. A new cache loads the names' facts in the same round trip.
func (s *session) newResolver(ctx context.Context, names *engine.Names, scope engine.Scope) (r *resolver, err error) {
	own := factKey{kind: sessionFact}
	if _, known := s.facts.Peek(own); !known {
		usual := namespace{schemas: []string{grammar.SystemSchema, "public"}}
		if err := s.load(ctx, append(usual.questions(names), own)...); err != nil {
			return nil, err
		}
	}
	r = &resolver{
		session: s, ctx: ctx,
		tables: map[engine.Name]*relationRow{}, present: map[oid.OID]bool{}, named: map[oid.OID]bool{},
	}
	r.namespace, err = s.namespaceOf(ctx, scope)
	return r, err
}

func (s *session) Resolve(
	ctx context.Context, names *engine.Names, options engine.ResolveOptions,
) (engine.Resolved, error) {
	r, err := s.newResolver(ctx, names, options.Scope)
	if err != nil {
		return engine.Resolved{}, err
	}
	r.hides, r.masking = options.Hides, options.Masking
	resolved := r.resolve(names)
	return resolved, r.err
}

func (r *resolver) resolve(names *engine.Names) engine.Resolved {
	for _, ref := range names.Relations {
		if database := ref.Name.Database; database != "" && database != r.database.name() {
			r.err = engine.OtherDatabase()
		}
	}
	if r.err == nil {
		r.err = r.load(r.ctx, r.questions(names)...)
	}
	resolved := engine.Resolved{
		Relations: r.relations(names.Relations), Calls: make([]engine.Callees, len(names.Calls)),
	}
	r.casts = get[[]castRow](r, factKey{kind: castsFact})
	// What one call returns may be what another takes.
	for known := -1; known != len(r.present) && r.err == nil; {
		known = len(r.present)
		for i, call := range names.Calls {
			resolved.Calls[i] = r.callees(call)
		}
		resolved.Implied = r.castRoutines(r.mayCast)
	}
	return resolved
}

// questions are those that resolving the names starts with.
func (p namespace) questions(names *engine.Names) []factKey {
	keys := []factKey{{kind: castsFact}}
	for _, ref := range names.Relations {
		keys = append(keys, p.keys(relationFact, ref.Name)...)
	}
	for _, call := range names.Calls {
		switch {
		case call.Kind == engine.OperatorCall:
			keys = append(keys, p.keys(operatorFact, call.Name)...)
		case call.Kind != engine.CastCall && grammar.DetailOf(call).Tables == nil:
			keys = append(keys, p.keys(routinesFact, call.Name)...)
		case call.Kind == engine.CastCall && grammar.DetailOf(call).Mention == 0:
			keys = append(keys, p.keys(typeFact, call.Name)...)
		}
	}
	return keys
}

func (r *resolver) relations(refs []engine.RelationRef) []*engine.Relation {
	relations, keys := make([]*engine.Relation, len(refs)), make([]factKey, len(refs))
	var details []factKey
	for i := 0; i < len(refs) && r.err == nil; i++ {
		var row *relationRow
		row, keys[i], r.err = first[relationRow](r.ctx, r.session, r.keys(relationFact, refs[i].Name))
		if row != nil && row.readable() {
			r.tables[refs[i].Name], details = row, append(details, row.details()...)
			r.note(row.RowType)
		}
	}
	if r.err == nil {
		r.err = r.load(r.ctx, details...)
	}
	for i := 0; i < len(refs) && r.err == nil; i++ {
		if row := r.tables[refs[i].Name]; row != nil {
			relations[i], r.err = r.relation(r.ctx, row, keys[i])
		}
	}
	return relations
}

func (r *resolver) callees(call engine.CallRef) engine.Callees {
	switch call.Kind {
	case engine.CastCall:
		return r.cast(call)
	case engine.OperatorCall:
		return r.operators(call)
	case engine.FunctionCall, engine.ProcedureCall, engine.AttributeCall:
	}
	return r.functions(call)
}

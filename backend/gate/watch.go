package gate

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate/drift"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// watchedSession compares each answer of the catalogue with the inventory. At the first difference it fails with
// engine.ErrStale, and from then on runs nothing, so that the call starts again after a survey.
type watchedSession struct {
	engine.Session
	watch   *drift.Watch
	drifted bool
}

func (s *watchedSession) expect(known bool) error {
	if !known {
		s.drifted = true
	}
	if s.drifted {
		return engine.ErrStale
	}
	return nil
}

func (s *watchedSession) Resolve(
	ctx context.Context, names *engine.Names, options engine.ResolveOptions,
) (engine.Resolved, error) {
	resolved, err := s.Session.Resolve(ctx, names, options)
	if err != nil {
		return resolved, err
	}
	relations := slices.Clip(resolved.Relations)
	for _, callees := range resolved.Calls {
		relations = append(relations, callees.RowTypes...)
	}
	for _, relation := range relations {
		if relation == nil {
			continue
		}
		if err := s.check(ctx, relation); err != nil {
			return engine.Resolved{}, err
		}
	}
	return resolved, nil
}

func (s *watchedSession) check(ctx context.Context, relation *engine.Relation) error {
	if err := s.expect(s.watch.Has(relation)); err != nil {
		return err
	}
	for _, object := range s.watch.AlsoCheck(relation) {
		other, err := guard.Lookup(ctx, s.Session, guard.NameOf(object))
		if err != nil {
			return err
		}
		if err := s.expect(other != nil && s.watch.Has(other)); err != nil {
			return err
		}
	}
	return nil
}

func (s *watchedSession) Objects(
	ctx context.Context, kind policy.Kind, systemSchemas []string,
) ([]engine.Entry, error) {
	entries, err := s.Session.Objects(ctx, kind, systemSchemas)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(entries, func(e engine.Entry) bool { return !s.watch.HasObject(e.Object) }) {
		return nil, s.expect(false)
	}
	return entries, nil
}

func (s *watchedSession) Columns(ctx context.Context, filter engine.ColumnFilter) ([]engine.ColumnEntry, error) {
	columns, err := s.Session.Columns(ctx, filter)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(columns, func(c engine.ColumnEntry) bool { return !s.watch.HasColumn(c.Of, c.Name) }) {
		return nil, s.expect(false)
	}
	return columns, nil
}

// Unwrap lets engine.Optional find the optional interfaces of the wrapped session.
func (s *watchedSession) Unwrap() engine.Session { return s.Session }

func (s *watchedSession) Query(ctx context.Context, query engine.Query, sink engine.Sink) error {
	if s.drifted {
		return engine.ErrStale
	}
	return s.Session.Query(ctx, query, sink)
}

func (s *watchedSession) Verify(ctx context.Context) error {
	if s.drifted {
		return engine.ErrStale
	}
	return s.Session.Verify(ctx)
}

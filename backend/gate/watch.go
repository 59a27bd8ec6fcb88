package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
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
	// storage has the tables whose storage is still to be checked, with the IDs that it must have.
	storage map[policy.Object]string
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
	if id := s.watch.StorageID(relation); id != "" {
		if s.storage == nil {
			s.storage = map[policy.Object]string{}
		}
		s.storage[relation.Object] = id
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
	err := s.Session.Query(ctx, query, sink)
	if err != nil && !fault.Is(err, fault.Database) { // the database's message can quote a row
		return err
	}
	return cmp.Or(s.checkStorage(ctx), err)
}

func (s *watchedSession) Verify(ctx context.Context) error {
	if s.drifted {
		return engine.ErrStale
	}
	if err := s.Session.Verify(ctx); err != nil {
		return err
	}
	return s.checkStorage(ctx)
}

// checkStorage comes after the statement, so that no table can trade places between the check and the read.
func (s *watchedSession) checkStorage(ctx context.Context) error {
	if len(s.storage) == 0 {
		return nil
	}
	tables := slices.Collect(maps.Keys(s.storage))
	ids, err := storageIDs(ctx, s.Session, tables)
	if err != nil {
		return err
	}
	same := slices.EqualFunc(tables, ids, func(table policy.Object, id string) bool { return s.storage[table] == id })
	clear(s.storage)
	return s.expect(same)
}

// storageIDs gives only empty IDs on an engine that has none.
func storageIDs(ctx context.Context, session engine.Session, tables []policy.Object) ([]string, error) {
	if namer, err := engine.Optional[engine.StorageNamer](session); err == nil {
		return namer.StorageIDs(ctx, tables)
	}
	return make([]string, len(tables)), nil
}

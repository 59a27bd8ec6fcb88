package gate

import (
	"context"
	"errors"
	"strings"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
)

// attempt is one try at the work, on one session.
type attempt struct {
	*Request
	engine.Dialect
	writer  engine.WriteDialect // nil if the engine only reads
	session engine.Session
	tx      engine.Transaction // nil in a read
	guard   guard.Guard
}

type access bool

const (
	reading access = false
	writing access = true
)

// tries limits how often a call starts again because someone else changed the schema while it ran.
const tries = 6

// errDrifted says that the database differs from its inventory, and that nothing ran.
var errDrifted = errors.New("the database differs from its inventory")

func keepsChanging() error {
	return fault.New(fault.Changed, "the database's definitions keep changing").WithHint("Try again in a moment.")
}

// withSession does a client's work on a session.
func (r *Request) withSession(ctx context.Context, mode access, work func(context.Context, *attempt) error) error {
	if err := r.LoadRules(ctx); err != nil {
		return err
	}
	err := r.retry(ctx, mode, work)
	if !r.rules.AllowsAnything() { // the guard ran nothing, and has noted what the operator would have to grant
		return guard.NoRules(r.rules)
	}
	return err
}

func (r *Request) retry(ctx context.Context, mode access, work func(context.Context, *attempt) error) error {
	database, err := r.gate.parts.Pool.Engine(r.connection)
	if err != nil {
		return err
	}
	for range tries {
		switch err := r.try(ctx, database, mode, work); {
		case errors.Is(err, errDrifted):
			if err := r.resurvey(ctx); err != nil {
				return err
			}
		case !errors.Is(err, engine.ErrStale):
			return err
		}
	}
	return keepsChanging()
}

func (r *Request) try(
	ctx context.Context, database engine.Engine, mode access, work func(context.Context, *attempt) error,
) (err error) {
	if r.protection.active && r.protection.watch == nil {
		return errDrifted
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(r.limits.TimeoutSeconds)*time.Second)
	defer cancel()
	a := &attempt{Request: r, Dialect: database}
	a.writer, _ = database.(engine.WriteDialect)
	if mode == writing {
		a.tx, err = engine.Write(ctx, database)
		a.session = a.tx
	} else {
		a.session, err = database.Read(ctx)
	}
	if err != nil {
		return err
	}
	defer a.session.Close()
	watched := &watchedSession{Session: a.session, watch: r.protection.watch}
	if watched.watch != nil {
		a.session = watched
	}
	r.decisions = nil
	a.guard = guard.Guard{
		Dialect: database, Session: a.session, Rules: r.rules, Filters: &r.gate.cacheOf(r.connection).filters,
		MaskKey: func(ctx context.Context) (string, error) { return r.gate.parts.Pool.MaskKey(ctx, r.connection) },
		Report:  func(decision guard.Decision) { r.decisions = append(r.decisions, decision) },
	}
	err = work(ctx, a)
	if err == nil || r.phase == committing {
		return err
	}
	// A stale catalogue can cause a false refusal or a false difference from the inventory, so check it first.
	code := fault.From(err).Code
	if code != fault.Timeout && code != fault.Unavailable && (watched.drifted || !errors.Is(err, engine.ErrStale)) {
		if errors.Is(watched.Session.Verify(ctx), engine.ErrStale) {
			return engine.ErrStale
		}
	}
	if !errors.Is(err, engine.ErrStale) {
		err = a.suggest(ctx, err)
	}
	if watched.drifted {
		return errDrifted
	}
	return err
}

// inspect does work that only reads the catalogue. It runs no query, so it must check itself that the cache is fresh.
func (r *Request) inspect(
	ctx context.Context, work func(context.Context, *attempt) ([]byte, error),
) (answer []byte, err error) {
	err = r.withSession(ctx, reading, func(ctx context.Context, a *attempt) (err error) {
		if answer, err = work(ctx, a); err != nil {
			return err
		}
		return a.session.Verify(ctx)
	})
	return answer, err
}

// Examine lends the operator a session and a guard, as the caller would have them, even without rules.
func (r *Request) Examine(
	ctx context.Context, work func(context.Context, engine.Session, guard.Guard) error,
) (err error) {
	defer fault.Contain(&err)
	if err := r.LoadRules(ctx); err != nil {
		return err
	}
	return r.retry(ctx, reading, func(ctx context.Context, a *attempt) error {
		if err := work(ctx, a.session, a.guard); err != nil {
			return err
		}
		return a.session.Verify(ctx)
	})
}

func (a *attempt) executor() guard.Executor { return guard.Executor{Session: a.session, Tx: a.tx} }

// splitName reads a tool's table and schema arguments. Listings print schema.table, so that is taken too.
func (a *attempt) splitName(ctx context.Context, name engine.Name) (engine.Name, error) {
	schema, object, dotted := strings.Cut(name.Object, ".")
	if !dotted || name.Schema != "" || schema == "" || object == "" {
		return name, nil
	}
	if whole, err := guard.Lookup(ctx, a.session, name); err != nil || whole != nil {
		return name, err
	}
	return engine.Name{Schema: schema, Object: object}, nil
}

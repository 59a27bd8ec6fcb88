package gate

import (
	"context"
	"errors"
	"strings"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// Request is one call in progress. Its methods are what tools can do.
type Request struct {
	gate   *Gate
	call   Call
	record audit.Record
	phase  phase

	connection *storage.Connection
	protection *protection
	rules      *policy.Set
	limits     storage.Limits
	decisions  []guard.Decision // those of the latest attempt
}

// attempt is one try at the work, on one session.
type attempt struct {
	*Request
	engine.Dialect
	writer  engine.WriteDialect // nil if the engine only reads
	session engine.Session
	tx      engine.Transaction // nil in a read
	guard   guard.Guard
}

// LoadRules reads the connection and its rules as they are at this moment.
func (r *Request) LoadRules(ctx context.Context) error {
	snapshot, err := r.gate.Snapshot(ctx)
	if err != nil {
		return err
	}
	if r.connection = snapshot.Connection(r.call.Connection); r.connection == nil {
		if err := r.checkRoles(snapshot); err != nil {
			return err
		}
		names := make([]string, len(snapshot.Connections))
		for i := range names {
			names[i] = snapshot.Connections[i].Name
		}
		return fault.New(fault.Invalid, "there is no connection named %q", r.call.Connection).
			WithHint("The connections are: %s", strings.Join(names, ", "))
	}
	r.record.Connection, r.record.ConnectionID = r.connection.Name, r.connection.ID
	r.limits = r.connection.Limits.OrDefaults()
	if r.call.MaxRows > 0 {
		r.limits.MaxRows = min(r.limits.MaxRows, r.call.MaxRows)
	}
	return r.protect(ctx, snapshot, r.connection)
}

// protect gives the request the caller's rules in a snapshot, with the holds in force.
func (r *Request) protect(ctx context.Context, snapshot *storage.Snapshot, connection *storage.Connection) (err error) {
	if r.protection, err = r.gate.protectionOf(ctx, snapshot, connection); err == nil {
		r.rules = r.protection.policy(r.call.Roles)
	}
	return err
}

// checkRoles refuses a caller with a role that no rule names.
func (r *Request) checkRoles(snapshot *storage.Snapshot) error {
	if unknown := snapshot.UnknownRoles(r.call.Roles); len(unknown) > 0 {
		return guard.NoRules(policy.ForUnknownRole(unknown[0]))
	}
	return nil
}

// catchUp surveys the database, which no longer matches the inventory, and takes in the new holds.
func (r *Request) catchUp(ctx context.Context) error {
	if err := r.gate.Survey(ctx, r.connection.ID, SurveyOptions{unless: r.protection}); err != nil {
		return err
	}
	snapshot, err := r.gate.Snapshot(ctx)
	if err != nil {
		return err
	}
	connection := snapshot.Connection(r.connection.Name)
	if connection == nil || connection.ID != r.connection.ID {
		return storage.ConnectionChanged(r.connection.Name)
	}
	return r.protect(ctx, snapshot, connection)
}

type access bool

const (
	reading access = false
	writing access = true
)

// tries is how often a call starts again because outside DDL overtook it.
const tries = 6

// errDrifted says that the database is not as the inventory has it, and that nothing ran.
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
			if err := r.catchUp(ctx); err != nil {
				return err
			}
		case !errors.Is(err, engine.ErrStale):
			return err
		}
	}
	return keepsChanging()
}

func (r *Request) try(ctx context.Context, database engine.Engine, mode access, work func(context.Context, *attempt) error) (err error) {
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
	if err = work(ctx, a); err == nil || r.phase == committing {
		return err
	}
	// Neither a refusal nor a difference from the inventory may rest on a stale catalogue.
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

// inspect does work that ends in no query, so nothing else has made sure of the catalogue.
func (r *Request) inspect(ctx context.Context, work func(context.Context, *attempt) ([]byte, error)) (answer []byte, err error) {
	err = r.withSession(ctx, reading, func(ctx context.Context, a *attempt) (err error) {
		if answer, err = work(ctx, a); err != nil {
			return err
		}
		return a.session.Verify(ctx)
	})
	return answer, err
}

// Examine lends the operator a session and a guard, as the caller would have them, even without rules.
func (r *Request) Examine(ctx context.Context, work func(context.Context, engine.Session, guard.Guard) error) (err error) {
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

// Rules returns what applies to the caller, once the connection is located.
func (r *Request) Rules() *policy.Set { return r.rules }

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

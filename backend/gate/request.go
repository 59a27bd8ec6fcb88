package gate

import (
	"context"
	"errors"
	"maps"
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

	connection *storage.Connection
	rules      *policy.Set
	limits     storage.Limits
	reach      []guard.Finding
}

// attempt is one try at the work, on one session.
type attempt struct {
	*Request
	engine.Dialect
	session engine.Session
	tx      engine.Transaction // nil in a read
	guard   *guard.Guard
}

// LoadRules reads the connection and its rules as they are at this moment.
func (r *Request) LoadRules(ctx context.Context) error {
	snapshot, err := r.gate.Snapshot(ctx)
	if err != nil {
		return err
	}
	if r.connection = snapshot.Connection(r.call.Connection); r.connection == nil {
		names := make([]string, len(snapshot.Connections))
		for i := range names {
			names[i] = snapshot.Connections[i].Name
		}
		return fault.New(fault.Invalid, "there is no connection named %q", r.call.Connection).
			WithHint("The connections are: %s", strings.Join(names, ", "))
	}
	r.record.Connection, r.record.ConnectionID = r.connection.Name, r.connection.ID
	r.rules, r.limits = snapshot.Policy(r.connection.Name, r.call.Roles), r.connection.Limits.OrDefaults()
	if r.call.MaxRows > 0 {
		r.limits.MaxRows = min(r.limits.MaxRows, r.call.MaxRows)
	}
	return nil
}

type access bool

const (
	reading access = false
	writing access = true
)

// tries is how often a call starts again because outside DDL overtook it.
const tries = 4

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
		if err := r.try(ctx, database, mode, work); !errors.Is(err, engine.ErrStale) {
			return err
		}
	}
	return fault.New(fault.Changed, "the database's definitions keep changing").WithHint("Try again in a moment.")
}

func (r *Request) try(ctx context.Context, database engine.Engine, mode access, work func(context.Context, *attempt) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(r.limits.TimeoutSeconds)*time.Second)
	defer cancel()
	a := &attempt{Request: r, Dialect: database}
	if mode == writing {
		a.tx, err = database.Write(ctx)
		a.session = a.tx
	} else {
		a.session, err = database.Read(ctx)
	}
	if err != nil {
		return err
	}
	defer a.session.Close()
	fits, known := r.gate.filterCaches.Load(r.connection.ID)
	if !known {
		fits, _ = r.gate.filterCaches.LoadOrStore(r.connection.ID, &guard.FilterCache{})
	}
	a.guard = guard.New(database, a.session, r.rules, fits.(*guard.FilterCache))
	defer func() { r.reach = a.guard.Reach }()
	if err = work(ctx, a); err == nil || errors.Is(err, engine.ErrStale) || r.record.Follows != 0 {
		return err
	}
	// Nor does a refusal rest on a stale catalogue.
	if code := fault.From(err).Code; code != fault.Timeout && code != fault.Unavailable && errors.Is(a.session.Verify(ctx), engine.ErrStale) {
		return engine.ErrStale
	}
	return a.suggest(ctx, err)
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
func (r *Request) Examine(ctx context.Context, work func(context.Context, engine.Session, *guard.Guard) error) (err error) {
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

// withKey adds the hash mask's key to the parameters, if the guard has spliced it in.
func (a *attempt) withKey(ctx context.Context, parameters guard.Parameters, planOnly bool) (guard.Parameters, error) {
	if !a.guard.Keyed {
		return parameters, nil
	}
	key := "key" // a plan shows bound values
	if !planOnly {
		var err error
		if key, err = a.gate.parts.Pool.MaskKey(ctx, a.connection); err != nil {
			return nil, err
		}
	}
	keyed := guard.Parameters{}
	maps.Copy(keyed, parameters)
	keyed[guard.MaskKey] = key
	return keyed, nil
}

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

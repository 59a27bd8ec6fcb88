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

// Visit is one call in progress. Its methods are what tools can do.
type Visit struct {
	gate   *Gate
	call   Call
	record audit.Record

	connection *storage.Connection
	rules      *policy.Set
	limits     storage.Limits
	reach      []guard.Finding
}

// pass is one try at the work, on one session.
type pass struct {
	*Visit
	engine.Dialect
	session engine.Session
	tx      engine.Transaction // nil in a read
	guard   *guard.Guard
}

// Locate reads the connection and its rules as they are at this moment.
func (v *Visit) Locate() error {
	snapshot, err := v.gate.Snapshot()
	if err != nil {
		return err
	}
	if v.connection = snapshot.Connection(v.call.Connection); v.connection == nil {
		names := make([]string, len(snapshot.Connections))
		for i := range names {
			names[i] = snapshot.Connections[i].Name
		}
		return fault.New(fault.Invalid, "there is no connection named %q", v.call.Connection).
			WithHint("The connections are: %s", strings.Join(names, ", "))
	}
	v.record.Connection = v.connection.Name
	v.rules, v.limits = snapshot.Policy(v.connection.Name, v.call.Role), v.connection.Limits.OrDefaults()
	if v.call.MaxRows > 0 {
		v.limits.MaxRows = min(v.limits.MaxRows, v.call.MaxRows)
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

// enter does a client's work on a session.
func (v *Visit) enter(ctx context.Context, mode access, work func(context.Context, *pass) error) error {
	if err := v.Locate(); err != nil {
		return err
	}
	err := v.open(ctx, mode, work)
	if !v.rules.AllowsAnything() { // the guard ran nothing, and has noted what the operator would have to grant
		return guard.NoRules()
	}
	return err
}

func (v *Visit) open(ctx context.Context, mode access, work func(context.Context, *pass) error) error {
	database, err := v.gate.parts.Pool.Engine(v.connection)
	if err != nil {
		return err
	}
	for range tries {
		if err := v.try(ctx, database, mode, work); !errors.Is(err, engine.ErrStale) {
			return err
		}
	}
	return fault.New(fault.Changed, "the database's definitions keep changing").WithHint("Try again in a moment.")
}

func (v *Visit) try(ctx context.Context, database engine.Engine, mode access, work func(context.Context, *pass) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(v.limits.TimeoutSeconds)*time.Second)
	defer cancel()
	p := &pass{Visit: v, Dialect: database}
	if mode == writing {
		p.tx, err = database.Write(ctx)
		p.session = p.tx
	} else {
		p.session, err = database.Read(ctx)
	}
	if err != nil {
		return err
	}
	defer p.session.Close()
	fits, known := v.gate.fits.Load(v.connection.ID)
	if !known {
		fits, _ = v.gate.fits.LoadOrStore(v.connection.ID, &guard.Fits{})
	}
	p.guard = guard.New(database, p.session, v.rules, fits.(*guard.Fits))
	defer func() { v.reach = p.guard.Reach }()
	if err = work(ctx, p); err == nil || errors.Is(err, engine.ErrStale) || v.record.Follows != 0 {
		return err
	}
	// Nor does a refusal rest on a stale catalogue.
	if code := fault.From(err).Code; code != fault.Timeout && code != fault.Unavailable && errors.Is(p.session.Verify(ctx), engine.ErrStale) {
		return engine.ErrStale
	}
	return p.suggest(ctx, err)
}

// look does work that ends in no query, so nothing else has made sure of the catalogue.
func (v *Visit) look(ctx context.Context, work func(context.Context, *pass) ([]byte, error)) (answer []byte, err error) {
	err = v.enter(ctx, reading, func(ctx context.Context, p *pass) (err error) {
		if answer, err = work(ctx, p); err != nil {
			return err
		}
		return p.session.Verify(ctx)
	})
	return answer, err
}

// Examine lends the operator a session and a guard, as the caller would have them, even without rules.
func (v *Visit) Examine(ctx context.Context, work func(context.Context, engine.Session, *guard.Guard) error) (err error) {
	defer fault.Contain(&err)
	if err := v.Locate(); err != nil {
		return err
	}
	return v.open(ctx, reading, func(ctx context.Context, p *pass) error {
		if err := work(ctx, p.session, p.guard); err != nil {
			return err
		}
		return p.session.Verify(ctx)
	})
}

// Rules returns what applies to the caller, once the connection is located.
func (v *Visit) Rules() *policy.Set { return v.rules }

// withKey adds the hash mask's key to the parameters, if the guard has spliced it in.
func (p *pass) withKey(ctx context.Context, parameters guard.Parameters, planOnly bool) (guard.Parameters, error) {
	if !p.guard.Keyed {
		return parameters, nil
	}
	key := "key" // a plan shows bound values
	if !planOnly {
		var err error
		if key, err = p.gate.parts.Pool.MaskKey(ctx, p.connection); err != nil {
			return nil, err
		}
	}
	keyed := guard.Parameters{}
	maps.Copy(keyed, parameters)
	keyed[guard.MaskKey] = key
	return keyed, nil
}

// name reads a tool's table and schema arguments. Listings print schema.table, so that is taken too.
func (p *pass) name(ctx context.Context, name engine.Name) (engine.Name, error) {
	schema, object, dotted := strings.Cut(name.Object, ".")
	if !dotted || name.Schema != "" || schema == "" || object == "" {
		return name, nil
	}
	if whole, err := guard.Lookup(ctx, p.session, name); err != nil || whole != nil {
		return name, err
	}
	return engine.Name{Schema: schema, Object: object}, nil
}

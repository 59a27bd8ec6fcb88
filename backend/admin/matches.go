package admin

import (
	"cmp"
	"context"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Matching is what a rule's patterns match.
type Matching struct {
	Total   int             `json:"total"`
	Objects []policy.Object `json:"objects"` // the first few
}

// Matches counts the objects that a rule's type and patterns match, and lists up to limit of them.
func (a *Admin) Matches(ctx context.Context, rule policy.Rule, limit int) (found Matching, err error) {
	connection, err := a.Connection(ctx, rule.Connection)
	if err = cmp.Or(err, checkKind(rule.Kind)); err != nil {
		return Matching{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(connection.Limits.OrDefaults().TimeoutSeconds)*time.Second)
	defer cancel()
	err = a.withCatalogue(ctx, connection, func(ctx context.Context, c *catalogue) (err error) {
		found, err = c.matching(ctx, &rule, limit)
		return err
	})
	return found, err
}

// catalogue is a session that lists each kind of object once.
type catalogue struct {
	dialect engine.Engine
	session engine.Session
	listed  map[listing][]policy.Object
}

type listing struct {
	kind   policy.Kind
	schema string // which is listed even if it is one of the system's
}

func (a *Admin) withCatalogue(
	ctx context.Context, connection *storage.Connection, use func(context.Context, *catalogue) error,
) (err error) {
	defer fault.Contain(&err)
	c := &catalogue{listed: map[listing][]policy.Object{}}
	if c.dialect, err = a.pool.Engine(connection); err != nil {
		return err
	}
	if c.session, err = c.dialect.Read(ctx); err != nil {
		return err
	}
	defer func() { c.session.Close() }()
	return use(ctx, c)
}

// restart opens a new session after a database error, which may have aborted the old one's transaction.
func (c *catalogue) restart(ctx context.Context) error {
	session, err := c.dialect.Read(ctx)
	if err == nil {
		c.session.Close()
		c.session = session
	}
	return err
}

// objects is empty for a kind that the engine does not have.
func (c *catalogue) objects(ctx context.Context, kind policy.Kind, schema string) ([]policy.Object, error) {
	var named []string
	if kind.InSchema() && !policy.HasWildcard(schema) {
		named = []string{schema}
	}
	objects, found := c.listed[listing{kind, schema}]
	if !found {
		entries, err := c.session.Objects(ctx, kind, named)
		if err != nil && !fault.Is(err, fault.Refused) {
			return nil, err
		}
		for i := range entries {
			objects = append(objects, entries[i].Object)
		}
		c.listed[listing{kind, schema}] = objects
	}
	return objects, nil
}

func (c *catalogue) matching(ctx context.Context, rule *policy.Rule, limit int) (Matching, error) {
	objects, err := c.objects(ctx, rule.Kind, rule.Schema)
	found := Matching{Objects: []policy.Object{}}
	for _, object := range objects {
		if !rule.Matches(object) {
			continue
		}
		found.Total++
		if found.Total <= limit {
			found.Objects = append(found.Objects, object)
		}
	}
	return found, err
}

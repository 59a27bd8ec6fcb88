package guard

import (
	"context"
	"errors"
	"maps"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
)

// Statement is SQL that the guard has authorised, with its shields in place and its arguments bound. Only this package
// can make one, and nothing can change one.
type Statement struct {
	Decision
	query     engine.Query
	insertion *engine.Insertion // in place of the query, for an insert
}

// SQL returns the text that goes to the database.
func (s Statement) SQL() string { return s.query.SQL }

// Executor is the only way in which a client's SQL reaches a database.
type Executor struct {
	Session engine.Session
	Tx      engine.Transaction // nil in a read
}

// Limits bound a result, as in engine.Query. Zero is no limit.
type Limits struct{ MaxRows, MaxCell int }

var errUnauthorised = errors.New("the statement has not passed the guard")

// Query runs a statement that returns rows.
func (e Executor) Query(ctx context.Context, s Statement, limits Limits, sink engine.Sink) error {
	if !s.allowed || s.insertion != nil {
		return errUnauthorised
	}
	s.query.MaxRows, s.query.MaxCell = limits.MaxRows, limits.MaxCell
	return e.Session.Query(ctx, s.query, sink)
}

// Exec runs a statement that writes. For an insert it returns the new rows' keys, as Transaction.Insert does.
func (e Executor) Exec(ctx context.Context, s Statement) (affected int64, keys [][]string, err error) {
	switch {
	case !s.allowed || e.Tx == nil:
		return 0, nil, errUnauthorised
	case s.insertion != nil:
		return e.Tx.Insert(ctx, *s.insertion)
	}
	affected, err = e.Tx.Exec(ctx, s.query)
	return affected, nil, err
}

// maskKeyMarker is the parameter under which the hash mask's key is bound. No client can use the name.
const maskKeyMarker = "drawbridge_mask_key"

// Parameters are the values of :name markers.
type Parameters map[string]engine.Value

// withKey adds the hash mask's key to the parameters, if a mask has been spliced in.
func (a *analysis) withKey(ctx context.Context, parameters Parameters, planOnly bool) (Parameters, error) {
	if !a.keyed {
		return parameters, nil
	}
	key := "key" // a plan shows bound values
	if !planOnly {
		var err error
		if key, err = a.MaskKey(ctx); err != nil {
			return nil, err
		}
	}
	keyed := Parameters{}
	maps.Copy(keyed, parameters)
	keyed[maskKeyMarker] = key
	return keyed, nil
}

// bind turns SQL with markers into a query for the engine.
func bind(syntax *sqltext.Syntax, sql string, parameters Parameters) (engine.Query, error) {
	if len(parameters) == 0 {
		return engine.Query{SQL: sql}, nil
	}
	tokens, err := syntax.Scan(sql, composedLimits)
	if err != nil {
		return engine.Query{}, err
	}
	bound, names := syntax.Bind(sql, tokens)
	query := engine.Query{SQL: bound, Args: make([]engine.Value, len(names))}
	for i, name := range names {
		query.Args[i] = parameters[name]
	}
	return query, nil
}

// composedLimits leave room for a write's list of keys.
var composedLimits = sqltext.Limits{Bytes: 64 << 20, Tokens: 4 << 20, Depth: sqltext.DefinitionLimits.Depth}

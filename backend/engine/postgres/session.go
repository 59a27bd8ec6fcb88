package postgres

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"drawbridge/backend/engine"
)

// Each statement of a transaction needs a new snapshot, or the check would miss what its locks waited for.
var (
	beginRead  = statement{"drawbridge_read", "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY"}
	beginWrite = statement{"drawbridge_write", "BEGIN ISOLATION LEVEL READ COMMITTED"}
	rollback   = statement{"drawbridge_rollback", "ROLLBACK"}
)

const rollbackTimeout = 2 * time.Second

// session is one call's use of a connection. A read holds no transaction between its statements.
type session struct {
	database *database
	conn     *conn
	facts    *engine.CacheView[factKey, *fact]
	// reachesRoutines says that the catalogue has answered with code that no lock holds still.
	reachesRoutines bool

	writes bool
	begun  bool // a write's transaction is open
	ended  bool // it has been committed or has failed
}

// exchange is conn.exchange, on a new connection if the server went away while this one was idle. It leaves no
// failed transaction open.
func (s *session) exchange(ctx context.Context, build func(*batch)) (tag string, err error) {
	if !s.conn.broken || s.begun {
		tag, err = s.conn.exchange(ctx, build)
		diedWhileIdle := s.conn.broken && s.conn.unproven && ctx.Err() == nil
		if !diedWhileIdle {
			s.rollBackUnlessOpen(ctx, err)
			return tag, err
		}
	}
	fresh, err := s.database.pool.Replace(ctx, s.conn)
	if err != nil {
		return "", err
	}
	s.conn = fresh
	tag, err = s.conn.exchange(ctx, build)
	s.rollBackUnlessOpen(ctx, err)
	return tag, err
}

// rollBackUnlessOpen ends any transaction but that of a write which can go on.
func (s *session) rollBackUnlessOpen(ctx context.Context, err error) {
	if s.begun && err == nil && s.conn.status != failed {
		return
	}
	s.ended = s.ended || s.begun
	s.begun = false
	if s.conn.status == idle || s.conn.broken {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer stop()
	if _, err := s.conn.exchange(ctx, func(b *batch) { b.run(rollback, nil) }); err != nil {
		s.conn.close()
	}
}

// runInternal runs our own statements in a transaction or savepoint that is rolled back, with its settings and locks.
func (s *session) runInternal(ctx context.Context, build func(*batch)) error {
	_, err := s.exchange(ctx, func(b *batch) {
		if !s.begun {
			b.begin(beginRead, b.conn.readSettings)
			build(b)
			b.run(rollback, nil)
			return
		}
		b.run(statement{sql: "SAVEPOINT internal"}, nil)
		b.run(setLocally, nil, b.conn.writeSettings...)
		build(b)
		b.run(statement{sql: "ROLLBACK TO internal"}, nil)
		b.run(statement{sql: "RELEASE internal"}, nil)
	})
	return s.translate(err)
}

func (s *session) Verify(ctx context.Context) error {
	if s.facts.UsedCount() == 0 {
		return nil
	}
	var check *check
	err := s.runInternal(ctx, func(b *batch) { check = s.check(b, checkBefore) })
	if err == nil {
		check.recordSuccess()
	}
	return err
}

func (s *session) Query(ctx context.Context, query engine.Query, sink engine.Sink) error {
	_, err := s.execute(ctx, query, sink)
	return err
}

func (s *session) execute(ctx context.Context, query engine.Query, sink engine.Sink) (tag string, err error) {
	switch query.Explain {
	case engine.FullPlan:
		query.SQL = "EXPLAIN (ANALYZE false) " + query.SQL
	case engine.DiscreetPlan:
		query.SQL = "EXPLAIN (COSTS false) " + query.SQL
	case engine.NoPlan:
	}
	if s.ended {
		return "", engine.TransactionEnded()
	}
	bound, err := bind(query.SQL, query.Args)
	if err != nil {
		return "", err
	}
	work := step{sink: sink, maxCell: query.MaxCell, role: callersStatement, readsToEnd: s.writes}
	for {
		var before *check
		tag, err = s.exchange(ctx, func(b *batch) { before = s.pipeline(b, bound, query.MaxRows, work) })
		if err == nil {
			before.recordSuccess()
			return tag, nil
		}
		if errors.Is(err, errAbandoned) {
			return "", nil
		}
		refusal, isRefusal := errors.AsType[*serverError](err)
		needsType := isRefusal && refusal.code == codeUntypedParameter && refusal.role == internalStep
		if !needsType || s.writes || !bound.typeAsText(refusal.message) {
			return "", s.translate(err)
		}
	}
}

// pipeline adds all that one statement needs. Parsing it locks its tables and views, so what the check then
// finds of them holds until the end. Nothing locks a routine, so a read that reaches one is checked again.
func (s *session) pipeline(b *batch, bound *bound, maxRows int, work step) *check {
	if s.writes {
		if b.conn.status == idle {
			b.begin(beginWrite, b.conn.writeSettings)
		}
		s.begun = true
		b.run(setLocally, nil, b.conn.writeSettings...) // an earlier statement's trigger may have changed them
	} else {
		b.begin(beginRead, b.conn.readSettings)
	}
	b.parse("", bound.sql, bound.types)
	before := s.check(b, checkBefore)
	b.add(&pgproto3.Bind{Parameters: bound.values, ParameterFormatCodes: bound.formats})
	b.add(&pgproto3.Describe{ObjectType: 'P'})
	b.add(&pgproto3.Execute{MaxRows: uint32(min(max(maxRows, 0), math.MaxInt32))}) //nolint:gosec // clamped
	b.steps = append(b.steps, work)
	if s.writes {
		return before
	}
	if s.reachesRoutines {
		s.check(b, checkAfter)
	}
	b.run(rollback, nil)
	return before
}

func (s *session) Close() {
	if s.conn == nil {
		return
	}
	s.begun = false
	s.rollBackUnlessOpen(context.Background(), nil)
	if s.conn.broken {
		s.database.pool.Discard(s.conn)
	} else {
		s.database.pool.Release(s.conn)
	}
	s.conn = nil
}

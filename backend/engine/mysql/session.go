package mysql

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// session holds one connection, in a transaction that starts with its first statement.
type session struct {
	engine *Engine
	conn   *conn // it has its slot in the pool even when it is broken
	server *server
	// unproven says that the connection is from the pool and has not answered yet, so another can take its place.
	unproven bool
	begun    bool // a transaction is open
	writing  bool
	lost     bool // the connection is closed
	closed   bool

	cache    *engine.CacheView[cacheKey, *entry]
	verified int // how many of the entries in use the open transaction has locked and checked

	effects      []fact // what Effects rest on; they are slow to check, and matter only to a write
	knownEffects map[policy.Object]*engine.Effects

	listing struct { // the last one of tables and views
		where string
		all   []listed
	}
}

// exchange runs work, which talks to the server, and classifies its error.
func (s *session) exchange(ctx context.Context, work func(*conn) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.closed || s.lost && s.writing {
		return engine.TransactionEnded()
	}
	if s.lost {
		replacement, err := s.engine.pool.Replace(ctx, s.conn)
		if err != nil {
			return err
		}
		s.conn, s.lost = replacement, false
	}
	c := s.conn
	err = c.use(ctx, work)
	if err != nil || c.broken || c.busy || !s.begun { // some errors end the transaction
		s.begun, s.verified = s.writing, 0
	}
	retry := s.unproven && c.broken && ctx.Err() == nil
	s.unproven = false
	switch {
	case retry:
		replacement, err := s.engine.pool.Replace(ctx, c)
		if err != nil {
			return err
		}
		s.conn = replacement
		return s.exchange(ctx, work)
	case c.busy, c.broken && ctx.Err() != nil:
		s.lost = true
		s.engine.kill(c)
	case c.broken:
		s.lost = true
		c.close()
	}
	if asServerError(err).is(erDeadlock) && !s.writing { // a read can deadlock only with DDL
		return engine.ErrStale
	}
	return classify(ctx, err)
}

// askInTransaction is conn.ask for the session's connection, with a transaction opened first. Only in an explicit one
// does MariaDB keep its locks on functions, and on views of no InnoDB table.
func (s *session) askInTransaction(statements ...string) ([]answer, error) {
	count := len(statements)
	if !s.begun {
		statements = slices.Concat([]string{"START TRANSACTION READ ONLY"}, statements)
	}
	answers, err := s.conn.ask(statements...)
	if err != nil {
		return nil, err
	}
	s.begun, s.unproven = true, false
	return answers[len(answers)-count:], nil
}

// ask runs the engine's own statements, as conn.ask does. The server's refusals are in the answers.
func (s *session) ask(ctx context.Context, statements ...string) (answers []answer, err error) {
	if len(statements) == 0 {
		return nil, nil
	}
	err = s.exchange(ctx, func(*conn) (err error) {
		answers, err = s.askInTransaction(statements...)
		return err
	})
	return answers, err
}

// must is ask for statements that have to succeed.
func (s *session) must(ctx context.Context, statements ...string) ([]answer, error) {
	answers, err := s.ask(ctx, statements...)
	if err != nil {
		return nil, err
	}
	return answers, firstFailure(answers...)
}

// Close implements engine.Session.
func (s *session) Close() {
	if s.closed {
		return
	}
	s.closed = true
	c := s.conn
	if c.awaitRollback(); c.busy && !s.lost { // after a panic
		s.engine.kill(c)
	}
	if c.broken {
		s.engine.pool.Discard(c)
		return
	}
	if c.inTransaction {
		c.rollBackLater()
	}
	s.engine.pool.Release(c)
}

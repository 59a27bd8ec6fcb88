package sqlite

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// A statement that ran this long, or gave a cell this large, may have grown its handle's memory. It takes longer
// to count as heavy where a large schema makes handles slow to open.
const (
	heavyTime = 500 * time.Millisecond
	heavyCell = 4 << 20
)

type session struct {
	*handle
	pool    *pool
	timeout time.Duration
	// reach holds what Resolve and Effects have returned, and what that leads to. A read can touch nothing else.
	reach reach
}

// do runs one of the session's methods, in its transaction and under its time limit.
func (s *session) do(ctx context.Context, work func() error) error {
	return s.doBy(ctx, s.runOrHalt, work)
}

func (s *session) doBy(ctx context.Context, run func(context.Context, func() error) error, work func() error) error {
	// SQLite rolls back by itself after some errors. What followed would then be committed at once.
	if s.handle == nil || s.halted || s.conn.GetAutocommit() {
		return fault.New(fault.Database, "the transaction has ended")
	}
	started := time.Now()
	if deadline, set := ctx.Deadline(); s.timeout > 0 && (!set || deadline.Sub(started) > s.timeout) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	err := run(ctx, work)
	s.spent = s.spent || time.Since(started) > max(heavyTime, 4*s.openTime) || errors.Is(err, sqlite3.TOOBIG)
	return translate(ctx, err)
}

func (s *session) Verify(context.Context) error { return nil }

func (s *session) Close() {
	if s.handle != nil {
		s.pool.release(s.handle)
		s.handle = nil
	}
}

func (s *session) Query(ctx context.Context, query engine.Query, sink engine.Sink) error {
	return s.do(ctx, func() error {
		sql := query.SQL
		if query.Explain != engine.NoPlan {
			sql = "EXPLAIN QUERY PLAN " + sql
		}
		stmt, err := s.prepare(sql, query.Args)
		if err != nil {
			return err
		}
		if !stmt.ReadOnly() {
			return errors.Join(fault.New(fault.Refused, "only a read can run here"), stmt.Close())
		}
		s.stream(stmt, query, sink)
		return finish(stmt)
	})
}

func (s *session) stream(stmt *sqlite3.Stmt, query engine.Query, sink engine.Sink) {
	more := stmt.Step()
	if stmt.Err() != nil {
		return
	}
	reader := newRowReader(stmt, query)
	sink.Columns(reader.names)
	for rows := 1; more && sink.Row(reader.read()) && rows != query.MaxRows; rows++ {
		more = stmt.Step()
	}
	s.spent = s.spent || reader.largest > heavyCell
}

// prepare compiles exactly one of the caller's statements under the authorizer, and binds its arguments.
func (s *session) prepare(sql string, args []engine.Value) (*sqlite3.Stmt, error) {
	if err := s.allowQuotedStrings(false); err != nil {
		return nil, err
	}
	stmt, tail, err := s.compile(sql)
	if quotesAString(err, sql) {
		if err = s.allowQuotedStrings(true); err == nil {
			stmt, tail, err = s.compile(sql)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case stmt == nil:
		return nil, errEmpty()
	case !isBlank(tail):
		err = errSeveral()
	case s.authorizer.straysFromHandle():
		err = fault.New(fault.Refused, "highlight, snippet and bm25 need the name of their full-text table as their first argument").
			WithHint("They cannot be used beside a full-text table that is shielded, or that is not matched by its own name.")
	default:
		err = bind(stmt, args)
	}
	if err != nil {
		return nil, errors.Join(err, stmt.Close())
	}
	return stmt, nil
}

func (s *session) compile(sql string) (*sqlite3.Stmt, string, error) {
	s.authorizer.on, s.authorizer.uses, s.authorizer.reach = true, uses{}, &s.reach
	defer func() { s.authorizer.on = false }()
	stmt, tail, err := s.conn.Prepare(sql)
	if errors.Is(err, sqlite3.AUTH) || err != nil && strings.Contains(err.Error(), "not authorized to use function") {
		err = fault.New(fault.Refused, "the statement does something that this session does not allow").WithCause(err)
	}
	return stmt, tail, err
}

// quotesAString reports whether a view or trigger, and not the statement itself, has a "string" in double quotes.
// Most builds of SQLite accept that, so files are full of it. In a client's SQL it would hide a misspelt column.
func quotesAString(err error, sql string) bool {
	if err == nil {
		return false
	}
	rest, found := strings.CutSuffix(err.Error(), " - should this be a string literal in single-quotes?")
	_, quoted, _ := strings.Cut(rest, "no such column: ")
	return found && !strings.Contains(sql, quoted)
}

func (h *handle) allowQuotedStrings(allow bool) (err error) {
	if h.quotedStrings != allow {
		h.quotedStrings, err = h.conn.Config(sqlite3.DBCONFIG_DQS_DML, allow)
	}
	return err
}

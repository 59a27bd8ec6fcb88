package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// session holds one connection, in a transaction that starts with its first statement.
type session struct {
	engine *Engine
	conn   *conn // nil once it is lost
	server *server
	// unproven says that the connection is from the pool and has not answered yet, so another can take its place.
	unproven bool
	begun    bool
	writing  bool
	closed   bool

	facts        []fact // what the catalogue's answers rest on
	effects      []fact // the same for Effects, which are slow to check and matter only to a write
	locks        []fact // statements that lock the definitions of the relations among those answers
	used         map[cacheKey]*entry
	knownEffects map[policy.Object]*engine.Effects
	mayBeFloat   bool

	listing struct { // the last one of tables and views
		sql  string
		rows [][]string
	}
}

// exchange runs use, which talks to the server, and classifies its error.
func (s *session) exchange(ctx context.Context, use func(*conn) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.conn == nil {
		if s.writing || s.closed {
			return failure(ctx, errors.New("the transaction has ended"))
		}
		if s.conn, s.unproven, err = s.engine.acquire(ctx); err != nil {
			return err
		}
	}
	c := s.conn
	if !s.begun && !s.writing {
		// Only in an explicit transaction does MariaDB keep its locks on functions, and on views of no InnoDB table.
		c.post("START TRANSACTION READ ONLY")
	}
	stop := c.watch(ctx)
	err = use(c)
	stop()
	s.begun = err == nil && !c.broken && !c.isBusy() // some errors end the transaction
	retry := s.unproven && c.broken && ctx.Err() == nil
	s.unproven = false
	switch {
	case retry:
		c.close()
		s.engine.closeIdle()
		if s.conn, err = s.engine.connect(ctx); err != nil {
			return err
		}
		return s.exchange(ctx, use)
	case c.broken && ctx.Err() == nil:
		s.conn = nil
		c.close()
	case c.broken, c.isBusy():
		s.conn = nil
		s.engine.abandon(c)
	}
	if errors.Is(err, engine.ErrStale) {
		return err
	}
	return failure(ctx, err)
}

// ask runs statements in one round trip. The server's refusals are in the answers.
func (s *session) ask(ctx context.Context, statements ...string) (answers []answer, err error) {
	err = s.exchange(ctx, func(c *conn) (err error) {
		answers, err = c.ask(statements...)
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

// Verify implements engine.Session.
func (s *session) Verify(ctx context.Context) error {
	return s.verify(ctx, slices.Concat(s.facts, s.effects))
}

func (s *session) verify(ctx context.Context, facts []fact) error {
	if len(facts) == 0 {
		return nil
	}
	return s.exchange(ctx, func(c *conn) error {
		queueFacts(c, facts)
		return s.checkFacts(c, facts)
	})
}

// Close implements engine.Session.
func (s *session) Close() {
	if s.closed {
		return
	}
	s.closed = true
	if c := s.conn; c != nil {
		if s.conn = nil; c.isBusy() { // after a panic
			s.engine.abandon(c)
		} else {
			s.engine.release(c)
		}
	}
	<-s.engine.sessions
}

// Query implements engine.Session.
//
// One round trip, in one transaction, locks each relation's definition, runs the statement and checks the facts.
// Nothing can change between the first and the last, so a check that passes shows that the statement ran on what
// the guard saw. Until then its rows and its error are held back.
//
// The statement's own locks would not do. While it opens its tables, a server may give them up, to end a deadlock
// for example, and take them again. MySQL then runs the view that it read before, with its successor locked.
func (s *session) Query(ctx context.Context, query engine.Query, sink engine.Sink) error {
	sql, secret, err := s.bind(query)
	if err != nil {
		return err
	}
	if query.Explain != engine.NoPlan {
		sql = "EXPLAIN FORMAT=TRADITIONAL " + sql
	}
	if query.Explain == engine.DiscreetPlan {
		sink = &discreetPlan{sink: sink}
	}
	// The text protocol rounds a FLOAT to six digits; a prepared statement, for one more round trip, does not.
	prepare := query.Explain == engine.NoPlan && (s.mayBeFloat || containsFold(query.SQL, "float"))
	return s.exchange(ctx, func(c *conn) error {
		c.holdSecret(secret)
		queueFacts(c, s.locks)
		s.send(c, sql, prepare)
		if err := s.checkFacts(c, s.locks); err != nil {
			return err
		}
		rows, err := s.start(c, sql, prepare)
		return s.deliver(ctx, c, rows, err, query, sink)
	})
}

// send queues a statement with the checks behind it, or else its preparation.
func (s *session) send(c *conn, sql string, prepare bool) {
	if prepare {
		c.queue(comStmtPrepare, sql)
		return
	}
	c.queue(comQuery, sql)
	queueFacts(c, s.facts)
}

// start goes on from send, up to the statement's first row.
func (s *session) start(c *conn, sql string, prepare bool) (*result, error) {
	if !prepare {
		return c.result(nil)
	}
	id, columns, err := c.prepared()
	if asServerError(err).is(erNotPreparable, erTooManyPrepared) {
		s.send(c, sql, false)
		return s.start(c, sql, false)
	} else if err != nil {
		queueFacts(c, s.facts)
		return nil, err
	}
	const noCursorOnce = "\x00\x01\x00\x00\x00"
	c.queue(comStmtExecute, id+noCursorOnce)
	c.queue(comStmtClose, id)
	queueFacts(c, s.facts)
	return c.result(columns)
}

// maxHeld is how many bytes of rows wait for the checks behind them.
const maxHeld = 1 << 20

// deliver gives the sink a result once the facts are known to hold.
func (s *session) deliver(ctx context.Context, c *conn, rows *result, failed error, query engine.Query, sink engine.Sink) error {
	held := spareHeldRows.Get().(*heldRows)
	defer held.release()
	for failed == nil && !rows.done && held.size() < maxHeld && (query.MaxRows == 0 || held.count <= query.MaxRows) {
		var cells []engine.Cell
		if cells, failed = rows.row(query.MaxCell); cells != nil && failed == nil {
			held.add(cells)
		}
	}
	if c.broken {
		return failed
	}
	s.unproven = false
	var err error
	complete := failed != nil || rows.done
	if complete {
		err = s.checkFacts(c, s.facts)
	} else if len(s.facts) > 0 {
		// The checks are stuck behind the rows, but the locks are held, so another connection can make them.
		err = s.engine.aside(ctx, func(other *conn) error {
			queueFacts(other, s.facts)
			return s.checkFacts(other, s.facts)
		})
	}
	if asServerError(failed).is(erDeadlock) && !s.writing { // a read can deadlock only with DDL
		failed = engine.ErrStale
	}
	if err = cmp.Or(err, failed); err != nil {
		return err
	}
	sink.Columns(rows.names())
	wanted := held.giveTo(sink, len(rows.columns))
	for !rows.done {
		if !wanted && !s.writing { // a transaction cannot give up its connection
			return nil
		}
		cells, err := rows.row(query.MaxCell)
		if failed = err; c.broken {
			return err
		}
		wanted = wanted && cells != nil && sink.Row(cells)
	}
	if !complete {
		_, err = c.answers(len(s.facts))
	}
	return cmp.Or(failed, err)
}

// heldRows are copies of rows. They hold no pointers for the collector to follow, and their room is used again.
type heldRows struct {
	count int
	cells []heldCell
	data  []byte
}

type heldCell struct {
	end  int // in data
	kind engine.CellKind
	cut  bool
}

var spareHeldRows = sync.Pool{New: func() any { return new(heldRows) }}

func (h *heldRows) size() int { return len(h.data) + 8*len(h.cells) }

func (h *heldRows) add(row []engine.Cell) {
	for _, cell := range row {
		h.data = append(h.data, cell.Bytes...)
		h.cells = append(h.cells, heldCell{len(h.data), cell.Kind, cell.Cut})
	}
	h.count++
}

func (h *heldRows) giveTo(sink engine.Sink, columns int) (more bool) {
	row, start := make([]engine.Cell, columns), 0
	for n := range h.count {
		for i, cell := range h.cells[n*columns : (n+1)*columns] {
			row[i], start = engine.Cell{Kind: cell.kind, Cut: cell.cut, Bytes: h.data[start:cell.end:cell.end]}, cell.end
		}
		if !sink.Row(row) {
			return false
		}
	}
	return true
}

func (h *heldRows) release() {
	if h.size() < maxHeld {
		*h = heldRows{cells: h.cells[:0], data: h.data[:0]}
		spareHeldRows.Put(h)
	}
}

// discreetPlan passes on the columns of a plan that hold neither estimates nor what the planner has read.
type discreetPlan struct {
	sink engine.Sink
	kept []int
}

func (p *discreetPlan) Columns(names []string) {
	var kept []string
	for i, name := range names {
		if slices.Contains([]string{"id", "select_type", "table", "type", "possible_keys", "key"}, name) {
			p.kept, kept = append(p.kept, i), append(kept, name)
		}
	}
	p.sink.Columns(kept)
}

func (p *discreetPlan) Row(cells []engine.Cell) bool {
	kept := make([]engine.Cell, len(p.kept))
	for i, column := range p.kept {
		kept[i] = cells[column]
	}
	return p.sink.Row(kept)
}

func errTooLarge(limit int) error {
	return fault.New(fault.Refused, "the statement with its values is larger than the server's limit of %d bytes", limit).
		WithHint("Send fewer or smaller values at a time.")
}

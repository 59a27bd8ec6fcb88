package mysql

import (
	"context"
	"errors"
	"math"
	"slices"

	"drawbridge/backend/engine"
)

const (
	// maxRowBytes is how much larger than Query.MaxCell a row may be before the server is told to cut its cells.
	maxRowBytes = 8 << 20
	// minCellBytes is more than any number or date takes, so those are never cut.
	minCellBytes = 128
	// maxBuffered is how many bytes of rows wait for the end of their statement.
	maxBuffered = 1 << 20
	// noCap is the row cap of a query without one.
	noCap = math.MaxInt32
)

// Query implements engine.Session.
//
// A warm read is two round trips in one transaction. The first locks the definition of each relation and checks the
// cached facts. The second runs the statement and rolls back. A routine cannot be locked beforehand, so it is checked
// again after the statement, whose rows and error are held back until then.
//
// For a relation, the statement's own lock would not do. While a server opens a statement's tables, it may give them up
// and take them again, to end a deadlock for example. MySQL then runs the view that it read before, with its
// successor locked.
func (s *session) Query(ctx context.Context, query engine.Query, sink engine.Sink) error {
	if query.Explain == engine.DiscreetPlan {
		sink = &planFilter{sink: sink}
	}
	if query.MaxRows == 0 {
		query.MaxRows = noCap
	}
	if query.MaxCell > 0 {
		query.MaxCell = max(query.MaxCell, minCellBytes)
	}
	if query.Strict {
		query = s.engine.withConditionEvaluated(query)
	}
	r := &reading{session: s, query: query, sink: sink}
	if s.writing && query.MaxCell > 0 { // a row that is too large costs the connection, which a write cannot spare
		if done, err := r.runCutIfLong(ctx); done {
			return err
		}
	}
	st, err := s.bind(query)
	if err != nil {
		return err
	}
	if query.MaxCell > 0 && !s.writing {
		r.maxRow = query.MaxCell + maxRowBytes
	}
	if s.writing && !s.server.rollsBackOnTimeout && isLocking(st.sql) {
		st.sql += " NOWAIT"
		r.buffer = true
	}
	err = retryWhileLocked(func() (mayRetry bool, err error) {
		err = r.run(ctx, st)
		return r.buffer && !r.announced, err
	})
	if errors.Is(err, errRowTooLarge) {
		return r.runProjected(ctx, 2)
	}
	return err
}

// reading is one call of Query. It may run its statement more than once, and gives the sink each row once.
type reading struct {
	*session
	query  engine.Query
	sink   engine.Sink
	maxRow int  // zero for no limit
	buffer bool // hold the rows back until the statement has ended, as it may have to run again

	columns   []resultColumn // as the first run found them
	announced bool           // the sink has the columns
	given     int            // how many rows the sink has
	full      bool           // it wants no more
}

// run locks, verifies, and then runs the statement.
func (r *reading) run(ctx context.Context, st statement) error {
	return r.exchange(ctx, func(c *conn) error {
		if err := r.lockAndVerify(); err != nil {
			return err
		}
		unlocked := r.unlockedFacts()
		source, failed := r.start(c, st, len(unlocked) == 0)
		var buffered [][]engine.Cell
		if failed == nil && (len(unlocked) > 0 || r.buffer) {
			buffered, failed = source.readAhead(r.query.MaxRows)
		}
		if c.broken {
			return failed
		}
		if err := r.verifyBehind(ctx, c, unlocked); err != nil {
			return err
		}
		if failed != nil {
			return failed
		}
		return r.deliver(buffered, source)
	})
}

// start reads up to the statement's first row. Where it can, it sends the end of the transaction along.
func (r *reading) start(c *conn, st statement, mayEnd bool) (source *rowSource, err error) {
	source = &rowSource{strict: r.query.Strict}
	if st, err = r.writeSecrets(st); err != nil {
		return nil, err
	}
	if source.rollsBack = mayEnd && !r.writing && !r.query.Strict && !st.mustBePrepared(); source.rollsBack {
		r.begun = false
		source.result, err = c.queryText(append([]string{st.sql}, c.rollback()...)...)
	} else {
		source.result, err = c.query(st)
	}
	r.unproven = r.unproven && c.broken
	if err != nil {
		return nil, err
	}
	if r.columns == nil {
		r.markJSON(source.columns, r.query.SQL)
		r.columns = source.columns
	}
	for i, column := range r.columns[:min(len(r.columns), len(source.columns))] {
		source.columns[i].kind = column.kind
	}
	if r.query.MaxCell > 0 {
		source.maxCell = r.query.MaxCell
	}
	if r.server.mariaDB {
		source.isDigits = r.digitReader(r.query.SQL)
	}
	if r.maxRow > 0 {
		source.maxRow = r.maxRow
	}
	return source, nil
}

// verifyBehind checks facts while the statement holds its locks. If its rows are still arriving, another connection
// has to ask.
func (r *reading) verifyBehind(ctx context.Context, c *conn, facts []fact) error {
	if len(facts) == 0 {
		return nil
	} else if !c.busy {
		return r.checkFacts(c.ask, facts)
	}
	return r.engine.onNewConnection(ctx, func(other *conn) error { return r.checkFacts(other.ask, facts) })
}

// deliver gives the sink the rows that it does not have yet.
func (r *reading) deliver(buffered [][]engine.Cell, source *rowSource) error {
	if !r.announced {
		names := make([]string, len(r.columns))
		for i, column := range r.columns {
			names[i] = column.name
		}
		r.sink.Columns(names)
		r.announced = true
	}
	for n := 0; !r.full; n++ {
		var cells []engine.Cell
		var err error
		if n < len(buffered) {
			cells = buffered[n]
		} else if cells, err = source.next(); cells == nil {
			return err
		}
		if n >= r.given {
			r.given++
			r.full = !r.sink.Row(cells)
		}
	}
	if r.writing || r.query.Strict {
		return source.skip(noCap)
	}
	_ = source.skip(1) // a result that ends here saves the connection, and any other is stopped with it
	return nil
}

// rowSource gives the rows of a client's statement, and finishes it after the last.
type rowSource struct {
	*result
	strict    bool
	rollsBack bool // a ROLLBACK follows the statement
	done      bool
}

func (s *rowSource) advance() (found bool, err error) {
	if s.done {
		return false, nil
	}
	found, err = s.result.advance()
	if s.done = !found; found || err != nil {
		return found, err
	}
	if err := s.close(); err != nil {
		return false, err
	}
	if s.rollsBack {
		s.conn.noteRollback()
	}
	if s.strict {
		return false, s.conn.checkWarnings()
	}
	return false, nil
}

// next returns nil at the end.
func (s *rowSource) next() ([]engine.Cell, error) {
	if found, err := s.advance(); !found {
		return nil, err
	}
	return s.row()
}

func (s *rowSource) skip(rows int) error {
	for range rows {
		if found, err := s.advance(); !found {
			return err
		}
	}
	return nil
}

// readAhead copies rows, until the result ends or they take too much room.
func (s *rowSource) readAhead(maxRows int) (rows [][]engine.Cell, err error) {
	const cellOverhead = 40
	for size := 0; size < maxBuffered && len(rows) <= maxRows; {
		cells, err := s.next()
		if cells == nil {
			return rows, err
		}
		cells = slices.Clone(cells)
		for i, cell := range cells {
			cells[i].Bytes = slices.Clone(cell.Bytes)
			size += cellOverhead + len(cell.Bytes)
		}
		rows = append(rows, cells)
	}
	return rows, nil
}

// planFilter passes on the columns of a plan that hold neither estimates nor what the planner has read.
type planFilter struct {
	sink engine.Sink
	kept []int
}

func (p *planFilter) Columns(names []string) {
	var kept []string
	for i, name := range names {
		if slices.Contains([]string{"id", "select_type", "table", "type", "possible_keys", "key"}, name) {
			p.kept = append(p.kept, i)
			kept = append(kept, name)
		}
	}
	p.sink.Columns(kept)
}

func (p *planFilter) Row(cells []engine.Cell) bool {
	kept := make([]engine.Cell, len(p.kept))
	for i, column := range p.kept {
		kept[i] = cells[column]
	}
	return p.sink.Row(kept)
}

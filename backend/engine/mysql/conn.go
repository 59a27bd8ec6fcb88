package mysql

import (
	"bufio"
	"context"
	"database/sql/driver"
	"errors"
	"math"
	"net"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// driverConn is the part of database/sql/driver that the engine needs of a connection.
type driverConn interface {
	driver.Conn
	driver.QueryerContext
	driver.ExecerContext
	driver.Validator
	driver.Pinger
}

// conn is one connection.
//
// It has multi-statements on, so that several checks share a round trip. To keep any text from bringing a second
// statement along, a text that contains a semicolon is never sent as it is. The server must first prepare it, which it
// does only for a single statement.
type conn struct {
	driver driverConn
	socket *socket
	server *server
	id     string
	// padLength is how many variables hold a pad for secrets.
	padLength int

	broken        bool          // it cannot be used again
	busy          bool          // the server has more to send
	inTransaction bool          // it may hold locks
	rolledBack    chan struct{} // closed once the rollback that its last user did not wait for has ended
}

// socket is the network connection beneath the driver. The driver holds each row whole, so the socket fails a read
// once a row has used up its allowance.
type socket struct {
	net.Conn
	reader    *bufio.Reader
	allowance int // bytes
}

var errRowTooLarge = errors.New("a row is too large to hold in memory")

func newSocket(network net.Conn) *socket {
	return &socket{Conn: network, reader: bufio.NewReaderSize(network, 32<<10), allowance: math.MaxInt}
}

func (s *socket) Read(buffer []byte) (int, error) {
	if s.allowance == 0 {
		return 0, errRowTooLarge
	}
	n, err := s.reader.Read(buffer[:min(len(buffer), s.allowance)])
	s.allowance -= n
	return n, err
}

// use runs work, and breaks the connection if the context ends first. The driver gets no context of its own, as it
// would wake another goroutine twice for each statement.
func (c *conn) use(ctx context.Context, work func(*conn) error) error {
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	defer stop()
	c.awaitRollback()
	err := work(c)
	c.broken = !stop() || c.broken
	return err
}

func ping(ctx context.Context, c *conn) error {
	return c.use(ctx, func(c *conn) error { return c.end(c.driver.Ping(context.Background())) })
}

// rollback is the statements that leave nothing of a session behind.
func (c *conn) rollback() []string {
	if c.padLength > 0 {
		return []string{"ROLLBACK", setPad(c.padLength, "NULL")}
	}
	return []string{"ROLLBACK"}
}

func (c *conn) noteRollback() { c.inTransaction, c.padLength = false, 0 }

// rollBackLater saves the connection's user a round trip. Its next user waits for the outcome.
func (c *conn) rollBackLater() {
	c.rolledBack = make(chan struct{})
	go func() {
		defer close(c.rolledBack)
		giveUp := time.AfterFunc(cleanupTimeout, func() { _ = c.socket.Close() })
		_, err := c.ask(c.rollback()...)
		c.noteRollback()
		if !giveUp.Stop() || err != nil {
			c.broken = true
			_ = c.driver.Close()
		}
	}()
}

func (c *conn) awaitRollback() {
	if c.rolledBack != nil {
		<-c.rolledBack
	}
}

func (c *conn) close() {
	const patience = 100 * time.Millisecond // a server logs each connection that ends without a goodbye
	giveUp := time.AfterFunc(patience, func() { _ = c.socket.Close() })
	defer giveUp.Stop()
	c.awaitRollback()
	if c.broken || c.busy {
		_ = c.socket.Close()
	}
	c.broken = true
	_ = c.driver.Close() // says goodbye, if the socket is still open
}

// begin records that a statement is on its way.
func (c *conn) begin() {
	c.busy, c.inTransaction = true, true
}

// end records that the server has answered, and converts the driver's error.
func (c *conn) end(err error) error {
	exhausted := c.socket.allowance == 0
	c.busy, c.socket.allowance = false, math.MaxInt
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		failure := &serverError{number: refusal.Number, message: refusal.Message}
		c.broken = c.broken || failure.endsConnection() || !c.driver.IsValid()
		return failure
	}
	c.broken = true
	if exhausted {
		c.busy = true
		return errRowTooLarge
	}
	return err
}

// statement is SQL that may hold a client's text.
type statement struct {
	sql string
	// secrets has the stand-in that the text holds for each secret. All other values are literals.
	secrets map[string]string
	// exactFloats asks for the binary protocol, as the text protocol rounds a FLOAT to six digits.
	exactFloats bool
}

func (st statement) mustBePrepared() bool {
	return st.exactFloats || strings.Contains(st.sql, ";")
}

// prepare returns nil for a statement that can go as plain text.
func (c *conn) prepare(st statement) (driver.Stmt, error) {
	if !st.mustBePrepared() {
		return nil, nil
	}
	c.begin()
	prepared, err := c.driver.Prepare(st.sql)
	err = c.end(err)
	if asServerError(err).is(erNotPreparable) {
		return nil, nil // the server says so only after it has parsed the whole text as one statement
	} else if err != nil {
		return nil, err
	}
	return prepared, nil
}

// checkSingle has the server confirm that a text is one statement, before the engine puts it in a block.
func (c *conn) checkSingle(sql string) error {
	prepared, err := c.prepare(statement{sql: sql})
	if prepared == nil {
		return err
	}
	return c.end(prepared.Close())
}

// query starts a statement that gives rows.
func (c *conn) query(st statement) (*result, error) {
	prepared, err := c.prepare(st)
	if err != nil {
		return nil, err
	}
	if prepared == nil {
		return c.queryText(st.sql)
	}
	c.begin()
	rows, err := prepared.Query(nil) //nolint:staticcheck // see use
	if err != nil {
		err = c.end(err)
		_ = c.end(prepared.Close())
		return nil, err
	}
	return newResult(c, rows, prepared), nil
}

// queryText sends statements, each of which is known to be single, in one round trip. The result is that of the
// first one with rows.
func (c *conn) queryText(statements ...string) (*result, error) {
	c.begin()
	rows, err := c.driver.QueryContext(context.Background(), strings.Join(statements, "\n;"), nil)
	if err != nil {
		return nil, c.end(err)
	}
	return newResult(c, rows, nil), nil
}

// answer is a whole small result, or the server's refusal.
type answer struct {
	rows     [][]string // NULL is the empty string
	affected int64
	insertID uint64
	failure  *serverError
}

// cell returns the empty string for one that is not there.
func (a answer) cell(row, column int) string {
	if row >= len(a.rows) || column >= len(a.rows[row]) {
		return ""
	}
	return a.rows[row][column]
}

// firstFailure returns the first refusal among the answers, as a fault.
func firstFailure(answers ...answer) error {
	for _, a := range answers {
		if a.failure != nil {
			return a.failure.fault()
		}
	}
	return nil
}

// exec runs a statement that gives no rows.
func (c *conn) exec(st statement) (answer, error) {
	prepared, err := c.prepare(st)
	if err != nil {
		return answer{}, err
	}
	c.begin()
	var outcome driver.Result
	if prepared == nil {
		outcome, err = c.driver.ExecContext(context.Background(), st.sql, nil)
		err = c.end(err)
	} else {
		outcome, err = prepared.Exec(nil) //nolint:staticcheck // see use
		err = c.end(err)
		_ = c.end(prepared.Close())
	}
	if err != nil {
		return answer{}, err
	}
	affected, _ := outcome.RowsAffected() // the driver fails in neither
	id, _ := outcome.LastInsertId()
	return answer{affected: affected, insertID: uint64(id)}, nil //nolint:gosec // the driver cast it the other way
}

// fetch runs a statement and keeps all its rows.
func (c *conn) fetch(st statement) (answer, error) {
	r, err := c.query(st)
	if err != nil {
		return answer{}, err
	}
	rows, err := r.all()
	if err != nil {
		return answer{}, err
	}
	return answer{rows: rows}, r.close()
}

// maxBatch bounds the bytes of the statements that travel together, as those after a refusal are sent again.
const maxBatch = 32 << 10

// ask runs the engine's own statements in as few round trips as it can, and gives an answer for each. The server
// stops at a refusal, so each one costs a round trip for the statements after it.
//
// The driver passes over statements without rows. Their refusal therefore shows in the answer of the next statement
// that has rows, and is an error if there is none. So is a refusal that may not last, such as a lock timeout.
func (c *conn) ask(statements ...string) ([]answer, error) {
	answers := make([]answer, 0, len(statements))
	for len(answers) < len(statements) {
		var err error
		if answers, err = c.askBatch(answers, nextBatch(statements[len(answers):])); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// nextBatch puts a statement with a semicolon on its own. It ends a long batch only after a statement with rows.
func nextBatch(statements []string) []string {
	size := 0
	for i, sql := range statements {
		if strings.Contains(sql, ";") {
			return statements[:max(i, 1)]
		}
		if size += len(sql); size > maxBatch && hasRows(sql) {
			return statements[:i+1]
		}
	}
	return statements
}

func hasRows(sql string) bool {
	return strings.HasPrefix(sql, "SELECT") || strings.HasPrefix(sql, "SHOW")
}

// askBatch appends the answers, up to the first refusal.
func (c *conn) askBatch(answers []answer, batch []string) ([]answer, error) {
	var r *result
	var err error
	if len(batch) == 1 {
		r, err = c.query(statement{sql: batch[0]})
	} else {
		r, err = c.queryText(batch...)
	}
	first := true
	for _, sql := range batch {
		var a answer
		if hasRows(sql) {
			if !first {
				err = r.nextResult()
			}
			first = false
			if err == nil {
				a.rows, err = r.all()
			}
			if failure := asServerError(err); failure != nil && !c.broken && !failure.isTransient() {
				return append(answers, answer{failure: failure}), nil
			} else if err != nil {
				return nil, err
			}
		}
		answers = append(answers, a)
	}
	if err != nil {
		return nil, err
	}
	return answers, r.close()
}

package postgres

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"drawbridge/backend/engine"
)

const (
	// The statuses of a connection outside a transaction, and in one that can only be rolled back.
	idle   = 'I'
	failed = 'E'
	// Once a sink is full, reading on for this much is cheaper than a new connection.
	drainBytes = 4 << 20
	drainTime  = 200 * time.Millisecond
	maxMessage = 2000 // of an error's text, which can quote a whole cell
)

// conn is one connection. It reads the server's replies itself, because the driver would hold a whole row in
// memory, and cannot stop a statement after a number of rows.
type conn struct {
	driver  *pgconn.PgConn
	socket  net.Conn
	in      *bufio.Reader
	cancels *sync.WaitGroup

	status byte
	broken bool
	// cancelling says that a cancel request is under way, and will close the socket.
	cancelling bool
	// unproven says that it has been idle since it last answered, so the server may have gone.
	unproven bool
	// pooled says that a pooler is in between: see settings.go.
	pooled                      bool
	readSettings, writeSettings [][]byte
	prepared                    map[string]bool
	batch                       batch
	rows                        rowReader
}

// batch is messages that go out together, and cost one round trip.
type batch struct {
	conn  *conn
	bytes []byte
	steps []step
	err   error
	tag   string // of the last step that kept it
}

// step is a message that the server answers, or fails at.
type step struct {
	prepares string
	sink     engine.Sink
	maxCell  int
	role     stepRole
	// readsToEnd has unwanted rows read too, as giving up the connection would end a transaction.
	readsToEnd bool
}

type stepRole uint8

const (
	internalStep stepRole = iota
	checkBefore           // fails when the cache is stale
	checkAfter            // the same, after the statement has run
	callersStatement
)

// statement is our own SQL. One with a name is prepared once on each connection.
type statement struct{ name, sql string }

func (b *batch) add(message pgproto3.FrontendMessage) {
	if b.err == nil {
		b.bytes, b.err = message.Encode(b.bytes)
	}
}

func (b *batch) parse(name, sql string, types []uint32) {
	b.add(&pgproto3.Parse{Name: name, Query: sql, ParameterOIDs: types})
	b.steps = append(b.steps, step{prepares: name})
}

// poolerStatement is the one name that we prepare behind a pooler, and only for the moment.
const poolerStatement = "drawbridge"

// run adds one of our own statements. The sink may be nil.
func (b *batch) run(s statement, sink engine.Sink, args ...[]byte) *step {
	if b.conn.pooled && s.name != "" {
		// A name keeps it from replacing the caller's statement. If it fails, the rollback that follows closes it.
		s.name = poolerStatement
		b.add(&pgproto3.Close{ObjectType: 'S', Name: s.name})
		b.parse(s.name, s.sql, nil)
		defer b.add(&pgproto3.Close{ObjectType: 'S', Name: s.name})
	} else if !b.conn.prepared[s.name] && !b.prepares(s.name) {
		b.parse(s.name, s.sql, nil)
	}
	b.add(&pgproto3.Bind{PreparedStatement: s.name, Parameters: args})
	b.add(&pgproto3.Execute{})
	b.steps = append(b.steps, step{sink: sink})
	return &b.steps[len(b.steps)-1]
}

func (b *batch) prepares(name string) bool {
	for _, step := range b.steps {
		if name != "" && step.prepares == name {
			return true
		}
	}
	return false
}

// errAbandoned says that a full sink left too much to read, and that the connection was given up.
var errAbandoned = errors.New("the rest of the result was abandoned")

// exchange sends what build adds, and reads all the replies. It returns the tag of the caller's statement. After
// any error but a serverError that is not fatal, the connection is broken.
func (c *conn) exchange(ctx context.Context, build func(*batch)) (tag string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if c.broken {
		return "", net.ErrClosed
	}
	b := &c.batch
	*b = batch{conn: c, bytes: b.bytes[:0], steps: b.steps[:0]}
	defer b.forget()
	build(b)
	b.add(&pgproto3.Sync{})
	if b.err != nil {
		return "", &serverError{message: b.err.Error()}
	}

	c.broken = true // until it is known to be in step again, which a sink's panic prevents
	stop := context.AfterFunc(ctx, c.interrupt)
	if _, err = c.socket.Write(b.bytes); err == nil {
		err = c.receive(b)
	}
	var refusal *serverError
	switch {
	case !stop():
		if len(b.steps) > 0 { // a ping has nothing to cancel
			c.cancel()
		}
		if err != nil {
			err = ctx.Err()
		}
	case errors.Is(err, errAbandoned):
		c.cancel()
	case err == nil, errors.As(err, &refusal) && !refusal.fatal:
		c.broken = false
	}
	return b.tag, err
}

// forget lets go of the sinks, and of a large statement.
func (b *batch) forget() {
	clear(b.steps)
	if cap(b.bytes) > readBuffer {
		b.bytes = nil
	}
}

// interrupt ends any read or write. The socket stays open, as a pooler ignores a cancel for a client that has gone.
func (c *conn) interrupt() { _ = c.socket.SetDeadline(time.Now()) }

// reply is the reading of the answers to one batch.
type reply struct {
	conn    *conn
	batch   *batch
	steps   []step // those that are not yet answered
	refusal error
	// drain is set once a sink is full, and limits the time spent on the rows that follow.
	drain   *time.Timer
	drained int
}

func (c *conn) receive(b *batch) error {
	r := reply{conn: c, batch: b, steps: b.steps}
	c.rows.kinds = c.rows.kinds[:0]
	var (
		done bool
		err  error
	)
	for !done && err == nil {
		done, err = r.readMessage()
	}
	if r.drain != nil {
		inTime := r.drain.Stop()
		if refusal, isRefusal := errors.AsType[*serverError](err); isRefusal {
			return refusal
		}
		if err != nil || !inTime {
			return errAbandoned
		}
	}
	return cmp.Or(err, r.refusal)
}

func (r *reply) readMessage() (done bool, err error) {
	c := r.conn
	kind, size, err := c.header()
	if err != nil {
		return false, err
	}
	if len(r.steps) == 0 && strings.IndexByte("1TnDCsI", kind) >= 0 {
		return false, fmt.Errorf("unexpected message %q", kind)
	}
	switch kind {
	case 'D': // a row
		err = r.readRow(size)
	case 'T', 'n': // the columns, or that there are none
		err = c.rows.describe(c.in, size, r.steps[0].sink)
	case '1', 'C', 's', 'I': // parsed, completed, suspended at the row limit, or empty
		err = c.complete(r.batch, r.steps[0], size)
		r.steps = r.steps[1:]
		c.rows.kinds = c.rows.kinds[:0]
	case 'E':
		err = r.readRefusal(size)
	case 'Z': // ready for the next batch
		c.status, err = c.in.ReadByte()
		return true, err
	default:
		_, err = c.in.Discard(size)
	}
	return false, err
}

func (r *reply) readRow(size int) error {
	current := &r.steps[0]
	if current.sink == nil {
		r.drained += size
		if r.drain != nil && r.drained > drainBytes {
			return errAbandoned
		}
		_, err := r.conn.in.Discard(size)
		return err
	}
	more, err := r.conn.rows.read(r.conn.in, size, current)
	if err != nil || more {
		return err
	}
	current.sink = nil
	r.drained = 0
	if !current.readsToEnd {
		r.drain = time.AfterFunc(drainTime, r.conn.interrupt)
	}
	return nil
}

func (r *reply) readRefusal(size int) error {
	refusal, err := r.conn.readError(size)
	if err != nil {
		return err
	}
	if len(r.steps) > 0 {
		refusal.role = r.steps[0].role
	}
	if refusal.fatal {
		return refusal
	}
	// What goes wrong past the last row that was wanted is nobody's concern.
	if r.drain == nil || refusal.role != callersStatement {
		r.refusal = refusal
	}
	return nil
}

func (c *conn) header() (kind byte, size int, err error) {
	header, err := c.in.Peek(5)
	if err != nil {
		return 0, 0, err
	}
	kind, size = header[0], int(binary.BigEndian.Uint32(header[1:]))-4
	_, err = c.in.Discard(5)
	return kind, size, err
}

// start consumes a message, and returns as much of it as the buffer holds, until the next read.
func (c *conn) start(size int) ([]byte, error) {
	body, err := c.in.Peek(min(size, readBuffer))
	if err != nil {
		return nil, err
	}
	if size > len(body) {
		body = bytes.Clone(body)
	}
	_, err = c.in.Discard(size)
	return body, err
}

func (c *conn) complete(b *batch, done step, size int) error {
	tag, err := c.start(size)
	c.unproven = false
	if done.prepares != "" {
		c.prepared[done.prepares] = true
	}
	if done.role == callersStatement {
		b.tag = string(bytes.TrimRight(tag, "\x00"))
	}
	return err
}

func (c *conn) readError(size int) (*serverError, error) {
	body, err := c.start(size)
	refusal := &serverError{}
	for field := range bytes.SplitSeq(body, []byte{0}) {
		if len(field) == 0 {
			break
		}
		switch text := string(field[1:min(len(field), maxMessage)]); field[0] {
		case 'C':
			refusal.code = text
		case 'M':
			refusal.message = strings.ToValidUTF8(text, "")
		case 'V', 'S':
			refusal.fatal = refusal.fatal || text == "FATAL" || text == "PANIC"
		}
	}
	return refusal, err
}

// cancel stops the statement on the server. A request that arrives between two messages of a batch is ignored
// there, so it is sent twice.
func (c *conn) cancel() {
	c.cancelling = true
	c.cancels.Go(func() {
		defer func() { _ = c.socket.Close() }()
		ctx, stop := context.WithTimeout(context.Background(), 3*time.Second)
		defer stop()
		if c.driver.CancelRequest(ctx) == nil {
			time.Sleep(50 * time.Millisecond)
			_ = c.driver.CancelRequest(ctx)
		}
	})
}

func (c *conn) close() {
	if c.cancelling {
		return
	}
	if !c.broken {
		goodbye, _ := (&pgproto3.Terminate{}).Encode(nil)
		_ = c.socket.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = c.socket.Write(goodbye)
	}
	c.broken = true
	_ = c.socket.Close()
}

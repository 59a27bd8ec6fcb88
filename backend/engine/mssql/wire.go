package mssql

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	driver "github.com/microsoft/go-mssqldb"

	"drawbridge/backend/fault"
)

// cancelGrace is how long the server has to confirm a cancel. Closing the socket then stops the statement too.
const cancelGrace = time.Second

type connection struct {
	driver *driver.Conn
	socket net.Conn
	// broken says that the connection cannot take another request.
	broken bool
}

func (c *connection) close() {
	if c.socket != nil {
		_ = c.socket.Close() // the driver's Close would also recycle a buffer that its reader may still use
	}
}

// ping closes the connection as soon as ctx ends: a server that is silent would not confirm a cancel either.
func (c *connection) ping(ctx context.Context) error {
	stop := context.AfterFunc(ctx, c.close)
	err := c.exec(ctx, "SELECT 1;")
	if !stop() {
		return ctx.Err()
	}
	return err
}

// errEnough ends the reading of a response, and cancels what is left of the batch.
var errEnough = errors.New("no more rows are wanted")

// resultSet is one result of a batch. Its reader need not take every row.
type resultSet struct {
	*driver.Rows
	values []sqldriver.Value
	ended  bool
	err    error
}

// resultReader takes one result of a batch.
type resultReader func(*resultSet) error

func ignoreResult(*resultSet) error { return nil }

// next reads a row into values.
func (r *resultSet) next() bool {
	if r.ended {
		return false
	}
	if err := r.Next(r.values); err != nil {
		r.ended = true
		if !errors.Is(err, io.EOF) {
			r.err = err
		}
	}
	return !r.ended
}

func (r *resultSet) named(name string) bool { return len(r.values) > 0 && r.Columns()[0] == name }

func (c *connection) exec(ctx context.Context, sql string) error {
	return c.send(ctx, sql, nil, ignoreResult)
}

// send runs a batch and hands each result to read. When it returns, the connection is idle or broken.
func (c *connection) send(ctx context.Context, sql string, args []sqldriver.NamedValue, read resultReader) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.broken = true
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	finished := make(chan struct{})
	defer close(finished)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-finished:
		case <-time.After(cancelGrace):
			c.close()
		}
	})()
	defer func() {
		if problem := recover(); problem != nil { // the driver panics at a type that it does not know
			err = fault.New(fault.Refused, "the result could not be read").
				WithHint("CAST unusual columns to text.").WithCause(fmt.Errorf("%v", problem))
		}
	}()
	statement, err := c.driver.PrepareContext(ctx, sql)
	if err != nil {
		return err
	}
	query := statement.(sqldriver.StmtQueryContext) //nolint:errcheck,forcetypeassert // fixed by the driver
	opened, err := query.QueryContext(ctx, args)
	if err != nil {
		return err // the driver leaves the rest of the response unread
	}
	rows := opened.(*driver.Rows) //nolint:errcheck,forcetypeassert // fixed by the driver
	for more := len(rows.Columns()) > 0; more && err == nil; more = err == nil && rows.NextResultSet() == nil {
		set := &resultSet{Rows: rows, values: make([]sqldriver.Value, len(rows.Columns()))}
		err = read(set)
		for more := err == nil; more; {
			more = set.next()
		}
		if set.err != nil {
			err = set.err
		}
	}
	var refusal driver.Error
	switch {
	case err == nil:
		// The driver reports the end of a stream that broke as the end of the rows.
		c.broken = !c.driver.IsValid()
		if c.broken {
			return io.ErrUnexpectedEOF
		}
	case errors.As(err, &refusal):
		c.broken = !drain(rows) || !c.driver.IsValid()
	case errors.Is(err, errEnough):
		cancel()
		c.broken = rows.Close() != nil
	}
	return err
}

// drain reads what follows an error, and reports whether it came to the end.
func drain(rows *driver.Rows) bool {
	for {
		var refusal driver.Error
		switch err := rows.Next(nil); {
		case errors.Is(err, io.EOF):
			if rows.NextResultSet() != nil {
				return true
			}
		case err != nil && !errors.As(err, &refusal):
			return false
		}
	}
}

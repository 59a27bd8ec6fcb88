package sqlite

import (
	"context"
	"database/sql"
)

// dedicatedConn is a connection that keeps its statements prepared, for what every call does: checking for changed
// rules, and appending to the audit. One goroutine uses it at a time. Its statements get no context, because they
// take microseconds, and watching a context costs the driver a goroutine.
type dedicatedConn struct {
	*sql.Conn
	statements map[string]*sql.Stmt
}

// openWithConn is openFile that also takes one connection out of the pool, until that is closed.
func openWithConn(path, what string, migrations []string) (*file, *dedicatedConn, error) {
	f, err := openFile(path, what, migrations)
	if err != nil {
		return nil, nil, err
	}
	conn, err := f.db.Conn(context.Background())
	if err != nil {
		_ = f.close()
		return nil, nil, f.explain(err)
	}
	return f, &dedicatedConn{conn, map[string]*sql.Stmt{}}, nil
}

func (c *dedicatedConn) prepared(query string) (*sql.Stmt, error) {
	if statement := c.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := c.PrepareContext(context.Background(), query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *dedicatedConn) exec(query string, args ...any) error {
	statement, err := c.prepared(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// scan reads the first row of a query that has no arguments.
func (c *dedicatedConn) scan(query string, targets ...any) error {
	statement, err := c.prepared(query)
	if err != nil {
		return err
	}
	return statement.QueryRow().Scan(targets...)
}

// script runs statements without keeping them. Pragmas that set something need it, as they act when compiled.
func (c *dedicatedConn) script(script string) error {
	_, err := c.ExecContext(context.Background(), script)
	return err
}

// dataVersion returns a number that changes whenever another connection commits.
func (c *dedicatedConn) dataVersion() (version int64, err error) {
	err = c.scan("PRAGMA data_version", &version)
	return version, err
}

func (c *dedicatedConn) close() {
	for _, statement := range c.statements {
		_ = statement.Close()
	}
	clear(c.statements)
	_ = c.Close()
}

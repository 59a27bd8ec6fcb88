// Package testdb gives tests fresh databases on real, throwaway servers that listen on loopback only.
package testdb

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drawbridge/backend/engine"
)

// Database is one empty database, and an account that may do anything to it.
type Database struct {
	Engine   string // postgres, mysql, sqlite or mssql
	URL      string // without the password
	Password string
	Schema   string // where an unqualified new object goes
	Config   engine.Config

	admin admin
}

// admin is how each engine works on a database behind the product's back, with every privilege.
type admin interface {
	exec(script string) error
	// rows writes NULL out.
	rows(sql string) ([][]string, error)
	narrow(grants []string) (*Database, error)
	restart() error
}

// Exec runs a script with every privilege.
func (d *Database) Exec(t testing.TB, script string) {
	t.Helper()
	if err := d.Try(script); err != nil {
		t.Fatalf("%v\nin: %.500s", err, script)
	}
}

// Try is Exec for a script that may fail.
func (d *Database) Try(script string) error { return d.admin.exec(script) }

// Rows runs a query with every privilege, and returns its cells as text, with NULL written out.
func (d *Database) Rows(t testing.TB, sql string) [][]string {
	t.Helper()
	rows, err := d.admin.rows(sql)
	if err != nil {
		t.Fatalf("%v\nin: %.500s", err, sql)
	}
	return rows
}

// Narrow returns the same database through a new account that has only these grants, each the text between
// GRANT and TO, such as "SELECT ON orders".
func (d *Database) Narrow(t testing.TB, grants ...string) *Database {
	t.Helper()
	narrow, err := d.admin.narrow(grants)
	if err != nil {
		t.Fatalf("make a narrow account: %v", err)
	}
	return narrow
}

// Restart stops the server, which ends every connection to it, and starts it again on the same port. A test
// that calls it cannot be parallel.
func (d *Database) Restart(t testing.TB) {
	t.Helper()
	if err := d.admin.restart(); err != nil {
		t.Fatalf("restart the server: %v", err)
	}
}

// password needs escaping in URLs and connection strings.
const password = "s3:cr@t/ #x"

// local is a database on one of the servers that the tests start.
func local(kind string, port int, database, schema, user string, a admin) *Database {
	return &Database{
		Engine: kind, URL: fmt.Sprintf("%s://%s@127.0.0.1:%d/%s", kind, user, port, database), Password: password,
		Schema: schema,
		Config: configFor("127.0.0.1", port, database, user, password), admin: a,
	}
}

func configFor(host string, port int, database, user, secret string) engine.Config {
	return engine.Config{
		Host: host, Port: port, Database: database, User: user, Timeout: 30 * time.Second,
		Password: func(context.Context) (string, error) { return secret, nil },
	}
}

// queryRows returns the rows of all of a script's results.
func queryRows(db *sql.DB, script string) (rows [][]string, err error) {
	results, err := db.Query(script)
	if err != nil {
		return nil, err
	}
	defer results.Close()
	for more := true; more; more = results.NextResultSet() {
		for results.Next() {
			columns, _ := results.Columns() // Scan reports the same error
			cells := make([]sql.NullString, len(columns))
			targets := make([]any, len(columns))
			row := make([]string, len(columns))
			for i := range cells {
				targets[i] = &cells[i]
			}
			if err := results.Scan(targets...); err != nil {
				return nil, err
			}
			for i, cell := range cells {
				row[i] = cell.String
				if !cell.Valid {
					row[i] = "NULL"
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, results.Err()
}

var (
	serial   atomic.Int64
	cleanups struct {
		sync.Mutex
		list []func()
	}
)

// uniqueName names a database or an account.
func uniqueName(prefix string) string { return fmt.Sprintf("%s_%d", prefix, serial.Add(1)) }

// atExit has Main call cleanup after the last test.
func atExit(cleanup func()) {
	cleanups.Lock()
	defer cleanups.Unlock()
	cleanups.list = append(cleanups.list, cleanup)
}

// Main runs the tests, stops the servers that they started, runs the caller's own cleanups, and exits. Call it from
// TestMain.
func Main(m *testing.M, own ...func()) {
	code := m.Run()
	Stop()
	for _, cleanup := range own {
		cleanup()
	}
	os.Exit(code)
}

// Stop stops the servers and removes their folders, just before the process exits. None can start afterwards.
func Stop() {
	cleanups.Lock()
	for _, cleanup := range cleanups.list {
		cleanup()
	}
}

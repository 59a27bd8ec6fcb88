package testdb

import (
	"encoding/hex"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"

	"drawbridge/backend/engine"
)

// SQLite returns a new, empty file. It has no accounts, so Narrow fails.
func SQLite(t testing.TB) *Database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shop.db")
	address := url.URL{Scheme: "sqlite", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	database := &Database{
		Engine: "sqlite", URL: address.String(), Schema: "main",
		Config: engine.Config{Database: path}, admin: sqliteFile(path),
	}
	database.Exec(t, "PRAGMA user_version = 1")
	return database
}

// sqliteFile opens the file for each use, as an outside program would.
type sqliteFile string

func (f sqliteFile) use(work func(*sqlite3.Conn) error) error {
	conn, err := sqlite3.OpenFlags(string(f), sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	if err != nil {
		return err
	}
	_, inQueries := conn.Config(sqlite3.DBCONFIG_DQS_DML, true) // as in most builds of SQLite
	_, inSchemas := conn.Config(sqlite3.DBCONFIG_DQS_DDL, true)
	err = errors.Join(inQueries, inSchemas, conn.BusyTimeout(5*time.Second), fts5.Register(conn), rtree.Register(conn),
		conn.Exec("PRAGMA synchronous = OFF; PRAGMA trusted_schema = ON"))
	if err == nil {
		err = work(conn)
	}
	return errors.Join(err, conn.Close())
}

func (f sqliteFile) exec(script string) error {
	return f.use(func(conn *sqlite3.Conn) error { return conn.Exec(script) })
}

func (f sqliteFile) rows(sql string) (rows [][]string, err error) {
	err = f.use(func(conn *sqlite3.Conn) error {
		stmt, _, err := conn.Prepare(sql)
		if err != nil {
			return err
		}
		for stmt.Step() {
			row := make([]string, stmt.ColumnCount())
			for i := range row {
				switch stmt.ColumnType(i) {
				case sqlite3.NULL:
					row[i] = "NULL"
				case sqlite3.BLOB:
					row[i] = "0x" + hex.EncodeToString(stmt.ColumnRawBlob(i))
				default:
					row[i] = stmt.ColumnText(i)
				}
			}
			rows = append(rows, row)
		}
		return stmt.Close()
	})
	return rows, err
}

func (sqliteFile) narrow([]string) (*Database, error) {
	return nil, errors.New("SQLite has no accounts")
}

func (sqliteFile) restart() error { return nil }

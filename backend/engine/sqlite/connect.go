package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"drawbridge/backend/engine"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/regexp"
	"github.com/ncruces/go-sqlite3/ext/rtree"
)

// maxValue is the longest string, blob or row. The driver gives each handle 256 MiB in all.
const maxValue = 128 << 20

var errSchemaChanged = errors.New("the file or its schema changed")

// handle is one open connection, with the schema as it was when it opened. When the schema changes, the handle
// is closed: SQLite's own copy of the schema and ours can then never differ.
type handle struct {
	conn                           *sqlite3.Conn
	begin, schemaVersion, rollback *sqlite3.Stmt
	authorizer                     authorizer
	quotedStrings                  bool
	lockWait                       time.Duration // how long a transaction waits to begin

	file     fs.FileInfo
	version  int64
	schema   *schema
	openTime time.Duration
	// retired says not to use it again: it panicked, or it may hold much memory, which only closing gives back.
	retired bool
	// halted says that its work was cut off at an arbitrary point, so all it can still do is close.
	halted bool
	memory []byte // see runOrHalt
}

func openHandle(ctx context.Context, config engine.Config, writable bool) (*handle, error) {
	file, err := stat(config.Database)
	if err != nil {
		return nil, err
	}
	flags, begin := sqlite3.OPEN_READONLY, "BEGIN"
	if writable {
		flags, begin = sqlite3.OPEN_READWRITE, "BEGIN IMMEDIATE"
	}
	started := time.Now()
	conn, err := sqlite3.OpenFlags(config.Database, flags)
	if err != nil {
		return nil, err
	}
	h := &handle{conn: conn, file: file, lockWait: lockWait(config), authorizer: authorizer{writable: writable}}
	err = h.run(ctx, func() error {
		if err := h.load(begin); err != nil {
			return err
		}
		return h.registerModules()
	})
	if err != nil {
		h.close()
		return nil, err
	}
	h.openTime = time.Since(started)
	return h, nil
}

// load sets the connection up, begins its first transaction and reads the schema.
func (h *handle) load(begin string) (err error) {
	if h.memory, err = memoryOf(h.conn); err != nil {
		return err
	}
	if err = h.configure(); err != nil {
		return err
	}
	err = errors.Join(
		h.keep(&h.begin, begin),
		h.keep(&h.schemaVersion, "PRAGMA schema_version"),
		h.keep(&h.rollback, "ROLLBACK"),
	)
	if err != nil {
		return err
	}
	if h.version, err = h.start(); err != nil {
		return err
	}
	h.schema, err = h.readSchema()
	h.authorizer.schema = h.schema
	return err
}

func (h *handle) configure() error {
	h.conn.Limit(sqlite3.LIMIT_LENGTH, maxValue)
	h.conn.Limit(sqlite3.LIMIT_ATTACHED, 0)
	// The schema is trusted so that a view can use MATCH. The guard reads views, and our own functions are direct-only.
	for _, option := range []sqlite3.DBConfig{
		sqlite3.DBCONFIG_DEFENSIVE, sqlite3.DBCONFIG_ENABLE_FKEY, sqlite3.DBCONFIG_TRUSTED_SCHEMA,
	} {
		if _, err := h.conn.Config(option, true); err != nil {
			return err
		}
	}
	err := errors.Join(h.conn.BusyTimeout(h.lockWait), h.conn.SetAuthorizer(h.authorizer.decide),
		registerFunctions(h.conn), regexp.Register(h.conn))
	if err != nil || !h.authorizer.writable {
		return err
	}
	return h.conn.Exec("PRAGMA synchronous = FULL")
}

// registerModules loads only the modules that the file uses, as each costs start-up time.
func (h *handle) registerModules() (err error) {
	if h.schema.uses("fts5", "fts5vocab") {
		err = fts5.Register(h.conn)
	}
	if err == nil && h.schema.uses("rtree", "rtree_i32", "geopoly") {
		err = rtree.Register(h.conn)
	}
	return err
}

func (h *handle) keep(stmt **sqlite3.Stmt, sql string) (err error) {
	*stmt, _, err = h.conn.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT)
	return err
}

// start begins a transaction. Reading the version is what takes the snapshot.
func (h *handle) start() (version int64, err error) {
	if err := h.conn.BusyTimeout(h.lockWait); err != nil {
		return 0, err
	}
	if err := h.begin.Exec(); err != nil {
		return 0, err
	}
	// A writer now holds its lock. Without WAL its commit waits for readers, and keeps new ones out meanwhile.
	if h.authorizer.writable {
		if err := h.conn.BusyTimeout(min(h.lockWait, engine.LockTimeout)); err != nil {
			return 0, err
		}
	}
	if !h.schemaVersion.Step() {
		return 0, h.schemaVersion.Err()
	}
	return h.schemaVersion.ColumnInt64(0), h.schemaVersion.Reset()
}

// resume begins a transaction on an idle handle, and fails unless its schema is still the file's.
func (h *handle) resume(path string) error {
	file, err := stat(path)
	if err != nil {
		return err
	}
	if !os.SameFile(h.file, file) {
		return errSchemaChanged
	}
	// A file that was copied over this one can have the same counters, and other tables on the same pages.
	touched := !file.ModTime().Equal(h.file.ModTime()) || file.Size() != h.file.Size()
	if touched {
		if err := h.conn.ReleaseMemory(); err != nil {
			return err
		}
	}
	version, err := h.start()
	switch {
	case err != nil:
		return err
	case version != h.version:
		return errSchemaChanged
	case !touched:
		return nil
	}
	h.file = file
	fingerprint, err := h.scanSchema(h.schema.seed, func(*sqlite3.Stmt) {})
	if err == nil && fingerprint != h.schema.fingerprint {
		return errSchemaChanged
	}
	return err
}

func (h *handle) end() error {
	if h.conn.GetAutocommit() {
		return nil
	}
	return h.rollback.Exec()
}

// run does work that the context can interrupt. The driver panics when it runs out of memory, and so does
// work that has been halted.
func (h *handle) run(ctx context.Context, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			h.retired, err = true, fromPanic(cause)
		}
	}()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	h.conn.SetInterrupt(ctx)
	return work()
}

// each runs a statement of our own.
func (h *handle) each(sql string, row func(*sqlite3.Stmt)) error {
	stmt, _, err := h.conn.Prepare(sql)
	if err != nil {
		return err
	}
	for stmt.Step() {
		row(stmt)
	}
	return finish(stmt)
}

func (h *handle) pragma(name, object string, row func(*sqlite3.Stmt)) error {
	return h.each(fmt.Sprintf("PRAGMA main.%s(%s)", name, quoteText(object)), row)
}

// finish closes a statement, and returns what stopped it.
func finish(stmt *sqlite3.Stmt) error {
	stopped := stmt.Err()
	closing := stmt.Close()
	if stopped != nil {
		return stopped
	}
	return closing
}

// close gives back the file and the memory, even after a panic inside SQLite.
func (h *handle) close() {
	background := context.Background()
	if h.run(background, h.conn.Close) == nil {
		return
	}
	for _, stmt := range slices.Collect(h.conn.Stmts()) {
		_ = h.run(background, stmt.Close) // it repeats the statement's last error
	}
	if err := h.run(background, h.conn.Close); err != nil {
		slog.Error("an SQLite connection could not be closed, and may still lock its file", "error", err)
	}
}

// Package sqlite keeps the stores in SQLite files that several processes share.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	_ "modernc.org/sqlite" // the driver named "sqlite"

	"drawbridge/backend/fault"
)

// lockTimeout is how long a locked file is waited for.
const lockTimeout = 5 * time.Second

// file is one of Drawbridge's own SQLite files, open and in the current format.
type file struct {
	// db's transactions take the write lock when they begin, unless they are read-only.
	db *sql.DB

	path, what string
	format     int64
	writers    *fileLock

	// These identify the files that were opened, for check.
	main, wal fs.FileInfo
	walPath   string
	size      atomic.Int64
}

// openFile opens a private SQLite file in WAL mode, creating it if need be, and applies the migrations that it
// lacks. what names the file in messages ("audit log"). It also marks the file as being of that kind, so it must
// never change. pragmas are set on every connection.
func openFile(path, what string, migrations []string, pragmas ...string) (*file, error) {
	f := &file{what: what, format: int64(len(migrations))}
	var err error
	if f.path, err = filepath.Abs(path); err != nil {
		return nil, f.explain(err)
	}
	f.writers = newFileLock(f.path + "-lock")
	if err := f.createPrivate(); err != nil {
		return nil, f.explain(err)
	}
	if f.db, err = sql.Open("sqlite", f.uri(pragmas)); err != nil {
		return nil, f.explain(err)
	}
	if err := f.prepare(migrations); err != nil {
		_ = f.close()
		return nil, f.explain(err)
	}
	return f, nil
}

// createPrivate makes the file before SQLite can, which would leave it open to other users. It never opens one that
// exists: closing that would drop every POSIX lock that this process has on it.
func (f *file) createPrivate() error {
	if _, err := os.Stat(f.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	created, err := os.OpenFile(f.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return created.Close()
}

func (f *file) uri(pragmas []string) string {
	path := filepath.ToSlash(f.path)
	if filepath.VolumeName(f.path) != "" && !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	pragmas = append([]string{busyTimeout(lockTimeout), "secure_delete(1)", "foreign_keys(1)"}, pragmas...)
	query := url.Values{"mode": {"rw"}, "_txlock": {"immediate"}, "_pragma": pragmas}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

func busyTimeout(limit time.Duration) string {
	return fmt.Sprintf("busy_timeout(%d)", limit.Milliseconds())
}

// prepare brings the file to the current format, and notes its identity.
func (f *file) prepare(migrations []string) error {
	format, err := f.readFormat(f.db)
	if err != nil {
		return err
	}
	if err := f.makePrivate(); err != nil {
		return err
	}
	var mode string
	if err := f.db.QueryRow("PRAGMA journal_mode").Scan(&mode); err != nil {
		return err
	}
	if format < f.format || mode != "wal" { // a copy made with VACUUM INTO or a dump has lost its mode
		if err := f.migrate(migrations); err != nil {
			return err
		}
	}
	return f.identify()
}

// makePrivate is for a file that was copied into place. SQLite has given its mode to the two beside it.
func (f *file) makePrivate() error {
	if info, err := os.Stat(f.path); err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	for _, suffix := range []string{"-wal", "-shm"} {
		_ = os.Chmod(f.path+suffix, 0o600)
	}
	return os.Chmod(f.path, 0o600)
}

func (f *file) applicationID() int64 { return int64(crc32.ChecksumIEEE([]byte(f.what)) >> 1) }

type rowQuerier interface {
	QueryRow(query string, args ...any) *sql.Row
}

func (f *file) readFormat(db rowQuerier) (format int64, err error) {
	var id, tables int64
	err = db.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&id, &format, &tables)
	if err != nil {
		return 0, err
	}
	blank := id == 0 && format == 0 && tables == 0
	if !blank && (id != f.applicationID() || format < 1) {
		return 0, fault.New(fault.Unavailable, "%s is a database, but not Drawbridge's %s", f.path, f.what).
			WithHint("Give each store a file of its own.")
	}
	return format, f.checkFormat(format)
}

// checkFormat refuses a user_version that a later release wrote.
func (f *file) checkFormat(format int64) error {
	if format <= f.format {
		return nil
	}
	return fault.New(fault.Unavailable, "the %s %s has format %d, and this Drawbridge reads up to %d",
		f.what, f.path, format, f.format).
		WithHint("Upgrade Drawbridge, and restart the clients that use it.")
}

func (f *file) migrate(migrations []string) error {
	unlock, err := f.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := f.db.Exec("PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	tx, err := f.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	format, err := f.readFormat(tx)
	if err != nil || format == f.format {
		return err
	}
	stamp := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", f.applicationID(), f.format)
	for _, script := range append(migrations[format:f.format:f.format], stamp) {
		if _, err := tx.Exec(script); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (f *file) identify() error {
	target, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	f.walPath = target + "-wal"
	if f.main, err = os.Stat(f.path); err != nil {
		return err
	}
	if f.wal, err = os.Stat(f.walPath); err != nil {
		return err
	}
	return f.check() // Windows reads a file's identity when it is first compared
}

// check makes sure that the path still leads to the file that was opened, and to its WAL. SQLite would go on reading
// and writing files that have been removed. It needs a connection that stays open, as the last one to close deletes
// the WAL.
func (f *file) check() error {
	if _, err := f.modified(); err != nil {
		return err
	}
	if wal, _ := os.Stat(f.walPath); !os.SameFile(wal, f.wal) {
		return f.replaced()
	}
	return nil
}

// modified is check for the main file alone. Drawbridge never shrinks one, so a shorter file was overwritten.
func (f *file) modified() (time.Time, error) {
	size := f.size.Load()
	main, _ := os.Stat(f.path)
	if !os.SameFile(main, f.main) || main.Size() < size {
		return time.Time{}, f.replaced()
	}
	f.size.Store(main.Size())
	return main.ModTime(), nil
}

// lock queues the file's writers.
func (f *file) lock() (unlock func(), err error) {
	unlock, err = f.writers.acquire()
	return unlock, f.explain(err)
}

type txBeginner interface {
	BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error)
}

// read runs use in a read-only transaction. The context is checked only at the start: were it to end the
// transaction, the error would hide its cause.
func (f *file) read(ctx context.Context, db txBeginner, use func(*sql.Tx) error) error {
	if err := cmp.Or(ctx.Err(), f.check()); err != nil {
		return err
	}
	tx, err := db.BeginTx(context.WithoutCancel(ctx), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return f.explain(err)
	}
	defer tx.Rollback()
	return f.explain(use(tx))
}

// emptyWAL copies the WAL into the main file and truncates it, and reports whether it could. It waits only briefly
// for readers, because writers wait meanwhile.
func (f *file) emptyWAL() bool {
	ctx := context.Background()
	conn, err := f.db.Conn(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	_, _ = conn.ExecContext(ctx, "PRAGMA "+busyTimeout(50*time.Millisecond))
	var busy, frames, copied int64
	err = conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &copied)
	_, _ = conn.ExecContext(ctx, "PRAGMA "+busyTimeout(lockTimeout))
	return err == nil && busy == 0
}

func (f *file) close() error {
	f.writers.close()
	return f.db.Close()
}

// eachRow runs a query, and calls visit after scanning each row into the targets.
func eachRow(tx *sql.Tx, query string, args, targets []any, visit func() error) error {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return damaged(err)
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// readColumn returns the values of a query that has one column.
func readColumn[T any](tx *sql.Tx, query string, args ...any) (values []T, err error) {
	var value T
	err = eachRow(tx, query, args, []any{&value}, func() error {
		values = append(values, value)
		return nil
	})
	return values, err
}

package storage

import (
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
	sqlite3 "modernc.org/sqlite/lib"

	"drawbridge/backend/fault"
)

// patience is how long a locked file is waited for.
const patience = 5 * time.Second

// File is one of Drawbridge's own SQLite files, open and in the current format.
type File struct {
	// DB's transactions take the write lock when they begin, unless they are read-only.
	DB *sql.DB

	path, what string
	format     int64
	turn       chan struct{} // whoever has put a value in it owns lockFile
	lockFile   *os.File
	// What Hold saw, for Check.
	main, wal fs.FileInfo
	walPath   string
	size      atomic.Int64
}

// OpenFile opens a private SQLite file in WAL mode, creating it if need be, and applies the migrations that it
// lacks. what names the file in messages ("audit log"). It also marks the file as being of that kind, so it
// must never change.
func OpenFile(path, what string, migrations []string) (*sql.DB, error) {
	file, err := NewFile(path, what, migrations)
	if err != nil {
		return nil, err
	}
	file.closeLock()
	return file.DB, nil
}

// NewFile is OpenFile for a caller that also wants locking, checks and clear errors.
func NewFile(path, what string, migrations []string) (*File, error) {
	f := &File{what: what, format: int64(len(migrations)), turn: make(chan struct{}, 1)}
	var err error
	if f.path, err = filepath.Abs(path); err != nil {
		return nil, f.Explain(err)
	}
	info, err := f.create()
	if err != nil {
		return nil, f.Explain(err)
	}
	if f.DB, err = sql.Open("sqlite", f.uri()+"&_txlock=immediate&_pragma=secure_delete(1)&_pragma=foreign_keys(1)"); err != nil {
		return nil, f.Explain(err)
	}
	format, err := f.readFormat(f.DB)
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		err = f.makePrivate()
	}
	if err == nil && format < f.format {
		err = f.migrate(migrations)
	}
	if err != nil {
		_ = f.Close()
		return nil, f.Explain(err)
	}
	return f, nil
}

// create makes the file before SQLite can, which would leave it open to other users. It never opens one that
// exists: closing that would drop every POSIX lock that this process has on it.
func (f *File) create() (fs.FileInfo, error) {
	if info, err := os.Stat(f.path); !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return nil, err
	}
	created, err := os.OpenFile(f.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = created.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.Stat(f.path)
}

// makePrivate is for a file that was copied into place. SQLite has given its mode to the two beside it.
func (f *File) makePrivate() error {
	for _, suffix := range []string{"-wal", "-shm"} {
		_ = os.Chmod(f.path+suffix, 0o600)
	}
	return os.Chmod(f.path, 0o600)
}

func (f *File) uri() string {
	path := filepath.ToSlash(f.path)
	if filepath.VolumeName(f.path) != "" && !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw"}).String()
}

func (f *File) applicationID() int64 { return int64(crc32.ChecksumIEEE([]byte(f.what)) >> 1) }

type rowQuerier interface {
	QueryRow(query string, args ...any) *sql.Row
}

func (f *File) readFormat(db rowQuerier) (format int64, err error) {
	var id, tables int64
	err = db.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&id, &format, &tables)
	if err != nil {
		return 0, err
	}
	if blank := id == 0 && format == 0 && tables == 0; !blank && (id != f.applicationID() || format < 1) {
		return 0, fault.New(fault.Unavailable, "%s is a database, but not Drawbridge's %s", f.path, f.what).
			WithHint("Give each store a file of its own.")
	}
	return format, f.CheckFormat(format)
}

// CheckFormat refuses a user_version that a later release wrote.
func (f *File) CheckFormat(format int64) error {
	if format <= f.format {
		return nil
	}
	return fault.New(fault.Unavailable, "the %s %s has format %d, and this Drawbridge reads up to %d", f.what, f.path, format, f.format).
		WithHint("Upgrade Drawbridge, and restart the clients that use it.")
}

func (f *File) migrate(migrations []string) error {
	unlock, err := f.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := f.DB.Exec("PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	tx, err := f.DB.Begin()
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

// Check makes sure that the path still leads to the file that Hold opened, and to its WAL. SQLite would go on
// reading and writing files that have been removed.
func (f *File) Check() error {
	if _, err := f.modified(); err != nil {
		return err
	}
	if wal, _ := os.Stat(f.walPath); !os.SameFile(wal, f.wal) {
		return f.replaced()
	}
	return nil
}

// modified is Check for the main file alone. Drawbridge never shrinks one, so a shorter file was overwritten.
func (f *File) modified() (time.Time, error) {
	size := f.size.Load()
	main, _ := os.Stat(f.path)
	if !os.SameFile(main, f.main) || main.Size() < size {
		return time.Time{}, f.replaced()
	}
	f.size.Store(main.Size())
	return main.ModTime(), nil
}

func (f *File) replaced() error {
	return fault.New(fault.Unavailable, "the %s %s was removed or replaced while in use", f.what, f.path).
		WithHint("Restart Drawbridge, and the clients that use it.")
}

// Close closes DB and the lock file. It does not close a Held.
func (f *File) Close() error {
	f.closeLock()
	return f.DB.Close()
}

// Explain turns an error from the file into one that says what to do. Nil stays nil.
func (f *File) Explain(err error) error {
	var known *fault.Error
	if err == nil || errors.As(err, &known) || errors.Is(err, context.Canceled) {
		return err
	}
	code := 0
	if coded := (interface{ Code() int })(nil); errors.As(err, &coded) {
		code = coded.Code() & 0xff
	}
	switch code {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		known = fault.New(fault.Unavailable, "the %s %s is locked by another program", f.what, f.path).
			WithHint("Close the program that has it open, and try again.")
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		known = fault.New(fault.Unavailable, "the disk that holds the %s %s is full or failing", f.what, f.path).
			WithHint("Free some space there, and try again.")
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		known = fault.New(fault.Unavailable, "the %s %s is damaged", f.what, f.path).
			WithHint("Stop Drawbridge, then restore the file from a backup, or move it aside to start afresh.")
	default:
		known = fault.New(fault.Unavailable, "cannot use the %s %s: %s", f.what, f.path, err.Error()).
			WithHint("Check that it is a file, and that this user can write to it and to its folder.")
	}
	return known.WithCause(err)
}

// sqliteError carries one of SQLite's result codes, as the driver's errors do.
type sqliteError struct {
	code    int
	message string
}

func (e sqliteError) Error() string { return e.message }
func (e sqliteError) Code() int     { return e.code }

// Damaged reports content that SQLite can read but that Drawbridge never wrote.
func Damaged(cause error) error { return sqliteError{sqlite3.SQLITE_CORRUPT, cause.Error()} }

package connect

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// parseFileURL reads what follows "sqlite:" or "file:".
func (d *Draft) parseFileURL(rest string) error {
	path := strings.TrimPrefix(rest, "//")
	switch inner := strings.TrimPrefix(path, "/"); {
	case strings.HasPrefix(inner, "/"), hasDrive(inner):
		path = inner
	default:
		first, _, _ := strings.Cut(filepath.ToSlash(inner), "/")
		if slices.Contains([]string{".", "..", "~", ":memory:"}, first) {
			path = inner
		}
	}
	if exists(d.absolute(path)) { // its ? or % is part of its name
		d.Database = path
		return nil
	}
	path, query, _ := strings.Cut(path, "?")
	d.Database = unescape(path)
	return d.setQuery(query, "&")
}

func hasDrive(path string) bool {
	return len(path) > 2 && 'a' <= path[0]|0x20 && path[0]|0x20 <= 'z' && path[1] == ':' &&
		(path[2] == '/' || path[2] == '\\')
}

func (d *Draft) absolute(path string) string { return Absolute(d.Dir, path) }

// Absolute fixes a path for processes that start elsewhere. A relative one is taken from dir, or else from the
// working directory, and ~ is the home folder.
func Absolute(dir, path string) string {
	if path == "" || path == ":memory:" || hasDrive(path) && !filepath.IsAbs(path) {
		return path
	}
	if strings.HasPrefix(filepath.ToSlash(path), "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[2:])
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func checkFile(path string) error {
	if path == "" || path == ":memory:" {
		return badURL(fault.New(fault.Invalid, "a SQLite connection needs a file").WithID("file.required"))
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.Invalid, "there is no file at %s", path).
			WithHint("Drawbridge never creates a database. A relative path is written sqlite:///./name.db.").
			WithID("file.missing")
	case err != nil:
		return fault.New(fault.Invalid, "the file %s cannot be read", path).WithCause(err).WithID("file.unreadable")
	case !info.Mode().IsRegular():
		return fault.New(fault.Invalid, "%s is not a file", path).WithID("file.notRegular")
	}
	return nil
}

// HasSQLiteEnding reports whether a path ends as the names of SQLite files usually do.
func HasSQLiteEnding(path string) bool {
	return slices.Contains([]string{".db", ".db3", ".sqlite", ".sqlite3"}, strings.ToLower(filepath.Ext(path)))
}

// RefuseOwnFile keeps a client from reading or rewriting the rules, the audit or the undo images.
func RefuseOwnFile(paths storage.Paths, connection *storage.Connection) error {
	if IsFile(connection) && paths.Holds(connection.Database) {
		return fault.New(fault.Refused, "that file is one of Drawbridge's own stores").
			WithHint("A connection cannot lead to the connections, rules, audit or undo images.").
			WithID("file.ownStore")
	}
	return nil
}

// ownFileCheck returns a RefuseOwnFile for each session. It checks again only when the path has come to lead to
// another file, as the engine follows it there.
func ownFileCheck(paths storage.Paths, connection *storage.Connection) func() error {
	var passed atomic.Pointer[fs.FileInfo]
	return func() error {
		file, _ := os.Stat(connection.Database) // the engine reports a missing file
		if last := passed.Load(); last != nil && os.SameFile(file, *last) {
			return nil
		}
		if err := RefuseOwnFile(paths, connection); err != nil {
			return err
		}
		passed.Store(&file)
		return nil
	}
}

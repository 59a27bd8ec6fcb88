package storage

import (
	"errors"
	"os"
	"path/filepath"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// Held is a connection that keeps its statements compiled, for the two things done on every call: looking for
// changed rules and appending to the audit. The database/sql driver compiles a statement again each time that it
// runs, which costs more than running it. This is the same SQLite library beneath that driver, so the two
// respect each other's locks. One goroutine uses a Held at a time.
type Held struct {
	tls        *libc.TLS
	db         uintptr
	statements map[string]uintptr
	walIndex   []byte // its header, in the memory that all of the file's users share; nil if it is not mapped
}

// Hold opens the file's one Held connection, and notes the file's identity for Check.
func (f *File) Hold() (*Held, error) {
	h := &Held{tls: libc.NewTLS(), statements: map[string]uintptr{}}
	var err error
	h.db, err = h.create(f.uri(), func(uri, out uintptr) int32 {
		return sqlite3.Xsqlite3_open_v2(h.tls, uri, out, sqlite3.SQLITE_OPEN_READWRITE|sqlite3.SQLITE_OPEN_URI|sqlite3.SQLITE_OPEN_NOMUTEX, 0)
	})
	if err == nil {
		sqlite3.Xsqlite3_busy_timeout(h.tls, h.db, int32(patience.Milliseconds()))
		// A copy made with VACUUM INTO or a dump has lost its mode. The read after it opens the WAL.
		err = h.Script("PRAGMA journal_mode = WAL; PRAGMA user_version")
	}
	if err == nil {
		err = f.identify()
	}
	if err != nil {
		h.Close()
		return nil, f.Explain(err)
	}
	h.mapWALIndex()
	return h, nil
}

// Stamp is both copies of the WAL index's header, which SQLite rewrites to publish a commit. The zero one is of no moment.
type Stamp [96]byte

// mapWALIndex asks SQLite for its own mapping, which lasts until the connection closes. To open the file again
// would risk this process's locks on it.
func (h *Held) mapWALIndex() {
	const regionSize = 32 << 10
	file, err := h.create("main", func(name, out uintptr) int32 {
		return sqlite3.Xsqlite3_file_control(h.tls, h.db, name, sqlite3.SQLITE_FCNTL_FILE_POINTER, out)
	})
	if err != nil {
		return
	}
	method := libc.AtomicLoadPUintptr(libc.AtomicLoadPUintptr(file) + unsafe.Offsetof(sqlite3.Tsqlite3_io_methods{}.FxShmMap))
	// The library keeps a Go function value where C has a function pointer.
	shmMap := *(*func(tls *libc.TLS, file uintptr, region, size, extend int32, out uintptr) int32)(unsafe.Pointer(&method))
	region, err := h.create("", func(_, out uintptr) int32 { return shmMap(h.tls, file, 0, regionSize, 0, out) })
	if err == nil && region != 0 {
		h.walIndex = libc.GoBytes(region, len(Stamp{}))
	}
}

// Moved updates a stamp, and reports whether anything may have committed since it was taken. It needs no system call.
func (h *Held) Moved(stamp *Stamp) bool {
	if h.walIndex == nil {
		return true
	}
	before := *stamp
	*stamp = Stamp(h.walIndex)
	return *stamp != before || before == Stamp{}
}

func (f *File) identify() error {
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
	return f.Check() // Windows reads a file's identity when it is first compared
}

// create calls a function that takes a C string and stores a new handle.
func (h *Held) create(text string, call func(text, out uintptr) int32) (uintptr, error) {
	const pointerSize = 8
	cText, err := libc.CString(text)
	if err != nil {
		return 0, err
	}
	defer libc.Xfree(h.tls, cText)
	out := h.tls.Alloc(pointerSize)
	defer h.tls.Free(pointerSize)
	err = h.check(call(cText, out))
	return libc.AtomicLoadPUintptr(out), err
}

func (h *Held) check(code int32) error {
	if code == sqlite3.SQLITE_OK || code == sqlite3.SQLITE_ROW || code == sqlite3.SQLITE_DONE {
		return nil
	}
	return sqliteError{int(code), libc.GoString(sqlite3.Xsqlite3_errstr(h.tls, code))}
}

// Script runs statements without keeping them. Pragmas that set something need it: they act when compiled.
func (h *Held) Script(script string) error {
	if h.db == 0 {
		return os.ErrClosed
	}
	_, err := h.create(script, func(text, _ uintptr) int32 { return sqlite3.Xsqlite3_exec(h.tls, h.db, text, 0, 0, 0) })
	return err
}

// Run runs one statement, and keeps it. Arguments are int64, float64 or string. The columns of the first row, if
// there is one, go to the arguments that are *int64 or *string.
func (h *Held) Run(query string, args ...any) error {
	statement, err := h.compiled(query)
	if err != nil {
		return err
	}
	size := 1
	for _, arg := range args {
		if text, isText := arg.(string); isText {
			size += len(text)
		}
	}
	texts := libc.Xmalloc(h.tls, libc.Tsize_t(size))
	if texts == 0 {
		return h.check(sqlite3.SQLITE_NOMEM)
	}
	defer libc.Xfree(h.tls, texts)
	defer sqlite3.Xsqlite3_reset(h.tls, statement)
	into, err := h.bind(statement, texts, args)
	if err != nil {
		return err
	}
	code := sqlite3.Xsqlite3_step(h.tls, statement)
	if code != sqlite3.SQLITE_ROW {
		return h.check(code)
	}
	for column, target := range into {
		switch target := target.(type) {
		case *int64:
			*target = sqlite3.Xsqlite3_column_int64(h.tls, statement, int32(column))
		case *string:
			*target = libc.GoString(sqlite3.Xsqlite3_column_text(h.tls, statement, int32(column)))
		}
	}
	return nil
}

func (h *Held) compiled(query string) (uintptr, error) {
	if h.db == 0 {
		return 0, os.ErrClosed
	}
	if statement, found := h.statements[query]; found {
		return statement, nil
	}
	statement, err := h.create(query, func(text, out uintptr) int32 {
		return sqlite3.Xsqlite3_prepare_v2(h.tls, h.db, text, -1, out, 0)
	})
	if err == nil {
		h.statements[query] = statement
	}
	return statement, err
}

// bind copies the strings one after another to texts, which must outlast the run. It returns the other arguments.
func (h *Held) bind(statement, texts uintptr, args []any) (into []any, err error) {
	for i, arg := range args {
		switch position := int32(i + 1 - len(into)); value := arg.(type) {
		case *int64, *string:
			into = append(into, arg)
		case int64:
			err = h.check(sqlite3.Xsqlite3_bind_int64(h.tls, statement, position, value))
		case float64:
			err = h.check(sqlite3.Xsqlite3_bind_double(h.tls, statement, position, value))
		case string:
			copy(libc.GoBytes(texts, len(value)), value)
			err = h.check(sqlite3.Xsqlite3_bind_text(h.tls, statement, position, texts, int32(len(value)), sqlite3.SQLITE_STATIC))
			texts += uintptr(len(value))
		default:
			err = errors.New("cannot bind a value of this type")
		}
		if err != nil {
			return nil, err
		}
	}
	return into, nil
}

// Close rolls back what is open. Later calls fail.
func (h *Held) Close() {
	if h.tls == nil {
		return
	}
	for _, statement := range h.statements {
		sqlite3.Xsqlite3_finalize(h.tls, statement)
	}
	sqlite3.Xsqlite3_close_v2(h.tls, h.db)
	h.tls.Close()
	*h = Held{}
}

package sqlite

import (
	"context"
	"errors"

	"drawbridge/backend/fault"
)

// SQLite's primary result codes, from https://sqlite.org/rescode.html.
const (
	codeBusy         = 5
	codeLocked       = 6
	codeIOError      = 10
	codeCorrupt      = 11
	codeFull         = 13
	codeNotADatabase = 26
)

// codedError carries one of SQLite's result codes, as the driver's errors do.
type codedError struct {
	code    int
	message string
}

func (e codedError) Error() string { return e.message }
func (e codedError) Code() int     { return e.code }

// damaged reports content that SQLite can read but that Drawbridge never wrote.
func damaged(cause error) error { return codedError{codeCorrupt, cause.Error()} }

func isDamage(err error) bool {
	return resultCode(err) == codeCorrupt || resultCode(err) == codeNotADatabase
}

// resultCode is zero for an error that is not SQLite's.
func resultCode(err error) int {
	if coded := (interface{ Code() int })(nil); errors.As(err, &coded) {
		return coded.Code() & 0xff
	}
	return 0
}

// explain turns an error from the file into one that says what to do. Nil stays nil.
func (f *file) explain(err error) error {
	if err == nil {
		return nil
	}
	var known *fault.Error
	if errors.As(err, &known) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	switch resultCode(err) {
	case codeBusy, codeLocked:
		known = fault.New(fault.Unavailable, "the %s %s is locked by another program", f.what, f.path).
			WithHint("Close the program that has it open, and try again.")
	case codeFull, codeIOError:
		known = fault.New(fault.Unavailable, "the disk that holds the %s %s is full or failing", f.what, f.path).
			WithHint("Free some space there, and try again.")
	case codeCorrupt, codeNotADatabase:
		known = fault.New(fault.Unavailable, "the %s %s is damaged", f.what, f.path).
			WithHint("Stop Drawbridge, then restore the file from a backup, or move it aside to start afresh.")
	default:
		known = fault.New(fault.Unavailable, "cannot use the %s %s: %s", f.what, f.path, err.Error()).
			WithHint("Check that it is a file, and that this user can write to it and to its folder.")
	}
	return known.WithCause(err)
}

func (f *file) replaced() error {
	return fault.New(fault.Unavailable, "the %s %s was removed or replaced while in use", f.what, f.path).
		WithHint("Restart Drawbridge, and the clients that use it.")
}

package sqlite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// translate turns a driver's error into one that a client may read. It never holds the file's path.
func translate(ctx context.Context, err error) error {
	var known *fault.Error
	var code sqlite3.ErrorCode
	switch {
	case err == nil || errors.As(err, &known):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case !errors.As(err, &code):
		return fault.From(err)
	case code == sqlite3.BUSY || code == sqlite3.LOCKED:
		return fault.New(fault.Unavailable, "another program has locked the SQLite file").
			WithHint("Try again in a moment.").WithCause(err)
	case code == sqlite3.CANTOPEN || code == sqlite3.PERM:
		return cannotOpen(err)
	case code == sqlite3.NOTADB:
		return fault.New(fault.Unavailable, "the file is not an SQLite database, or it is encrypted").WithCause(err)
	case code == sqlite3.CORRUPT:
		return fault.New(fault.Database, "the SQLite file is damaged").
			WithHint("The operator can check it with PRAGMA integrity_check.").WithCause(err)
	case code == sqlite3.IOERR || code == sqlite3.FULL:
		return fault.New(fault.Unavailable, "the disk failed or is full").WithCause(err)
	case code == sqlite3.TOOBIG:
		return fault.New(fault.Refused, "a value or row is larger than %d MiB", maxValue>>20).
			WithHint("Work on smaller pieces.").WithCause(err)
	}
	return fault.New(fault.Database, "%s", message(err, code)).WithCause(err)
}

// message is SQLite's own text, without the driver's prefixes.
func message(err error, code sqlite3.ErrorCode) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), code.Error()+": "), "sqlite3: ")
}

func cannotOpen(cause error) error {
	return fault.New(fault.Unavailable, "the SQLite file cannot be opened").
		WithHint("The operator can check the permissions of the file and its folder.").WithCause(cause)
}

func fromPanic(value any) error {
	cause := fmt.Errorf("sqlite: %v", value)
	switch text := cause.Error(); {
	case strings.HasSuffix(text, "out of memory"):
		return fault.New(fault.Refused, "the statement needs more memory than SQLite is given").
			WithHint("Work on smaller pieces.").WithCause(cause)
	case strings.HasSuffix(text, "missing NUL terminator"): // the driver reads no name of more than a million bytes
		return fault.New(fault.Refused, "a name is longer than 1,000,000 bytes").
			WithHint("A column without an alias is named after its expression. Give it a short name with AS.").
			WithCause(cause)
	}
	return fault.New(fault.Refused, "SQLite could not run this statement").
		WithHint("It may be too large or too deeply nested. The operator can read the cause in the audit log.").
		WithCause(cause)
}

func unsupported(kind policy.Kind) error {
	if kind == policy.Function || kind == policy.Procedure {
		return fault.New(fault.Refused, "SQLite has no stored functions or procedures").
			WithHint("A view can hold a query that is used often.")
	}
	return fault.New(fault.Refused, "SQLite has no roles, users or groups").
		WithHint("Whoever can open the file can use all of it; the operator's rules are the only limit here.")
}

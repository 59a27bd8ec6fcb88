package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"drawbridge/backend/fault"
)

// The parts of a write transaction that are the same on every engine.

const (
	// LockTimeout is how long a write waits for another transaction's lock. It is well below the second after
	// which PostgreSQL looks for a deadlock, so that we give up before the application is chosen as the victim.
	LockTimeout = 400 * time.Millisecond
	// SilenceTimeout is how long the server keeps a transaction open while it hears nothing from us.
	SilenceTimeout = 30 * time.Second
)

// InsertInto starts an INSERT, up to where its rows go. columns may be empty.
func InsertInto(d Dialect, table *Relation, columns []string) string {
	sql := "INSERT INTO " + Qualified(d, table.Object) + " "
	if len(columns) > 0 {
		sql += "(" + QuoteList(d, columns) + ") "
	}
	return sql
}

// KeyLiterals is a select list, as for RETURNING, that gives the literals of a row's key.
func KeyLiterals(d WriteDialect, table *Relation) string {
	literals := make([]string, len(table.Key))
	for i, name := range table.Key {
		literals[i] = d.Literal(*table.Column(name), d.Quote(name))
	}
	return strings.Join(literals, ", ")
}

// Values renders a VALUES clause of rows of literals or placeholders.
func Values(rows [][]string) string {
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = strings.Join(row, ", ")
	}
	return "VALUES (" + strings.Join(tuples, "), (") + ")"
}

// ValuesInBatches renders rows as VALUES clauses of at most maxRows rows and about maxBytes bytes. A row that is
// larger gets a clause of its own.
func ValuesInBatches(rows [][]string, maxRows, maxBytes int) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, size := 0, 0
		for i, row := range rows {
			rowSize := len("(), ")
			for _, literal := range row {
				rowSize += len(literal) + len(", ")
			}
			if i > start && (i-start == maxRows || size+rowSize > maxBytes) {
				if !yield(Values(rows[start:i])) {
					return
				}
				start, size = i, 0
			}
			size += rowSize
		}
		if start < len(rows) {
			yield(Values(rows[start:]))
		}
	}
}

// Commit calls send, which sends the COMMIT, unless the transaction has ended or the call has. Any failure of send
// but the database's own refusal leaves the outcome unknown.
func Commit(ctx context.Context, ended bool, send func() error) error {
	if ended {
		return TransactionEnded()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := send()
	if err == nil || fault.Is(err, fault.Database) || errors.Is(err, errLockConflict) {
		return err
	}
	return BrokenCommit(err)
}

// TransactionEnded refuses a statement that follows a commit, or an error that rolled the transaction back.
func TransactionEnded() error {
	return fault.New(fault.Database, "the transaction has ended, and takes no more statements")
}

// BrokenCommit says that the connection broke at a moment when a write may have taken effect.
func BrokenCommit(cause error) error {
	return fault.New(fault.Unknown,
		"the connection broke during the commit, so the change may or may not have been made").
		WithHint("Look at the database before you try again.").WithCause(cause)
}

var errLockConflict = errors.New("lock conflict")

// LockConflict says that a write gave way to another transaction, after LockTimeout or in a deadlock.
func LockConflict(cause error) error {
	return fault.New(fault.Timeout, "another transaction holds a lock that this call needs, so nothing was changed").
		WithHint("Try again in a moment.").WithCause(fmt.Errorf("%w: %w", errLockConflict, cause))
}

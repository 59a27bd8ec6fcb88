package mssql

import (
	"context"
	"errors"
	"strings"

	driver "github.com/microsoft/go-mssqldb"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// The server's numbers for errors.
const (
	deadlockVictim = 1205
	lockTimeout    = 1222
)

// translate turns an error from send into one that an engine may return.
func translate(ctx context.Context, err error, writing bool) error {
	var known *fault.Error
	var refusal driver.Error
	switch {
	case err == nil, errors.Is(err, errEnough), errors.Is(err, engine.ErrStale), errors.As(err, &known):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &refusal):
		refusal = firstOf(refusal)
		if refusal.Number == deadlockVictim || refusal.Number == lockTimeout && writing {
			return engine.LockConflict(err)
		}
		if refusal.Number == lockTimeout { // a read may wait for as long as the call may take
			return context.DeadlineExceeded
		}
		return fault.New(fault.Database, "%s", withoutValues(refusal))
	}
	return fault.New(fault.Unavailable, "the connection to SQL Server was lost").WithHint("Try again.").WithCause(err)
}

// firstOf returns the error that caused the others. The driver reports the last.
func firstOf(err driver.Error) driver.Error {
	if len(err.All) > 0 {
		return err.All[0]
	}
	return err
}

// withoutValues cuts the sentence that quotes a row's values from the messages that have one. It goes by the
// message's number and punctuation, since the words are in the account's language.
func withoutValues(err driver.Error) string {
	switch err.Number {
	case 1505, 2601, 2627, 2628: // a duplicate key; a truncated string
		if at := strings.Index(err.Message, ". "); at >= 0 {
			return err.Message[:at+1]
		}
		if message, _, quotes := strings.Cut(err.Message, "("); quotes {
			return message
		}
	}
	return err.Message
}

package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// The SQLSTATE codes that change what happens next.
const (
	codeProtocolViolation = "08P01"
	codeBadInput          = "22P02"
	codeDeadlock          = "40P01"
	codeUntypedParameter  = "42P18"
	codeLockNotAvailable  = "55P03"
	codeCancelled         = "57014"
)

// serverError is the server's refusal of a step.
type serverError struct {
	code, message string
	role          stepRole
	fatal         bool
}

func (e *serverError) Error() string { return e.message }

// translate turns what exchange returns into an error that an engine may return.
func (s *session) translate(err error) error {
	_, isFault := errors.AsType[*fault.Error](err)
	if err == nil || isFault || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	refusal, isRefusal := errors.AsType[*serverError](err)
	switch {
	case !isRefusal:
		return fault.New(fault.Unavailable, "the connection to PostgreSQL broke").WithHint("Try again.").WithCause(err)
	case refusal.fatal:
		return fault.New(fault.Unavailable, "PostgreSQL ended the connection: %s", refusal.message).
			WithHint("Try again.")
	case refusal.role == checkBefore && refusal.code == codeBadInput:
		return s.stale()
	case refusal.role == checkAfter && refusal.code == codeBadInput:
		s.database.cache.Clear()
		return fault.New(fault.Changed, "a definition that the statement uses changed while it ran").
			WithHint("Try again.")
	case refusal.code == codeCancelled:
		return fault.From(context.DeadlineExceeded).WithCause(err)
	case refusal.code == codeLockNotAvailable, refusal.code == codeDeadlock:
		return engine.LockConflict(err)
	}
	return fault.New(fault.Database, "%s", refusal.message)
}

// connectError does the same for a failure to connect.
func connectError(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if known, isFault := errors.AsType[*fault.Error](err); isFault {
		return known
	}
	if refusal, isRefusal := errors.AsType[*pgconn.PgError](err); isRefusal {
		return fault.New(fault.Unavailable, "PostgreSQL refused the connection: %s", refusal.Message).
			WithHint("Ask the operator to test the connection.").WithCause(err)
	}
	return fault.New(fault.Unavailable, "cannot reach PostgreSQL: %s", innermost(err).Error()).
		WithHint("Ask the operator to check that the server is running, and to test the connection.").WithCause(err)
}

// innermost drops the driver's wrapping, which repeats the user, the database and each address that it tried.
func innermost(err error) error {
	for {
		inner := errors.Unwrap(err)
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			attempts := joined.Unwrap()
			inner = attempts[len(attempts)-1]
		}
		if inner == nil {
			return err
		}
		err = inner
	}
}

package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// The server's error numbers that the engine acts on.
const (
	erNoDatabaseSelected = 1046
	erUnknownDatabase    = 1049
	erSyntax             = 1064
	erUnknownSystemTable = 1109
	erTableDenied        = 1142
	erNoSuchTable        = 1146
	erLockWaitTimeout    = 1205
	erDeadlock           = 1213
	erNotPreparable      = 1295
	erNoSuchRoutine      = 1305
	erInterrupted        = 1317
	erNoSuchTrigger      = 1360
	erTooManyPrepared    = 1461
	erNativeArity        = 1582
	erNativeArguments    = 1583
	erStoredArguments    = 1584
	erStoredNameClash    = 1630
	erOutOfRange         = 1690
	erReadOnly           = 1792
	erMariaDBTimeout     = 1969
	erMySQLTimeout       = 3024
	erLockNoWait         = 3572
)

// serverError is the server's refusal of a statement.
type serverError struct {
	number  uint16
	message string
}

func (e *serverError) Error() string { return e.message }

func asServerError(err error) *serverError {
	failure, _ := errors.AsType[*serverError](err)
	return failure
}

func (e *serverError) is(numbers ...uint16) bool {
	return e != nil && slices.Contains(numbers, e.number)
}

// endsConnection holds for a shutdown, a packet that is too large, a killed connection and an idle one.
func (e *serverError) endsConnection() bool {
	return e.is(1053, 1153, 1927) || e.is(4031) && strings.Contains(e.message, "inactivity")
}

// isTransient holds for errors that say nothing of the catalogue: limits of time, memory and locks.
func (e *serverError) isTransient() bool {
	return e.is(erLockWaitTimeout, erDeadlock, erInterrupted, erMariaDBTimeout, erMySQLTimeout, erTooManyPrepared,
		1037, 1038, 1041, 1114, 1226)
}

func (e *serverError) fault() error {
	switch e.number {
	case erMariaDBTimeout, erMySQLTimeout:
		return fault.From(context.DeadlineExceeded)
	case erLockWaitTimeout, erLockNoWait, erDeadlock:
		return engine.LockConflict(e)
	case erSyntax:
		return fault.New(fault.Invalid, "%s", e.message)
	case erReadOnly:
		return fault.New(fault.Refused, "a read cannot change the database")
	case erOutOfRange: // the rest prints the expression, with values that the planner has put in it
		problem, _, _ := strings.Cut(e.message, " in '")
		return fault.New(fault.Database, "%s", problem)
	}
	return fault.New(fault.Database, "%s", e.message)
}

// classify turns an error of the connection into one that an engine may return.
func classify(ctx context.Context, err error) error {
	_, isFault := errors.AsType[*fault.Error](err)
	isOwn := errors.Is(err, engine.ErrStale) || errors.Is(err, errRowTooLarge)
	switch server := asServerError(err); {
	case err == nil, isFault, isOwn:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case server != nil && !server.endsConnection():
		return server.fault()
	}
	return fault.New(fault.Unavailable, "the connection to the database broke").WithHint("Try again.").WithCause(err)
}

func errTooLarge(limit int) error {
	return fault.New(fault.Refused,
		"the statement with its values is larger than the server's limit of %d bytes", limit).
		WithHint("Send fewer or smaller values at a time.")
}

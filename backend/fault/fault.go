// Package fault is the one error type that reaches a client, a terminal or the window.
package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// Code is the public class of an error, and the outcome that the audit records.
type Code string

// The codes of a reply.
const (
	Denied        Code = "denied"         // no rule allows it
	Refused       Code = "refused"        // never allowed, or unresolvable
	Invalid       Code = "invalid"        // arguments or syntax
	NeedsApproval Code = "needs_approval" // nobody is attached
	Declined      Code = "declined"       // or lapsed
	Changed       Code = "changed"
	Timeout       Code = "timeout" // or cancelled
	Unavailable   Code = "unavailable"
	Database      Code = "database"
	Unknown       Code = "unknown" // the connection broke during a commit
)

// Text is a message that keeps its arguments apart, so that the window can translate it.
type Text struct {
	// ID names the message in the window's locale files. Without one, the window shows it in English.
	ID     string
	Format string
	Args   []any
}

// Textf builds a Text. The format must be a constant.
func Textf(format string, args ...any) Text {
	if false {
		_ = fmt.Sprintf(format, args...) // makes vet check every caller's format
	}
	return Text{Format: format, Args: args}
}

// WithID returns a copy with a stable id, such as "rule.duplicate". The id must be a literal. It stays when the
// message is reworded, and changes when its meaning or its arguments do.
func (t Text) WithID(id string) Text {
	t.ID = id
	return t
}

func (t Text) String() string { return fmt.Sprintf(t.Format, t.Args...) }

// IsZero reports whether there is no sentence.
func (t Text) IsZero() bool { return t.Format == "" }

// Error is safe to show: its message and hint hold no secret and name nothing that the reader may not see.
type Error struct {
	Code    Code
	Message Text
	Hint    Text
	// Cause is for the operator and the audit. It never reaches a client.
	Cause error
}

// New builds an error. The format must be a constant.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: Textf(format, args...)}
}

// WithHint returns a copy that says what to try next.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = Textf(format, args...)
	return &hinted
}

// WithID returns a copy whose message has the id, unless it has one already, and whose hint has the id + ".hint".
// Call it after WithHint.
func (e *Error) WithID(id string) *Error {
	named := *e
	named.Message.ID = cmp.Or(e.Message.ID, id)
	if !e.Hint.IsZero() {
		named.Hint.ID = id + ".hint"
	}
	return &named
}

// WithCause returns a copy that carries what only the operator may read.
func (e *Error) WithCause(cause error) *Error {
	caused := *e
	caused.Cause = cause
	return &caused
}

func (e *Error) Error() string { return e.Message.String() }

func (e *Error) Unwrap() error { return e.Cause }

// From classifies any error. One that nobody foresaw is a refusal that keeps its text from the client.
func From(err error) *Error {
	var known *Error
	switch {
	case err == nil:
		return nil
	case errors.As(err, &known):
		return known
	case errors.Is(err, context.DeadlineExceeded):
		return New(Timeout, "the time limit passed, and the statement was stopped").
			WithHint("Narrow the query, or ask the operator to raise the connection's timeout.").WithCause(err)
	case errors.Is(err, context.Canceled):
		return New(Timeout, "the call was cancelled").WithCause(err)
	}
	return New(Refused, "an internal error stopped this call").
		WithHint("The operator can read the cause in the audit log.").WithCause(err)
}

// Contain, when deferred, turns a panic into an error, which From takes for a refusal.
func Contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

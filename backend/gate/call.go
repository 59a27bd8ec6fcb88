package gate

import (
	"context"
	"errors"

	"drawbridge/backend/gate/approval"
	"drawbridge/backend/policy"
)

// Caller is who a call comes from.
type Caller struct {
	Client   string // the name that the client gave itself
	Identity string // "stdio", or the token's name
	Roles    policy.Roles
	MaxRows  int // a token's own cap; zero for none
	// Waiting, if set, is called when a request for approval has gone out.
	Waiting func()
	// InClient, if set, asks the client's own user. It is used only where the connection opts in and nobody
	// else is attached, and gets no more than the client may read. It may return ErrAskedClient.
	InClient approval.Asker
	// Answered says that this call repeats one that ended with ErrAskedClient. InClient is then asked whatever
	// has changed since, so that a refusal holds even if the write would now need no approval.
	Answered bool
	// Recheck, if set, is called after a wait for approval, and fails when the caller has lost its right to call.
	Recheck func(context.Context) error
}

// ErrAskedClient ends a call with no reply, because its question must reach the client first.
var ErrAskedClient = errors.New("the client's user has been asked")

// Call is one use of a tool.
type Call struct {
	Caller
	Tool       string
	Connection string
}

// Reply is the one text block of an answer.
type Reply struct {
	JSON   []byte
	Failed bool
	// Err is the failure with its cause, for the operator. It never goes to a client.
	Err error
}

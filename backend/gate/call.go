package gate

import (
	"encoding/json"

	"drawbridge/backend/approval"
)

// Caller is who a call comes from.
type Caller struct {
	Client   string // the name that the client gave itself
	Identity string // "stdio", or the token's name
	Role     string
	MaxRows  int // a token's own cap; zero for none
	// Waiting, if set, is called when a request for approval has gone out.
	Waiting func()
	// InClient, if set, asks the client's own user. It is used only where the connection opts in, and gets
	// no more than the client may read. It may return ErrAskedClient.
	InClient approval.Asker
}

// Call is one use of a tool.
type Call struct {
	Caller    Caller
	Tool      string
	Arguments json.RawMessage
}

// Reply is the one text block of an answer.
type Reply struct {
	JSON   []byte
	Failed bool
}

// Tool is a tool as one caller sees it.
type Tool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
	ReadOnly    bool
	Destructive bool
}

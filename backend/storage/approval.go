package storage

import (
	"errors"
	"time"
)

// HeartbeatTimeout is how long an approver, or a process that waits for a verdict, counts as alive after its last
// sign of life.
const HeartbeatTimeout = 3 * time.Second

// ErrTooManyRequests says that the limit of waiting approval requests has been reached.
var ErrTooManyRequests = errors.New("too many requests are waiting")

// ApprovalRequest is a write that waits for a person. It stops waiting when it is decided, when it expires, or when
// HeartbeatTimeout passes without a renewal.
type ApprovalRequest struct {
	ID      string
	Expires time.Time
	// Body is in the format of package approval. It holds sample rows, so a store leaves no trace of it on removal.
	Body []byte
}

// Verdict is a person's answer to an approval request.
type Verdict struct {
	Approved bool
	By       string // "window", "terminal" or "client"
}

// Heartbeat says that a process is alive.
type Heartbeat struct {
	ID       string
	Kind     string // what the process does, such as "approver"
	Lifetime time.Duration
	// Detail is what the process tells the others about itself.
	Detail []byte
}

// Client is an MCP client that is attached to some server process.
type Client struct {
	Name      string    `json:"name"` // as it calls itself
	Version   string    `json:"version,omitempty"`
	Identity  string    `json:"identity"`
	Role      string    `json:"role,omitempty"`
	Transport string    `json:"transport"`
	Since     time.Time `json:"since"`
	LastSeen  time.Time `json:"last_seen"`
	Calls     int64     `json:"calls"`
}

// Package audit defines the record of every call and every change, its hash chain, and its export formats.
// It stores nothing itself.
package audit

import (
	"time"

	"drawbridge/backend/policy"
)

// Outcomes beside the error codes.
const (
	OK = "ok"
	// Preview is a write that was only planned.
	Preview = "preview"
	// Waiting is a write that waits for a person. It is provisional.
	Waiting = "waiting"
	// Intent is a write that is about to commit. It is provisional.
	Intent = "intent"
)

// Provisional reports whether a later record should say how the call went on, with this one's number in Follows.
// Once one does, counts and filters by outcome skip the provisional record, so that a call counts once.
func Provisional(outcome string) bool { return outcome == Waiting || outcome == Intent }

// Record is one call, approval decision or change by the operator.
type Record struct {
	ID       int64     `json:"id"`
	Time     time.Time `json:"time"`
	Client   string    `json:"client"`
	Identity string    `json:"identity"`
	Role     string    `json:"role,omitempty"`
	// Connection is the name that the connection had at the time. It is empty for what concerns no connection.
	Connection string `json:"connection"`
	// ConnectionID stays the same when the connection is renamed. Records from format 1 have none.
	ConnectionID string   `json:"connection_id,omitempty"`
	Tool         string   `json:"tool"`
	SQL          string   `json:"sql"`
	Objects      []Object `json:"objects"`
	Outcome      string   `json:"outcome"`
	Rows         int64    `json:"rows"`
	DurationMS   float64  `json:"duration_ms"`
	// Detail is the error with its cause, or what the operator changed.
	Detail string `json:"detail,omitempty"`
	// Follows is the number of the previous record of the same call.
	Follows int64 `json:"follows,omitempty"`
	// FollowedBy is the number of the next one. It is not stored: List and Get look it up.
	FollowedBy int64  `json:"followed_by,omitempty"`
	Undo       int64  `json:"undo,omitempty"` // the number that `undo` takes
	Hash       string `json:"hash,omitempty"`
}

// Object is something that a call reached, with the rule that decided.
type Object struct {
	policy.Object
	Action  policy.Action `json:"action"`
	Allowed bool          `json:"allowed"`
	RuleID  int64         `json:"rule_id,omitempty"`
	Rule    string        `json:"rule,omitempty"`
	// Via is the view, routine, trigger or table through which it was reached.
	Via string `json:"via,omitempty"`
	// Problem is what no ordinary rule can fix, such as a missing object or an unreadable definition.
	Problem string `json:"problem,omitempty"`
}

// Filter chooses records. Its zero value takes them all.
type Filter struct {
	// Connection is a name as History.Name gives it.
	Connection string `json:"connection,omitempty"`
	// System takes only the records that concern no connection.
	System   bool      `json:"system,omitempty"`
	Tool     string    `json:"tool,omitempty"`
	Outcomes []string  `json:"outcomes,omitempty"`
	Client   string    `json:"client,omitempty"`
	Identity string    `json:"identity,omitempty"`
	Since    time.Time `json:"since,omitzero"` // inclusive
	Until    time.Time `json:"until,omitzero"` // exclusive
	// Text is sought in the SQL, the objects and the detail, in any ASCII case.
	Text string `json:"text,omitempty"`
	// Before and After, unless zero, bound the IDs, and are not included. They page through the log.
	Before int64 `json:"before,omitempty"`
	After  int64 `json:"after,omitempty"`

	// History makes Connection, and the groups of Stats, follow renames. Without it they go by the recorded name.
	History History `json:"-"`
}

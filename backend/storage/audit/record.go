package audit

import (
	"time"

	"drawbridge/backend/policy"
)

// Outcomes beside the error codes.
const (
	OK = "ok"
	// Intent is a write that is about to commit. A later record with its number in Follows has the outcome.
	Intent = "intent"
	// Preview is a write that was only planned.
	Preview = "preview"
	// Waiting is a write that waits for a person. A later record with its number in Follows has the outcome.
	Waiting = "waiting"
)

// Record is one call, approval decision or change by the operator.
type Record struct {
	ID         int64     `json:"id"`
	Time       time.Time `json:"time"`
	Client     string    `json:"client"`
	Identity   string    `json:"identity"`
	Role       string    `json:"role,omitempty"`
	Connection string    `json:"connection"` // empty for what concerns no connection
	// ConnectionID stays the same when the connection is renamed. Records from format 1 have none.
	ConnectionID string   `json:"connection_id,omitempty"`
	Tool         string   `json:"tool"`
	SQL          string   `json:"sql"`
	Objects      []Object `json:"objects"`
	Outcome      string   `json:"outcome"`
	Rows         int64    `json:"rows"`
	DurationMS   float64  `json:"duration_ms"`
	// Detail is the error with its cause, or what the operator changed.
	Detail  string `json:"detail,omitempty"`
	Follows int64  `json:"follows,omitempty"`
	Undo    int64  `json:"undo,omitempty"` // the number that `undo` takes
	Hash    string `json:"hash,omitempty"`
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
	// Problem says what no ordinary rule can mend: a missing object, an unreadable definition.
	Problem string `json:"problem,omitempty"`
}

package approval

import (
	"context"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Lapse is how long a request waits for a person.
const Lapse = 5 * time.Minute

// Request is all that a person sees before deciding on a write. Its texts are raw: whoever shows them makes
// control characters harmless.
type Request struct {
	ID         string    `json:"id"`
	Expires    time.Time `json:"expires"`
	Client     string    `json:"client"`
	Identity   string    `json:"identity"`
	Connection string    `json:"connection"`
	Colour     string    `json:"colour,omitempty"`
	Tag        string    `json:"tag,omitempty"`
	Tool       string    `json:"tool"`
	SQL        string    `json:"sql"`
	// Parameters are the values of the SQL's :name markers, as JSON text.
	Parameters map[string]string `json:"parameters,omitempty"`
	Rows       int64             `json:"rows"`
	Sample     Sample            `json:"sample"`
	Cascades   []Cascade         `json:"cascades,omitempty"`
	Reasons    []fault.Text      `json:"reasons"` // why it needs approval
	// NoUndo says why the write cannot be undone. It is empty when it can.
	NoUndo []fault.Text `json:"no_undo,omitempty"`
	// Fingerprint stands for the statement, its values and the rows that it matches.
	Fingerprint string `json:"fingerprint"`
}

// Sample is the first few rows. A nil cell is NULL. A delete has no After, and an insert no Before.
type Sample struct {
	Columns []string    `json:"columns"`
	Before  [][]*string `json:"before,omitempty"`
	After   [][]*string `json:"after,omitempty"`
}

// Cascade is what a foreign key does to another table.
type Cascade struct {
	Table  string `json:"table"`
	Effect string `json:"effect"` // delete, update, set null or set default
	Rows   int64  `json:"rows"`
}

// Verdict is a person's answer.
type Verdict = storage.Verdict

// Asker puts a request to a person and waits. It fails with fault.NeedsApproval at once when nobody is
// attached, and with fault.Declined when the request lapses or the context ends.
type Asker interface {
	Ask(ctx context.Context, request *Request) (Verdict, error)
}

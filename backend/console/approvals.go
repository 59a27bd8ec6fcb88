package console

import (
	"time"

	"drawbridge/backend/gate/approval"
)

// Approval is a request that waits for the operator.
type Approval struct {
	ID         string             `json:"id"`
	Expires    time.Time          `json:"expires" ts_type:"string"`
	Client     string             `json:"client"`
	Identity   string             `json:"identity"`
	Connection string             `json:"connection"`
	Colour     string             `json:"colour"`
	Tag        string             `json:"tag"`
	Tool       string             `json:"tool"`
	SQL        string             `json:"sql"`
	Parameters map[string]string  `json:"parameters,omitempty"`
	Rows       int64              `json:"rows"`
	Columns    []string           `json:"columns"`
	Before     [][]*string        `json:"before" ts_type:"(string | null)[][]"`
	After      [][]*string        `json:"after" ts_type:"(string | null)[][]"`
	Cascades   []approval.Cascade `json:"cascades"`
	Reasons    []Sentence         `json:"reasons"`
	NoUndo     []Sentence         `json:"noUndo"`
}

func approvalOf(r *approval.Request) Approval {
	return Approval{
		ID: r.ID, Expires: r.Expires, Client: r.Client, Identity: r.Identity,
		Connection: r.Connection, Colour: r.Colour, Tag: r.Tag,
		Tool: r.Tool, SQL: r.SQL, Parameters: r.Parameters, Rows: r.Rows,
		Columns: listed(r.Sample.Columns), Before: listed(r.Sample.Before), After: listed(r.Sample.After),
		Cascades: listed(r.Cascades), Reasons: each(r.Reasons, sentenceOf), NoUndo: each(r.NoUndo, sentenceOf),
	}
}

// Approvals lists the waiting requests, oldest first. They are real even while sample data is shown.
func (a *API) Approvals() []Approval {
	if _, err := a.own(); err != nil {
		return []Approval{} // nothing is attached, and Overview says why
	}
	return each(a.console.inbox.Pending(), approvalOf)
}

// Decide answers one request, in the user's name.
func (a *API) Decide(id string, approved bool) error {
	if _, err := a.own(); err != nil {
		return err
	}
	actor := a.user.Actor()
	by := actor.Client // the log says "decided in the window by ann"
	if actor.Identity != "" {
		by += " by " + actor.Identity
	}
	return a.console.inbox.AnswerAs(a.user.Context(), id, approved, by)
}

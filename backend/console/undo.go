package console

import (
	"time"

	"drawbridge/backend/admin"
)

// Write is a write of the last seven days.
type Write struct {
	ID       int64     `json:"id"`
	Time     time.Time `json:"time" ts_type:"string"`
	Identity string    `json:"identity"`
	SQL      string    `json:"sql"`
	Rows     int64     `json:"rows"`
	State    string    `json:"state"`
	Reason   string    `json:"reason"` // why there is no undo
}

// Writes lists a connection's writes, newest first. It contacts no database.
func (a *API) Writes(connection string) ([]Write, error) {
	stores, err := a.shown()
	if err != nil {
		return nil, err
	}
	entries, err := stores.UndoList(a.user.Context(), connection)
	return each(entries, func(e admin.UndoEntry) Write {
		return Write{
			ID: e.ID, Time: e.Time, Identity: e.Identity, SQL: shortened(e.SQL), Rows: e.Rows,
			State: e.State, Reason: e.Reason,
		}
	}), err
}

// PlanUndo tells what undoing a write would do to each table, or why it cannot be done.
func (a *API) PlanUndo(id int64) ([]admin.UndoTable, error) {
	stores, err := a.shown()
	if err != nil {
		return nil, err
	}
	plan, err := stores.UndoPlan(a.user.Context(), id)
	return plan.Tables, err
}

// Undo takes a write back, all or nothing.
func (a *API) Undo(id int64) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.UndoWrite(a.user.Context(), id)
}

package console

import "drawbridge/backend/admin"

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

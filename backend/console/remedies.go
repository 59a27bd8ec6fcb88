package console

import "drawbridge/backend/admin"

// Proposal is the narrowest change that would let a denied call through.
type Proposal struct {
	Rules     []Rule    `json:"rules"`
	Conflicts []Rule    `json:"conflicts"` // denies that no allow can override
	Obstacles []Reached `json:"obstacles"` // what no rule can mend
}

// Propose changes nothing.
func (a *API) Propose(record int64) (Proposal, error) {
	stores, err := a.shown()
	if err != nil {
		return Proposal{}, err
	}
	proposal, err := stores.Propose(a.user.Context(), record)
	return Proposal{
		Rules: each(proposal.Rules, ruleOf), Conflicts: each(proposal.Conflicts, ruleOf), Obstacles: each(proposal.Obstacles, reachedOf),
	}, err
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

package admin

import (
	"context"

	"drawbridge/backend/gate/drift"
	"drawbridge/backend/storage"
)

// HeldCount tells how many objects a review would list as held, as of the last survey. It contacts no database.
func (a *Admin) HeldCount(ctx context.Context, snapshot *storage.Snapshot, c *storage.Connection) (int, error) {
	if snapshot.Inventories[c.ID].Held == 0 {
		return 0, nil
	}
	stored, err := a.store.Inventory(ctx, c.ID)
	if err != nil {
		return 0, err
	}
	inventory, err := drift.Decode(stored.Tables)
	if inventory == nil {
		return 0, err
	}
	rules, shields := snapshot.RulesOf(c.Name)
	return len(inventory.Held(drift.NewRules(rules, shields, c.HoldNewObjects))), nil
}

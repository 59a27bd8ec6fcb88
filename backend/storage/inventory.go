package storage

import (
	"context"
	"database/sql"
	"errors"
)

// Inventory is what a connection's database held when it was last surveyed. The zero value is "never surveyed".
type Inventory struct {
	// Revision grows by one with each save.
	Revision int64
	// Held counts the tables and columns that wait for review.
	Held int
	// Tables is in the format of package drift.
	Tables []byte
}

// ErrOvertaken says that another survey was saved since the one that this save builds on.
var ErrOvertaken = errors.New("the inventory changed in the meantime")

// Inventory returns a connection's inventory.
func (s *Store) Inventory(_ context.Context, connectionID string) (inventory Inventory, err error) {
	err = s.permissions.read(func(tx *sql.Tx) error {
		const query = "SELECT revision, held, tables FROM inventories WHERE connection = ?"
		targets := []any{&inventory.Revision, &inventory.Held, &inventory.Tables}
		return EachRow(tx, query, []any{connectionID}, targets, func() error { return nil })
	})
	return inventory, err
}

// SaveInventory is Edit.SaveInventory as a change of its own.
func (s *Store) SaveInventory(ctx context.Context, connectionID string, inventory Inventory) error {
	return s.Change(ctx, func(e *Edit) error { return e.SaveInventory(connectionID, inventory) })
}

// SaveInventory replaces a connection's inventory. Unless the Revision is the stored one plus one, it fails with
// ErrOvertaken.
func (e *Edit) SaveInventory(connectionID string, inventory Inventory) error {
	if inventory.Revision != e.Before.Inventories[connectionID].Revision+1 {
		return ErrOvertaken
	}
	_, err := e.permissions.exec("REPLACE INTO inventories (connection, revision, held, tables) VALUES (?, ?, ?, ?)",
		connectionID, inventory.Revision, inventory.Held, inventory.Tables)
	return err
}

func (s *Snapshot) loadInventories(tx *sql.Tx) error {
	s.Inventories = map[string]Inventory{}
	var id string
	var inventory Inventory
	targets := []any{&id, &inventory.Revision, &inventory.Held}
	return EachRow(tx, "SELECT connection, revision, held FROM inventories", nil, targets, func() error {
		s.Inventories[id] = inventory
		return nil
	})
}

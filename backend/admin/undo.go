package admin

import (
	"context"
	"time"

	"drawbridge/backend/gate/undo"
	"drawbridge/backend/storage"
)

// journal is the store of the writes that can be undone.
type journal = *undo.Journal

func openJournal(paths storage.Paths) journal { return undo.NewJournal(paths.Undo()) }

// UndoPlan is a write that can be taken back now.
type UndoPlan struct {
	ID         int64       `json:"id"`
	Time       time.Time   `json:"time"`
	Connection string      `json:"connection"`
	Tool       string      `json:"tool"`
	SQL        string      `json:"sql"`
	Tables     []UndoTable `json:"tables"`
}

// UndoTable counts what an undo does to one table.
type UndoTable struct {
	Table    string `json:"table"`
	Restored int    `json:"restored"` // deleted rows that come back
	Reverted int    `json:"reverted"` // updated rows that get their old values
	Removed  int    `json:"removed"`  // inserted rows that go
}

// UndoPlan tells what undoing a write would do, or why it cannot be done. id may be undo.Last. It changes nothing.
func (a *Admin) UndoPlan(ctx context.Context, id int64) (UndoPlan, error) {
	entry, err := a.journal.Load(ctx, id)
	if err != nil {
		return UndoPlan{}, err
	}
	plan := UndoPlan{ID: entry.ID, Time: entry.Time, Connection: entry.Connection, Tool: entry.Tool, SQL: entry.SQL, Tables: []UndoTable{}}
	for _, table := range entry.Tables {
		counts := UndoTable{Table: table.Object.String()}
		for _, row := range table.Rows {
			switch {
			case row.After == nil:
				counts.Restored++
			case row.Before == nil:
				counts.Removed++
			default:
				counts.Reverted++
			}
		}
		if len(table.Rows) > 0 {
			plan.Tables = append(plan.Tables, counts)
		}
	}
	return plan, a.gate.CheckUndo(ctx, entry)
}

// UndoWrite takes back the write with that number, all or nothing.
func (a *Admin) UndoWrite(ctx context.Context, id int64) error {
	entry, err := a.journal.Load(ctx, id)
	if err != nil {
		return err
	}
	return a.gate.Undo(ctx, a.operator(), entry)
}

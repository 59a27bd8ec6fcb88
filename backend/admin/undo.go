package admin

import (
	"context"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/sqlite"
)

// journal is the store of the writes that can be undone.
type journal interface {
	gate.Journal
	Load(ctx context.Context, id int64) (*storage.Write, error)
	// List returns one connection's writes, or all for an empty ID, newest first and without their images.
	List(ctx context.Context, connectionID string) ([]*storage.Write, error)
	Close() error
}

func openJournal(paths storage.Paths) journal { return sqlite.NewJournal(paths.Undo()) }

// UndoEntry is a write of the last seven days.
type UndoEntry struct {
	ID         int64     `json:"id"`
	Time       time.Time `json:"time"`
	Connection string    `json:"connection"` // its name now, unless it has been removed
	Identity   string    `json:"identity"`
	Tool       string    `json:"tool"`
	SQL        string    `json:"sql"`
	Rows       int64     `json:"rows"`
	// State is undoable, undone, set-aside or no-undo. An undo may still find that the rows have changed.
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"` // why there is no undo
}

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

// writesOf lists the writes of the connection with that name, or of all for an empty one.
func (a *Admin) writesOf(ctx context.Context, connection string) ([]*storage.Write, error) {
	if connection == "" {
		return a.journal.List(ctx, "")
	}
	saved, err := a.Connection(ctx, connection)
	if err != nil {
		return nil, err
	}
	return a.journal.List(ctx, saved.ID)
}

func connectionName(connections []storage.Connection, write *storage.Write) string {
	for _, connection := range connections {
		if connection.ID == write.ConnectionID {
			return connection.Name
		}
	}
	return write.Connection
}

// UndoList returns a connection's writes, or those of all for an empty name, newest first. It contacts no database.
func (a *Admin) UndoList(ctx context.Context, connection string) ([]UndoEntry, error) {
	writes, err := a.writesOf(ctx, connection)
	if err != nil {
		return nil, err
	}
	connections, err := a.Connections(ctx)
	if err != nil {
		return nil, err
	}
	entries := make([]UndoEntry, len(writes))
	for i, write := range writes {
		entry := UndoEntry{
			ID: write.ID, Time: write.Time, Connection: connectionName(connections, write), Identity: write.Identity,
			Tool: write.Tool, SQL: write.SQL, Rows: write.Rows, State: "undoable",
		}
		switch obstacle := gate.UndoObstacle(connections, write); {
		case write.State == storage.WriteUndone:
			entry.State = "undone"
		case write.Obstacle != "":
			entry.State, entry.Reason = "no-undo", write.Obstacle
		case obstacle != nil:
			entry.State, entry.Reason = "no-undo", obstacle.Error()
		case write.State == storage.WriteSetAside:
			entry.State = "set-aside"
		}
		entries[i] = entry
	}
	return entries, nil
}

// LastWrite returns the number of the newest write that has not been undone, on one connection or, for an empty name,
// on any. That write may well have no undo.
func (a *Admin) LastWrite(ctx context.Context, connection string) (int64, error) {
	writes, err := a.writesOf(ctx, connection)
	if err != nil {
		return 0, err
	}
	for _, write := range writes {
		if write.State == storage.WriteUndone {
			continue
		}
		if write.State == storage.WriteSetAside { // it may have committed just afterwards
			if _, err := a.UndoPlan(ctx, write.ID); fault.Is(err, fault.Changed) {
				continue
			}
		}
		return write.ID, nil
	}
	return 0, fault.New(fault.Invalid, "there is no write to undo").
		WithHint("Writes can be undone for seven days.").WithID("undo.none")
}

// UndoPlan tells what undoing a write would do, or why it cannot be done. It changes nothing in the database.
func (a *Admin) UndoPlan(ctx context.Context, id int64) (UndoPlan, error) {
	write, err := a.journal.Load(ctx, id)
	if err != nil {
		return UndoPlan{}, err
	}
	connections, err := a.Connections(ctx)
	if err != nil {
		return UndoPlan{}, err
	}
	plan := UndoPlan{
		ID: write.ID, Time: write.Time, Connection: connectionName(connections, write), Tool: write.Tool,
		SQL: write.SQL, Tables: []UndoTable{},
	}
	images, err := a.gate.CheckUndo(ctx, write)
	for _, table := range images {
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
		plan.Tables = append(plan.Tables, counts)
	}
	return plan, err
}

// UndoWrite takes back the write with that number, all or nothing.
func (a *Admin) UndoWrite(ctx context.Context, id int64) error {
	write, err := a.journal.Load(ctx, id)
	if err != nil {
		return err
	}
	return a.gate.Undo(ctx, a.operator(), write)
}

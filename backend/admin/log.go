package admin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// auditLog is the audit, with all that the operator can do with it.
type auditLog interface {
	gate.Log
	Get(ctx context.Context, id int64) (*audit.Record, error)
	Head(ctx context.Context) (audit.Head, error)
	List(ctx context.Context, filter audit.Filter, limit int) ([]audit.Record, error)
	Stats(ctx context.Context, filter audit.Filter) (audit.Stats, error)
	Chart(ctx context.Context, filter audit.Filter, buckets int) ([]audit.Bucket, error)
	Export(ctx context.Context, to io.Writer, format audit.Format, filter audit.Filter) (int64, error)
	Verify(ctx context.Context, kept audit.Head) (audit.Verdict, error)
	Prune(ctx context.Context, pruning audit.Pruning) (int64, error)
	Close() error
}

// history tells which connection each record belongs to today. It also returns the snapshot that it builds on.
func (a *Admin) history(ctx context.Context) (audit.History, *storage.Snapshot, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return audit.History{}, nil, err
	}
	existing := map[string]string{}
	for i := range snapshot.Connections {
		existing[snapshot.Connections[i].Name] = snapshot.Connections[i].ID
	}
	renames, renamesErr := a.audit.List(ctx, audit.Filter{Tool: audit.EditTool, Text: audit.RenamedTo}, math.MaxInt)
	removals, removalsErr := a.audit.List(ctx, audit.Filter{Tool: audit.RemoveTool}, math.MaxInt)
	return audit.NewHistory(existing, append(renames, removals...)), snapshot, cmp.Or(renamesErr, removalsErr)
}

// followRenames makes a filter's Connection stand for that connection under all its names.
func (a *Admin) followRenames(ctx context.Context, filter *audit.Filter) (err error) {
	if filter.Connection != "" {
		filter.History, _, err = a.history(ctx)
	}
	return err
}

// ConnectionOf returns the connection that a record belongs to, as it is today. It fails if that one was removed,
// even when a new one has its name.
func (a *Admin) ConnectionOf(ctx context.Context, record *audit.Record) (*storage.Connection, error) {
	history, snapshot, err := a.history(ctx)
	if err != nil {
		return nil, err
	}
	connection := snapshot.Connection(history.Name(record.ID, record.Connection, record.ConnectionID))
	if connection == nil || record.ConnectionID != "" && record.ConnectionID != connection.ID {
		return nil, fault.New(fault.Invalid, "record %d belongs to no connection that still exists", record.ID).
			WithID("audit.connectionGone")
	}
	return connection, nil
}

// Records returns up to limit of the matching audit records, newest first.
func (a *Admin) Records(ctx context.Context, filter audit.Filter, limit int) ([]audit.Record, error) {
	if err := a.followRenames(ctx, &filter); err != nil {
		return nil, err
	}
	return a.audit.List(ctx, filter, limit)
}

// Record returns one audit record.
func (a *Admin) Record(ctx context.Context, id int64) (*audit.Record, error) {
	return a.audit.Get(ctx, id)
}

// LogHead returns the number and hash of the newest audit record.
func (a *Admin) LogHead(ctx context.Context) (audit.Head, error) { return a.audit.Head(ctx) }

// LogStats counts the matching audit records, under the names that their connections have today.
func (a *Admin) LogStats(ctx context.Context, filter audit.Filter) (stats audit.Stats, err error) {
	if filter.History, _, err = a.history(ctx); err != nil {
		return stats, err
	}
	return a.audit.Stats(ctx, filter)
}

// LogChart counts the matching audit records over time.
func (a *Admin) LogChart(ctx context.Context, filter audit.Filter, buckets int) ([]audit.Bucket, error) {
	if err := a.followRenames(ctx, &filter); err != nil {
		return nil, err
	}
	return a.audit.Chart(ctx, filter, buckets)
}

// VerifyLog checks the audit's hash chain, and that it still holds a head that was kept elsewhere.
func (a *Admin) VerifyLog(ctx context.Context, kept audit.Head) (audit.Verdict, error) {
	return a.audit.Verify(ctx, kept)
}

// ExportLog writes the matching audit records, and returns their number.
func (a *Admin) ExportLog(ctx context.Context, to io.Writer, format audit.Format, filter audit.Filter) (int64, error) {
	if err := a.followRenames(ctx, &filter); err != nil {
		return 0, err
	}
	return a.audit.Export(ctx, to, format, filter)
}

// ImportRecord adds a made-up record to the log of sample stores.
func (a *Admin) ImportRecord(ctx context.Context, record *audit.Record) error {
	return a.audit.Append(ctx, record)
}

// DeletedConnections lists, by name, the connections that only the log remembers.
func (a *Admin) DeletedConnections(ctx context.Context) (names []string, err error) {
	history, snapshot, err := a.history(ctx)
	if err != nil {
		return nil, err
	}
	stats, err := a.audit.Stats(ctx, audit.Filter{History: history})
	for _, group := range stats.Connections {
		if group.Name != "" && snapshot.Connection(group.Name) == nil {
			names = append(names, group.Name)
		}
	}
	return names, err
}

// SaveLog exports the matching records to a private file, and returns their number.
func (a *Admin) SaveLog(ctx context.Context, path string, format audit.Format, filter audit.Filter) (int64, error) {
	var exported int64
	err := a.SaveFile(path, func(to io.Writer) (err error) {
		exported, err = a.ExportLog(ctx, to, format, filter)
		return err
	})
	return exported, err
}

// SaveFile writes an export. A file that is there already is replaced only by a whole one, and a store never is.
func (a *Admin) SaveFile(path string, write func(io.Writer) error) error {
	if a.paths.Holds(path) {
		return fault.New(fault.Refused, "that file is one of Drawbridge's own stores").WithID("import.ownStore")
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.Invalid, "%s is not a file", path).WithID("file.notRegular")
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".drawbridge-*")
	if err == nil {
		defer os.Remove(draft.Name())
		if err = cmp.Or(write(draft), draft.Close()); err == nil {
			err = os.Rename(draft.Name(), path)
		}
	}
	if failed := (*fs.PathError)(nil); errors.As(err, &failed) {
		return fault.New(fault.Unavailable, "cannot write %s: %s", path, failed.Err.Error())
	}
	return err
}

// PruneLog moves the records older than before into a new file, and returns their number.
func (a *Admin) PruneLog(ctx context.Context, before time.Time, file string) (int64, error) {
	if a.paths.Holds(file) {
		return 0, fault.New(fault.Refused, "that file is one of Drawbridge's own stores").WithID("import.ownStore")
	}
	who := a.operatorRecord("", "")
	return a.audit.Prune(ctx, audit.Pruning{
		Before: before, File: connect.Absolute("", file), Client: who.Client, Identity: who.Identity,
	})
}

// Pulse tells, by comparison with an earlier one, what any process has changed since.
type Pulse struct {
	// Settings is another pointer after a change to connections, rules, shields or tokens.
	Settings *storage.Snapshot
	// LastRecord is the ID of the newest audit record.
	LastRecord int64
}

// Pulse is cheap enough to take many times a second.
func (a *Admin) Pulse(ctx context.Context) (Pulse, error) {
	settings, err := a.store.Snapshot(ctx)
	if err != nil {
		return Pulse{}, err
	}
	head, err := a.audit.Head(ctx)
	return Pulse{settings, head.ID}, err
}

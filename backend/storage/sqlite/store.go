package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"drawbridge/backend/storage"
)

// Store is connections.db and permissions.db. It is safe for concurrent use.
type Store struct {
	connections, permissions watchedFile

	mu       sync.Mutex // guards the watchers too
	snapshot *storage.Snapshot
	loaded   [2]fileVersion // of the files, when snapshot was loaded
}

// watchedFile is a file with a connection that never writes, and so notices every commit.
type watchedFile struct {
	*file
	watcher *dedicatedConn
}

type fileVersion struct{ commits, modified int64 }

// OpenStore opens both files, creating them if need be.
func OpenStore(paths storage.Paths) (*Store, error) {
	connections, err := openWatched(paths.Connections, "connection store", connectionsMigrations)
	if err != nil {
		return nil, err
	}
	permissions, err := openWatched(paths.Permissions, "permission store", permissionsMigrations)
	if err != nil {
		_ = connections.close()
		return nil, err
	}
	return &Store{connections: connections, permissions: permissions}, nil
}

func openWatched(path, what string, migrations []string) (watchedFile, error) {
	f, watcher, err := openWithConn(path, what, migrations)
	return watchedFile{f, watcher}, err
}

// version leaves the WAL unchecked, to save a system call. Every change is also copied into the main file, so
// one that went through another WAL still shows here, and the load that follows checks everything.
func (w watchedFile) version() (fileVersion, error) {
	modified, err := w.modified()
	if err != nil {
		return fileVersion{}, err
	}
	commits, err := w.watcher.dataVersion()
	return fileVersion{commits, modified.UnixNano()}, w.explain(err)
}

func (w watchedFile) close() error {
	w.watcher.close()
	return w.file.close()
}

// Snapshot returns what the files hold now: the same pointer, until some process changes them. It never waits for a
// writer, so it has no use for the context.
func (s *Store) Snapshot(context.Context) (*storage.Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The versions are read before the content, so a change that lands during the load causes another.
	var now [2]fileVersion
	var err error
	for i, f := range []watchedFile{s.connections, s.permissions} {
		if now[i], err = f.version(); err != nil {
			return nil, err
		}
	}
	if s.snapshot == nil || now != s.loaded {
		s.loaded = now
		s.snapshot, err = s.load()
	}
	return s.snapshot, err
}

// Inventory returns a connection's inventory.
func (s *Store) Inventory(ctx context.Context, connectionID string) (inventory storage.Inventory, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.permissions.read(ctx, s.permissions.watcher, func(tx *sql.Tx) error {
		const query = "SELECT revision, held, tables FROM inventories WHERE connection = ?"
		targets := []any{&inventory.Revision, &inventory.Held, &inventory.Tables}
		return eachRow(tx, query, []any{connectionID}, targets, func() error { return nil })
	})
	return inventory, err
}

// SaveInventory is Edit.SaveInventory as a change of its own.
func (s *Store) SaveInventory(ctx context.Context, connectionID string, inventory storage.Inventory) error {
	return s.Change(ctx, func(_ *storage.Snapshot, edit storage.Edit) error {
		return edit.SaveInventory(connectionID, inventory)
	})
}

// Close closes both files.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.connections.close(), s.permissions.close())
}

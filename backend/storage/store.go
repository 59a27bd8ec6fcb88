package storage

import (
	"context"
	"errors"
	"sync"
)

// Store is connections.db and permissions.db. It is safe for concurrent use.
type Store struct {
	connections, permissions watched

	mu       sync.Mutex
	snapshot *Snapshot
	seen     [2]version
}

// watched is a file with a connection that never writes, and so notices every commit.
type watched struct {
	*File
	watcher *Held
	stamp   Stamp // taken just before commits was read
	commits int64
}

type version struct{ commits, modified int64 }

// Open opens both files, creating them if need be.
func Open(paths Paths) (*Store, error) {
	s := &Store{}
	err := s.connections.open(paths.Connections, "connection store", connectionsMigrations)
	if err == nil {
		err = s.permissions.open(paths.Permissions, "permission store", permissionsMigrations)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (w *watched) open(path, what string, migrations []string) (err error) {
	if w.File, err = NewFile(path, what, migrations); err != nil {
		return err
	}
	w.watcher, err = w.Hold()
	return err
}

// version leaves the WAL unchecked, to save a system call. Every change is also copied into the main file, so
// one that went through another WAL still shows here, and the load that follows checks everything.
func (w *watched) version() (v version, err error) {
	modified, err := w.modified()
	if err != nil {
		return v, err
	}
	if w.watcher.Moved(&w.stamp) {
		if err := w.watcher.Run("PRAGMA data_version", &w.commits); err != nil {
			w.stamp = Stamp{}
			return v, w.Explain(err)
		}
	}
	return version{w.commits, modified.UnixNano()}, nil
}

func (w *watched) close() error {
	if w.watcher != nil {
		w.watcher.Close()
	}
	if w.File == nil {
		return nil
	}
	return w.Close()
}

// Snapshot returns what the files hold now: the same pointer, until some process changes them.
func (s *Store) Snapshot(ctx context.Context) (*Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The versions are read before the content, so a change that lands during the load causes another.
	var now [2]version
	var err error
	for i, file := range []*watched{&s.connections, &s.permissions} {
		if now[i], err = file.version(); err != nil {
			return nil, err
		}
	}
	if s.snapshot == nil || now != s.seen {
		s.seen = now
		s.snapshot, err = s.load()
	}
	return s.snapshot, err
}

// Close closes both files.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.connections.close(), s.permissions.close())
}

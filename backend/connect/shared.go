package connect

import (
	"context"
	"io/fs"
	"os"
	"sync"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// shared is an engine that counts its sessions. Once retired, it is open only while it has some: a call that
// outlives an edit still finishes, and leaves nothing behind.
type shared struct {
	engine.Dialect
	pool       *Pool
	connection storage.Connection

	mu       sync.Mutex
	inner    engine.Engine
	sessions int
	retired  bool
	checked  fs.FileInfo // the SQLite file, when it was last found not to be a store
}

func newShared(pool *Pool, connection storage.Connection) (*shared, error) {
	s := &shared{pool: pool, connection: connection}
	err := s.open()
	s.Dialect = s.inner
	return s, err
}

func (s *shared) open() error {
	way := &route{connection: &s.connection, keeper: s.pool.keeper}
	inner, err := way.open(s.pool.paths)
	if err == nil {
		s.inner = inner
	}
	return err
}

func (s *shared) Read(ctx context.Context) (engine.Session, error) {
	inner, err := s.acquire()
	if err != nil {
		return nil, err
	}
	session, err := inner.Read(ctx)
	if err != nil {
		s.release()
		return nil, explained(s.connection.Engine, err)
	}
	return &countedSession{Session: session, owner: s}, nil
}

func (s *shared) Write(ctx context.Context) (engine.Transaction, error) {
	inner, err := s.acquire()
	if err != nil {
		return nil, err
	}
	transaction, err := inner.Write(ctx)
	if err != nil {
		s.release()
		return nil, explained(s.connection.Engine, err)
	}
	return &countedTransaction{Transaction: transaction, counted: countedSession{Session: transaction, owner: s}}, nil
}

// Close does nothing: other calls use the engine too.
func (s *shared) Close() {}

func (s *shared) acquire() (engine.Engine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inner == nil {
		if err := s.open(); err != nil {
			return nil, explained(s.connection.Engine, err)
		}
	}
	if err := s.checkFile(); err != nil {
		return nil, err
	}
	s.sessions++
	return s.inner, nil
}

// checkFile looks again when the path has come to lead to another file, as the engine follows it there.
func (s *shared) checkFile() error {
	if !IsFile(&s.connection) {
		return nil
	}
	if file, _ := os.Stat(s.connection.Database); !os.SameFile(file, s.checked) {
		if err := RefuseOwnFile(s.pool.paths, &s.connection); err != nil {
			return err
		}
		s.checked = file
	}
	return nil
}

func (s *shared) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions--; s.retired {
		s.closeIfIdle()
	}
}

func (s *shared) retire() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
	return s.closeIfIdle()
}

// closeIfIdle closes in the background, and the channel says when there is nothing left to wait for.
func (s *shared) closeIfIdle() <-chan struct{} {
	done := make(chan struct{})
	if s.sessions > 0 || s.inner == nil {
		close(done)
		return done
	}
	inner := s.inner
	s.inner = nil
	go func() {
		defer close(done)
		inner.Close()
	}()
	return done
}

type countedSession struct {
	engine.Session
	owner *shared
}

func (c *countedSession) Close() {
	if owner := c.owner; owner != nil {
		c.owner = nil
		defer owner.release()
		c.Session.Close()
	}
}

func (c *countedSession) AddComments(ctx context.Context, entries []engine.Entry) error {
	return engine.AddComments(ctx, c.Session, entries)
}

func (c *countedSession) Survey(ctx context.Context, wanted func(string) bool) ([]*engine.Relation, error) {
	if surveyor, ok := c.Session.(engine.Surveyor); ok {
		return surveyor.Survey(ctx, wanted)
	}
	return nil, fault.New(fault.Refused, "this engine cannot list its tables")
}

func (c *countedTransaction) Survey(ctx context.Context, wanted func(string) bool) ([]*engine.Relation, error) {
	return c.counted.Survey(ctx, wanted)
}

type countedTransaction struct {
	engine.Transaction
	counted countedSession
}

func (c *countedTransaction) Close() { c.counted.Close() }

func (c *countedSession) Unwrap() engine.Session { return c.Session }

func (c *countedTransaction) Unwrap() engine.Session { return c.Transaction }

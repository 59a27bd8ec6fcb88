// Package connect gets from a saved connection to its database: URLs, passwords, TLS, tunnels, and one open engine
// for each connection.
package connect

import (
	"context"
	"sync"
	"time"

	"drawbridge/backend/connect/secret"
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

const sweepEvery = time.Second

// Pool keeps one engine for each connection. Its lock is never held during I/O, so no connection waits on another.
type Pool struct {
	keeper *secret.Keeper
	paths  storage.Paths

	mu      sync.RWMutex
	engines map[string]*openEngine // by connection ID; nil once closed
	saved   func() ([]storage.Connection, error)
	sweeper *time.Timer
}

// openEngine is the engine for one revision of a connection.
type openEngine struct {
	engine   engine.Engine
	revision int64
}

// NewPool does no I/O.
func NewPool(keeper *secret.Keeper, paths storage.Paths) *Pool {
	return &Pool{keeper: keeper, paths: paths, engines: map[string]*openEngine{}}
}

// Follow makes the pool let go of connections that any process edits or removes, even when no call comes for them.
func (p *Pool) Follow(saved func() ([]storage.Connection, error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.saved = saved
}

// Engine returns the connection's engine, without I/O when it has one of that revision. The pool closes it when the
// connection changes. A call that is under way can still use it then, and leaves nothing open.
func (p *Pool) Engine(connection *storage.Connection) (engine.Engine, error) {
	p.mu.RLock()
	current := p.engines[connection.ID]
	p.mu.RUnlock()
	if current != nil && current.revision == connection.Revision {
		return current.engine, nil
	}
	opened, err := (&route{connection: new(*connection), keeper: p.keeper}).open(p.paths)
	if err != nil {
		return nil, explained(connection.Engine, err)
	}
	chosen, spare := p.install(connection.ID, &openEngine{opened, connection.Revision})
	if spare != nil {
		go spare.engine.Close()
	}
	if chosen == nil {
		return nil, fault.New(fault.Unavailable, "Drawbridge is shutting down")
	}
	return chosen.engine, nil
}

func (p *Pool) install(id string, fresh *openEngine) (chosen, spare *openEngine) {
	p.mu.Lock()
	defer p.mu.Unlock()
	current := p.engines[id]
	switch {
	case p.engines == nil:
		return nil, fresh
	case current != nil && current.revision == fresh.revision:
		return current, fresh
	case current != nil && current.revision > fresh.revision:
		return fresh, fresh // for a call that began before the edit
	}
	p.engines[id] = fresh
	if p.sweeper == nil && p.saved != nil {
		p.sweeper = time.AfterFunc(sweepEvery, p.sweep)
	}
	return fresh, current
}

func (p *Pool) sweep() {
	p.mu.RLock()
	list := p.saved
	p.mu.RUnlock()
	saved, err := list()
	revisions := make(map[string]int64, len(saved))
	for i := range saved {
		revisions[saved[i].ID] = saved[i].Revision
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, current := range p.engines {
		if revision, found := revisions[id]; err == nil && (!found || revision > current.revision) {
			delete(p.engines, id)
			go current.engine.Close()
		}
	}
	p.sweeper = nil
	if len(p.engines) > 0 {
		p.sweeper = time.AfterFunc(sweepEvery, p.sweep)
	}
}

// MaskKey returns the key of the connection's hash mask. It is made on first use, and is the same in every process.
func (p *Pool) MaskKey(ctx context.Context, connection *storage.Connection) (string, error) {
	return p.keeper.MaskKey(ctx, connection.ID)
}

// Close closes idle engines, and each of the others when its last session ends.
func (p *Pool) Close() {
	p.mu.Lock()
	engines := p.engines
	p.engines = nil
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	p.mu.Unlock()
	var closing sync.WaitGroup
	for _, current := range engines {
		closing.Go(current.engine.Close)
	}
	closed := make(chan struct{})
	go func() {
		closing.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(2 * time.Second): // a server that has gone silent must not hold up the exit
	}
}

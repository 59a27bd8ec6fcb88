// Package mysql is the engine for MySQL and MariaDB.
package mysql

import (
	"cmp"
	"context"
	"net"
	"sync"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

const (
	defaultTimeout = 30 * time.Second
	// cleanupTimeout bounds a rollback or a KILL.
	cleanupTimeout = 3 * time.Second
)

// Engine is a pool of connections to one server, and what they have read of its catalogue.
type Engine struct {
	dialect
	config engine.Config
	pool   *engine.Pool[conn]
	cache  engine.Cache[cacheKey, *entry]
	kills  sync.WaitGroup // those that are under way
}

var (
	_ engine.Writer         = (*Engine)(nil)
	_ engine.Creator        = (*Engine)(nil)
	_ engine.Surveyor       = (*session)(nil)
	_ engine.WriteCatalog   = (*session)(nil)
	_ engine.Namer          = (*session)(nil)
	_ engine.AccountManager = (*session)(nil)
	_ engine.GrantChecker   = (*session)(nil)
	_ engine.Restorer       = (*transaction)(nil)
)

// Open makes the engine without any I/O.
func Open(config engine.Config) (engine.Engine, error) {
	if config.Integrated {
		return nil, fault.New(fault.Invalid, "integrated sign-in is not available for MySQL and MariaDB").
			WithHint("Use a password or a Unix socket.")
	}
	config.Host = cmp.Or(config.Host, "localhost")
	config.Port = cmp.Or(config.Port, defaultPort)
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	if config.Dial == nil {
		config.Dial = new(net.Dialer).DialContext
	}
	e := &Engine{config: config}
	driver := engine.Driver[conn]{Connect: e.connect, Ping: ping, Close: (*conn).close}
	e.pool = engine.NewPool(config, engine.MaxConnections, driver)
	e.server.Store(&server{})
	return e, nil
}

// Read implements engine.Engine.
func (e *Engine) Read(ctx context.Context) (engine.Session, error) {
	s, err := e.startSession(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (e *Engine) startSession(ctx context.Context) (*session, error) {
	c, reused, err := e.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &session{engine: e, conn: c, server: c.server, unproven: reused, cache: e.cache.View()}, nil
}

// onNewConnection runs statements beside a session's own, outside the pool.
func (e *Engine) onNewConnection(ctx context.Context, work func(*conn) error) error {
	c, err := e.connect(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	return c.use(ctx, work)
}

// kill closes a connection and stops its statement, which a server would otherwise run to its end. If that fails,
// the server's own time limit is left.
func (e *Engine) kill(c *conn) {
	c.broken = true
	c.close()
	e.kills.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		defer cancel()
		_ = e.onNewConnection(ctx, func(other *conn) (err error) {
			if other.server.identity == c.server.identity && other.id != c.id {
				_, err = other.ask("KILL CONNECTION " + c.id)
			}
			return err
		})
	})
}

// Close implements engine.Engine.
func (e *Engine) Close() {
	e.pool.Close()
	e.kills.Wait()
}

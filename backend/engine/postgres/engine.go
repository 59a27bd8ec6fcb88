// Package postgres is the engine for PostgreSQL 12 and later.
package postgres

import (
	"cmp"
	"context"
	"sync"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/gss"
	"drawbridge/backend/fault"
)

// database implements engine.Engine.
type database struct {
	dialect
	config  engine.Config
	pool    *engine.Pool[conn]
	cache   engine.Cache[factKey, *fact]
	cancels sync.WaitGroup // the cancel requests that are under way
}

// The optional parts that the engine has.
var (
	_ engine.Writer   = (*database)(nil)
	_ engine.Creator  = (*database)(nil)
	_ engine.Restorer = transaction{}
	_ interface {
		engine.WriteCatalog
		engine.UndoCatalog
		engine.Converter
		engine.Namer
		engine.AccountManager
	} = (*session)(nil)
)

// Open makes the engine without any I/O.
func Open(config engine.Config) (engine.Engine, error) {
	if config.Host == "" || config.User == "" {
		return nil, fault.New(fault.Invalid, "a PostgreSQL connection needs a host and a user").
			WithHint("Write its URL as postgres://user@host/database.")
	}
	if config.Port < 0 || config.Port > 65535 {
		return nil, fault.New(fault.Invalid, "%d is not a port number", config.Port)
	}
	if config.Integrated {
		gss.Register()
	}
	d := &database{config: config}
	driver := engine.Driver[conn]{Connect: d.connect, Ping: ping, Close: (*conn).close}
	d.pool = engine.NewPool(config, engine.MaxConnections, driver)
	return d, nil
}

// name is the database's. Without one, the server takes the user's.
func (d *database) name() string { return cmp.Or(d.config.Database, d.config.User) }

func (d *database) Read(ctx context.Context) (engine.Session, error) {
	s, err := d.startSession(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d *database) Write(ctx context.Context) (engine.Transaction, error) {
	s, err := d.startSession(ctx)
	if err != nil {
		return nil, err
	}
	s.writes = true
	return transaction{s}, nil
}

func (d *database) startSession(ctx context.Context) (*session, error) {
	c, reused, err := d.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	c.unproven = reused
	return &session{database: d, conn: c, facts: d.cache.View()}, nil
}

func (d *database) Close() {
	d.pool.Close()
	d.cancels.Wait()
}

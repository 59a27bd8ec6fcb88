// Package mssql is the engine for SQL Server 2016 and later, and Azure SQL.
//
// The server has no read-only transaction, so the parser in tsql is the authority on what a statement does.
package mssql

import (
	"cmp"
	"context"
	"net"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

type database struct {
	dialect
	config engine.Config
	cache  engine.Cache[question, *answer]
	// pool keeps the driver's own connections: database/sql would reset our settings each time that it lent one.
	pool *engine.Pool[connection]
}

// The optional parts of the contract that this engine has.
var (
	_ engine.Writer         = (*database)(nil)
	_ engine.Creator        = (*database)(nil)
	_ engine.WriteCatalog   = (*session)(nil)
	_ engine.Namer          = (*session)(nil)
	_ engine.Surveyor       = (*session)(nil)
	_ engine.AccountManager = (*session)(nil)
	_ engine.GrantChecker   = (*session)(nil)
	_ engine.Restorer       = transaction{}
)

// Open makes an engine without any I/O.
func Open(config engine.Config) (engine.Engine, error) {
	if wantsReplica(config) && config.Database == "" {
		return nil, fault.New(fault.Invalid, "the option application_intent=ReadOnly needs a database").
			WithHint("Give the connection a database, or remove the option.")
	}
	if config.Dial == nil {
		config.Dial = new(net.Dialer).DialContext
	}
	config.Host = cmp.Or(config.Host, "localhost")
	d := &database{config: config}
	d.pool = engine.NewPool(config, engine.MaxConnections, engine.Driver[connection]{
		Connect: d.connect,
		Ping:    func(ctx context.Context, c *connection) error { return c.ping(ctx) },
		Close:   (*connection).close,
	})
	return d, nil
}

func (d *database) Read(ctx context.Context) (engine.Session, error) {
	s := &session{db: d, cache: d.cache.View()}
	if err := s.acquire(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (d *database) Write(ctx context.Context) (engine.Transaction, error) {
	s := &session{db: d, cache: d.cache.View()}
	if err := s.exec(ctx, setLockTimeout(engine.LockTimeout)+"BEGIN TRANSACTION;"); err != nil {
		s.Close()
		return nil, err
	}
	s.writing = true
	return transaction{s}, nil
}

func (d *database) Close() { d.pool.Close() }

package mssql

import (
	"cmp"
	"context"
	"net"

	"drawbridge/backend/engine"
)

const (
	maxSessions = 16
	maxIdle     = 4
)

// pool keeps the driver's own connections: database/sql would reset the pins each time that it lent one.
type pool struct {
	dialect
	config engine.Config
	facts  facts
	slots  chan struct{}
	idle   *engine.Idle[connection]
}

// Open makes an engine without any I/O.
func Open(config engine.Config) (engine.Engine, error) {
	if config.Dial == nil {
		config.Dial = new(net.Dialer).DialContext
	}
	config.Host = cmp.Or(config.Host, "localhost")
	return &pool{config: config, slots: make(chan struct{}, maxSessions), idle: engine.NewIdle(maxIdle, (*connection).close)}, nil
}

func (p *pool) Read(ctx context.Context) (engine.Session, error) {
	s, err := p.session(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (p *pool) session(ctx context.Context) (*session, error) {
	select {
	case p.slots <- struct{}{}:
		return &session{pool: p}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *pool) Close() { p.idle.Close() }

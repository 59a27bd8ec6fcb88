// Package server serves MCP over HTTP. The SDK's handlers speak the protocol, behind this package's middleware: the
// Host and Origin checks, tokens, and each token's limits.
package server

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"drawbridge/backend/mcp"
	"drawbridge/backend/storage"
)

// The paths of the two HTTP transports. A server has both.
const (
	streamablePath = "/mcp"
	ssePath        = "/sse"
)

// limits apply to each token.
type limits struct {
	sessions  int
	perSecond int
	idle      time.Duration // ends a session that has no request or stream open
}

// Options say where and how to listen. The zero value is loopback, on the first free port.
type Options struct {
	// Listen is HOST:PORT, HOST or PORT. Without a host it is loopback.
	Listen   string
	CertFile string
	KeyFile  string
	// AllowHosts are further names that a request's Host may have, such as that of a reverse proxy.
	AllowHosts []string

	limits limits
}

// Server is a running listener.
type Server struct {
	service     *mcp.Service
	options     Options
	certificate *x509.Certificate // nil without TLS
	base        string
	web         *http.Server
	ctx         context.Context // ends when the server stops
	stop        context.CancelFunc
	withdraw    func() error // takes the clients off the operator's list
	running     atomic.Int64 // requests that the SDK is handling, of all tokens

	mutex  sync.Mutex
	tokens map[string]*token // those that have been used, by hash
}

// Listen starts to serve, and returns once the address is bound.
func Listen(service *mcp.Service, options Options) (*Server, error) {
	options.limits = limits{
		sessions:  cmp.Or(options.limits.sessions, 256),
		perSecond: cmp.Or(options.limits.perSecond, 20_000),
		idle:      cmp.Or(options.limits.idle, mcp.IdleTimeout),
	}
	s := &Server{service: service, options: options, tokens: map[string]*token{}}
	s.web = &http.Server{
		Handler:           s.checkHostAndOrigin(s.requireToken(http.HandlerFunc(s.serveMCP))),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	listener, err := s.listen()
	if err != nil {
		return nil, err
	}
	s.base = s.baseURL(listener.Addr().(*net.TCPAddr).AddrPort())
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.withdraw = sync.OnceValue(service.Presence.Announce(s.Clients).Close)
	go mcp.Poll(s.ctx, s.sweep)
	go s.accept(listener)
	return s, nil
}

func (s *Server) accept(listener net.Listener) {
	defer s.stop()
	var err error
	if s.certificate != nil {
		err = s.web.ServeTLS(listener, "", "")
	} else {
		err = s.web.Serve(listener)
	}
	if !errors.Is(err, http.ErrServerClosed) {
		slog.Error("the HTTP server stopped", "error", err)
	}
}

// URL is the address that a streamable-http client is given.
func (s *Server) URL() string { return s.base + streamablePath }

// SSEURL is the address that a client of the older SSE transport is given.
func (s *Server) SSEURL() string { return s.base + ssePath }

// Done is closed when the server has stopped.
func (s *Server) Done() <-chan struct{} { return s.ctx.Done() }

// Clients lists the clients of every token.
func (s *Server) Clients() []storage.Client {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var clients []storage.Client
	for _, t := range s.tokens {
		clients = append(clients, t.server.Clients()...)
	}
	return clients
}

// Close ends every session and stops every call, and waits until those calls are on record.
func (s *Server) Close() error {
	s.stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.web.Shutdown(ctx) // gives the stopped calls time to say so; Close below cuts off the rest
	err := s.web.Close()
	mcp.WaitUntil(mcp.StopTimeout, func() bool { return s.running.Load() == 0 })
	return errors.Join(err, s.withdraw())
}

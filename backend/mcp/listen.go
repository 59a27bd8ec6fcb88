package mcp

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"drawbridge/backend/connect/tlsbase"
	"drawbridge/backend/fault"
)

// The ports that are tried in turn when none is given.
const (
	FirstPort = 8089
	LastPort  = 8098
)

// The paths of the two HTTP transports. A listener serves both.
const (
	StreamablePath = "/mcp"
	SSEPath        = "/sse"
)

// Limits of HTTP, each for one token.
const (
	MaxSessions       = 256
	MaxRequestsPerSec = 20_000
	// IdleTimeout ends a session that has no request or stream open.
	IdleTimeout = 30 * time.Minute
)

type httpLimits struct {
	sessions, perSecond int
	idle                time.Duration
}

// HTTPOptions say where and how to listen. The zero value is loopback, on the first free port.
type HTTPOptions struct {
	// Listen is HOST:PORT, HOST or PORT. Without a host it is loopback.
	Listen   string `json:"listen"`
	CertFile string `json:"cert_file"`
	KeyFile  string `json:"key_file"`
	// AllowHosts are further names that a request's Host may have, such as that of a reverse proxy.
	AllowHosts []string `json:"allow_hosts"`

	limits httpLimits
}

// HTTP is a running listener.
type HTTP struct {
	server      *Service
	options     HTTPOptions
	certificate *x509.Certificate // nil without TLS
	base        string
	web         *http.Server
	calls       callCount
	ctx         context.Context
	stop        context.CancelFunc
	withdraw    func()

	mu      sync.Mutex
	bearers map[string]*bearer // by the token's hash
}

// ListenHTTP starts to serve, and returns once the address is bound.
func (s *Service) ListenHTTP(ctx context.Context, options HTTPOptions) (*HTTP, error) {
	options.limits = httpLimits{
		sessions:  cmp.Or(options.limits.sessions, MaxSessions),
		perSecond: cmp.Or(options.limits.perSecond, MaxRequestsPerSec),
		idle:      cmp.Or(options.limits.idle, IdleTimeout),
	}
	h := &HTTP{server: s, options: options, bearers: map[string]*bearer{}}
	h.web = &http.Server{
		Handler:           http.HandlerFunc(h.serve),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	if err := h.loadCertificate(); err != nil {
		return nil, err
	}
	host, port := splitAddress(options.Listen)
	if h.certificate == nil && !tlsbase.IsLoopback(host) {
		return nil, fault.New(fault.Invalid, "%s is not a loopback address, so it needs TLS", host).
			WithHint("Give a certificate and its key (--tls-cert, --tls-key), or listen on 127.0.0.1 behind a proxy that has them.")
	}
	listener, err := bind(host, port)
	if err != nil {
		return nil, err
	}
	h.base = h.baseURL(listener.Addr().(*net.TCPAddr).AddrPort())
	h.ctx, h.stop = context.WithCancel(context.Background())
	h.withdraw = s.announce(0, h.Clients)
	go h.sweep(ctx)
	go h.accept(listener)
	return h, nil
}

// URL is the address that a streamable-http client is given.
func (h *HTTP) URL() string { return h.base + StreamablePath }

// SSEURL is the address that a client of the older SSE transport is given.
func (h *HTTP) SSEURL() string { return h.base + SSEPath }

// Done is closed when the listener has stopped.
func (h *HTTP) Done() <-chan struct{} { return h.ctx.Done() }

// Close ends every session and stops every call, and waits until those calls are on record.
func (h *HTTP) Close() error {
	h.stop()
	h.withdraw()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = h.web.Shutdown(ctx) // lets the stopped calls say so
	defer h.calls.wait(windDown)
	return h.web.Close()
}

func (h *HTTP) accept(listener net.Listener) {
	defer h.stop()
	var err error
	if h.certificate != nil {
		err = h.web.ServeTLS(listener, "", "")
	} else {
		err = h.web.Serve(listener)
	}
	if !errors.Is(err, http.ErrServerClosed) {
		log.Printf("HTTP stopped: %v", err)
	}
}

func (h *HTTP) loadCertificate() error {
	certFile, keyFile := h.options.CertFile, h.options.KeyFile
	if certFile == "" && keyFile == "" {
		return nil
	}
	if certFile == "" || keyFile == "" {
		return fault.New(fault.Invalid, "TLS needs both a certificate and its key")
	}
	pair, err := tlsbase.ReadKeyPair(certFile, keyFile)
	if err != nil {
		return fault.New(fault.Invalid, "cannot use the certificate %s with the key %s: %v", certFile, keyFile, err).
			WithHint("Both must be PEM files, and the key must have no passphrase.")
	}
	h.certificate = pair.Leaf
	h.web.TLSConfig = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	return nil
}

// baseURL prefers a name that the certificate holds to an address that it does not.
func (h *HTTP) baseURL(bound netip.AddrPort) string {
	scheme, host := "http", bound.Addr().Unmap().String()
	if h.certificate != nil {
		scheme = "https"
		if names := h.certificate.DNSNames; len(names) > 0 && h.certificate.VerifyHostname(host) != nil {
			host = names[0]
		}
	}
	return fmt.Sprintf("%s://%s", scheme, net.JoinHostPort(host, strconv.Itoa(int(bound.Port()))))
}

func splitAddress(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if _, notNumber := strconv.Atoi(address); notNumber == nil {
		host, port = "", address
	} else if err != nil {
		host = strings.Trim(address, "[]")
	}
	return cmp.Or(host, "127.0.0.1"), port
}

func bind(host, port string) (listener net.Listener, err error) {
	if port != "" {
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, port)); err != nil {
			return nil, fault.New(fault.Unavailable, "cannot listen: %v", err).
				WithHint("Choose another address, or leave the port out to take the first free one.")
		}
		return listener, nil
	}
	for port := FirstPort; port <= LastPort; port++ {
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port))); err == nil {
			return listener, nil
		}
	}
	return nil, fault.New(fault.Unavailable, "cannot listen on any port from %d to %d: %v", FirstPort, LastPort, err).
		WithHint("Choose another address or port.")
}

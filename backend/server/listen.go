package server

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"drawbridge/backend/connect/tlsbase"
	"drawbridge/backend/fault"
)

// The ports that are tried in turn when none is given.
const (
	firstPort = 8089
	lastPort  = 8098
)

// listen loads the certificate, if there is one, and binds the address.
func (s *Server) listen() (net.Listener, error) {
	if err := s.loadCertificate(); err != nil {
		return nil, err
	}
	host, port := splitAddress(s.options.Listen)
	if s.certificate == nil && !tlsbase.IsLoopback(host) {
		return nil, fault.New(fault.Invalid, "%s is not a loopback address, so it needs TLS", host).
			WithHint("Give a certificate and its key (--tls-cert, --tls-key), " +
				"or listen on 127.0.0.1 behind a proxy that has them.").WithID("listen.needsTLS")
	}
	return bind(host, port)
}

func (s *Server) loadCertificate() error {
	certFile, keyFile := s.options.CertFile, s.options.KeyFile
	if certFile == "" && keyFile == "" {
		return nil
	}
	if certFile == "" || keyFile == "" {
		return fault.New(fault.Invalid, "TLS needs both a certificate and its key").WithID("listen.certificateAndKey")
	}
	pair, err := tlsbase.ReadKeyPair(certFile, keyFile)
	if err != nil {
		return fault.New(fault.Invalid, "cannot use the certificate %s with the key %s: %v", certFile, keyFile, err).
			WithHint("Both must be PEM files, and the key must have no passphrase.").WithID("listen.badCertificate")
	}
	s.certificate = pair.Leaf
	s.web.TLSConfig = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	return nil
}

// baseURL prefers a name that the certificate holds to an address that it does not.
func (s *Server) baseURL(bound netip.AddrPort) string {
	scheme, host := "http", bound.Addr().Unmap().String()
	if s.certificate != nil {
		scheme = "https"
		if names := s.certificate.DNSNames; len(names) > 0 && s.certificate.VerifyHostname(host) != nil {
			host = names[0]
		}
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(int(bound.Port())))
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
				WithHint("Choose another address, or leave the port out to take the first free one.").
				WithID("listen.failed")
		}
		return listener, nil
	}
	for port := firstPort; port <= lastPort; port++ {
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port))); err == nil {
			return listener, nil
		}
	}
	return nil, fault.New(fault.Unavailable, "cannot listen on any port from %d to %d: %v", firstPort, lastPort, err).
		WithHint("Choose another address or port.").WithID("listen.noFreePort")
}

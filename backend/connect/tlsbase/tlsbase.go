// Package tlsbase is what the HTTP listener and the connections to databases share of TLS: where they may do
// without it, and how its files are read.
package tlsbase

import (
	"cmp"
	"crypto/tls"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// IsLoopback reports whether a host is this machine, without looking its name up.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// ReadPEM takes a file as Windows tools save it, with a byte order mark or in UTF-16.
func ReadPEM(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	return content, err
}

// ReadKeyPair reads a certificate and its key.
func ReadKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	certificate, certErr := ReadPEM(certFile)
	key, keyErr := ReadPEM(keyFile)
	pair, err := tls.X509KeyPair(certificate, key)
	return pair, cmp.Or(certErr, keyErr, err)
}

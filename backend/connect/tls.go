package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"

	"drawbridge/backend/connect/tlsbase"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// The TLS modes, strongest first.
const (
	VerifyFull = "verify-full"
	VerifyCA   = "verify-ca"
	Require    = "require"
	Prefer     = "prefer"
	Disable    = "disable"
)

// TLSMode is the mode that a connection runs in, with the default filled in.
func TLSMode(c *storage.Connection) string {
	switch mode := c.TLS.Mode; {
	case IsFile(c), isSocket(c.Host):
		return Disable
	case mode == Require && c.TLS.CAFile != "":
		return VerifyCA // as in libpq
	case mode != "":
		return mode
	case tlsbase.IsLoopback(c.Host) && c.TLS.CAFile == "":
		return Prefer
	}
	return VerifyFull
}

func (r *route) tlsConfig(certificateName string) (*tls.Config, error) {
	c, mode := r.connection, TLSMode(r.connection)
	if mode == Disable {
		return nil, nil
	}
	config := &tls.Config{ServerName: c.Host, MinVersion: tls.VersionTLS12}
	if c.TLS.CAFile != "" {
		pem, err := tlsbase.ReadPEM(c.TLS.CAFile)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, failed(StepTLS, err,
				fault.New(fault.Unavailable, "the CA file cannot be read, or holds no certificate").
					WithHint("Give a PEM file, which starts with -----BEGIN CERTIFICATE-----.").
					WithID("tls.caUnreadable"))
		}
	}
	if c.TLS.CertFile != "" {
		certificate, err := tlsbase.ReadKeyPair(c.TLS.CertFile, cmp.Or(c.TLS.KeyFile, c.TLS.CertFile))
		if err != nil {
			return nil, failed(StepTLS, err,
				fault.New(fault.Unavailable, "the client certificate and its key cannot be loaded").
					WithHint("Give two matching PEM files, the key without a passphrase.").
					WithID("tls.clientCertificate"))
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	// crypto/tls has no mode that checks the chain but not the name, so every mode is checked in VerifyConnection.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		var err error
		switch mode {
		case Require, Prefer:
		case VerifyCA:
			err = verifyChain(state, config.RootCAs, "")
		default:
			// A driver changes the name when the server sends it elsewhere, as Azure SQL does.
			err = verifyChain(state, config.RootCAs, cmp.Or(certificateName, state.ServerName, c.Host))
		}
		r.log.record(StepTLS, tls.VersionName(state.Version)+", "+mode, err)
		return err
	}
	return config, nil
}

func verifyChain(state tls.ConnectionState, roots *x509.CertPool, name string) error {
	if len(state.PeerCertificates) == 0 {
		return certificateFault(errors.New("the server sent no certificate"))
	}
	options := x509.VerifyOptions{Roots: roots, DNSName: name, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := state.PeerCertificates[0].Verify(options); err != nil {
		return certificateFault(err)
	}
	return nil
}

func certificateFault(cause error) error {
	var (
		name    x509.HostnameError
		invalid x509.CertificateInvalidError
	)
	problem := fault.New(fault.Unavailable, "the server's certificate is not signed by a trusted authority").
		WithID("tls.untrusted")
	switch {
	case errors.As(cause, &name):
		problem = fault.New(fault.Unavailable, "the server's certificate is for another host name").
			WithID("tls.wrongHost")
	case errors.As(cause, &invalid) && invalid.Reason == x509.Expired:
		problem = fault.New(fault.Unavailable, "the server's certificate has expired, or is not valid yet").
			WithID("tls.expired")
	}
	return failed(StepTLS, cause, problem.WithHint("The operator can give the server's CA certificate "+
		"(--tls-ca FILE), check the authority but not the name (--tls verify-ca), "+
		"or encrypt without any check (--tls require).").
		WithID("tls.unverified"))
}

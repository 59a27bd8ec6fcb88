package testdb

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// SecurePostgres is a PostgreSQL server of its own that takes passwords only over TLS, with a certificate for
// localhost alone. Its database is postgres. The account app signs in with Password, certified with CertFile,
// and kerberized with a ticket.
type SecurePostgres struct {
	Port              int
	SocketDir         string
	Password          string
	CAFile            string
	OtherCAFile       string // an authority that signed nothing here
	CertFile, KeyFile string
	// Kerberos is the values of KRB5_CONFIG and KRB5CCNAME for a user who has run kinit at a real KDC.
	Kerberos struct{ Config, Cache string }
}

const realm = "DRAWBRIDGE.TEST"

// StartSecurePostgres starts the server and its KDC, which end with the test.
func StartSecurePostgres(t testing.TB) *SecurePostgres {
	t.Helper()
	bin, err := postgresPrograms()
	check(t, err)
	server := processOfTest(t, "secure")
	s := &SecurePostgres{Port: server.port, SocketDir: server.dir, Password: password}

	authority := server.certify(t, "authority", nil)
	own, client := server.certify(t, "localhost", authority), server.certify(t, "certified", authority)
	s.CAFile = authority.file
	s.OtherCAFile = server.certify(t, "other", nil).file
	s.CertFile = client.file
	s.KeyFile = client.keyFile
	keytab := s.startKDC(t)

	data := filepath.Join(server.dir, "data")
	check(t, server.run(filepath.Join(bin, "initdb"), "-D", data, "-U", "admin", "-E", "UTF8", "--locale=C",
		"--no-sync"))
	access := server.write(t, "hba.conf", `
		local all admin trust
		local all app scram-sha-256
		hostssl all app 127.0.0.1/32 scram-sha-256
		hostssl all certified 127.0.0.1/32 cert
		host all kerberized 127.0.0.1/32 gss include_realm=0
	`)
	argv := []string{"env", "KRB5_CONFIG=" + s.Kerberos.Config, "KRB5RCACHEDIR=" + server.dir,
		filepath.Join(bin, "postgres"), "-D", data, "-p", strconv.Itoa(server.port), "-k", server.dir}
	for _, setting := range []string{
		"listen_addresses=127.0.0.1", "fsync=off", "shared_buffers=8MB", "hba_file=" + access, "ssl=on",
		"ssl_cert_file=" + own.file, "ssl_key_file=" + own.keyFile,
		"ssl_ca_file=" + authority.file, "krb_server_keyfile=" + keytab,
	} {
		argv = append(argv, "-c", setting)
	}
	admin := postgresAdmin{server, "postgres"}
	check(t, server.start(func() error { return admin.exec("SELECT 1") }, argv...))
	check(t, admin.exec("CREATE ROLE app LOGIN PASSWORD '"+password+
		"'; CREATE ROLE certified LOGIN; CREATE ROLE kerberized LOGIN"))
	return s
}

func (s *SecurePostgres) startKDC(t testing.TB) (keytab string) {
	t.Helper()
	kdc := processOfTest(t, "kdc")
	config := kdc.write(t, "krb5.conf",
		strings.NewReplacer("REALM", realm, "DIR", kdc.dir, "ADDRESS", fmt.Sprint("127.0.0.1:", kdc.port)).Replace(`
[libdefaults]
 default_realm = REALM
 dns_lookup_kdc = false
 dns_lookup_realm = false
 dns_canonicalize_hostname = false
 udp_preference_limit = 1
[kdcdefaults]
 kdc_listen = ADDRESS
 kdc_tcp_listen = ADDRESS
[realms]
 REALM = {
  kdc = ADDRESS
  database_name = DIR/principals
  key_stash_file = DIR/stash
 }
[logging]
 default = STDERR
`))
	keytab, userKeytab := filepath.Join(kdc.dir, "postgres.keytab"), filepath.Join(kdc.dir, "user.keytab")
	s.Kerberos.Config = config
	s.Kerberos.Cache = "FILE:" + filepath.Join(kdc.dir, "tickets")
	with := func(argv ...string) []string {
		return append([]string{
			"env", "PATH=" + os.Getenv("PATH") + ":/usr/sbin", "KRB5_CONFIG=" + config, "KRB5_KDC_PROFILE=" + config,
		}, argv...)
	}
	check(t, kdc.run(with("kdb5_util", "create", "-s", "-P", "master")...))
	for principal, file := range map[string]string{"postgres/localhost": keytab, "kerberized": userKeytab} {
		check(t, kdc.run(with("kadmin.local", "addprinc", "-randkey", principal)...))
		check(t, kdc.run(with("kadmin.local", "ktadd", "-k", file, principal)...))
	}
	check(t, kdc.start(kdc.accepts, with("krb5kdc", "-n")...))
	check(t, kdc.run(with("kinit", "-k", "-t", userKeytab, "-c", s.Kerberos.Cache, "kerberized")...))
	return keytab
}

type certificate struct {
	template      *x509.Certificate
	key           *ecdsa.PrivateKey
	file, keyFile string
}

// certify makes an authority when there is no signer.
func (p *process) certify(t testing.TB, name string, signer *certificate) *certificate {
	t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	c := &certificate{key: key, template: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IsCA: signer == nil,
		BasicConstraintsValid: true,
		NotBefore:             time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}}
	if signer == nil {
		signer = c
	}
	signed, err := x509.CreateCertificate(rand.Reader, c.template, signer.template, key.Public(), signer.key)
	check(t, err)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	c.file = p.write(t, name+".crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})))
	c.keyFile = p.write(t, name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return c
}

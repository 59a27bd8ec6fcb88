package testdb

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSHServer is a real OpenSSH server with one account, which exists for that server alone.
type SSHServer struct {
	Target   string // user@host:port
	Password string
	// KeyFile and LockedKeyFile hold the account's key. Password is the latter's passphrase.
	KeyFile, LockedKeyFile string
	// KnownHost is a line for known_hosts. It has one of the server's two keys, and not the one that clients prefer.
	KnownHost string
	// KnownAuthority is a line for known_hosts that trusts the signer of the server's certificate.
	KnownAuthority string
}

// passwordHash is password as crypt(3) keeps it.
const passwordHash = "$6$drawbridge$" +
	"3oGc59K482EKCsiC/sRbhKKsMyJlAmCOOE8Y12kf7eHCeAtkSrwoixAv3zzLClC./8P50UYaosxkovRwqiZPM1"

// StartSSH starts a server that ends with the test. Its account has the key of sameKeyAs, or else a new one.
// The settings are lines for sshd_config.
func StartSSH(t testing.TB, sameKeyAs *SSHServer, settings string) *SSHServer {
	t.Helper()
	server := processOfTest(t, "sshd")
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(server.port))
	s := &SSHServer{Target: "tunnel@" + address, Password: password}

	if sameKeyAs != nil {
		s.KeyFile = sameKeyAs.KeyFile
		s.LockedKeyFile = sameKeyAs.LockedKeyFile
	} else {
		_, key, _ := ed25519.GenerateKey(rand.Reader)
		locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(password))
		check(t, err)
		s.KeyFile = server.writeKey(t, "key", key)
		s.LockedKeyFile = server.write(t, "locked-key", string(pem.EncodeToMemory(locked)))
	}
	_, edKey, _ := ed25519.GenerateKey(rand.Reader)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	edFile, ecFile := server.writeKey(t, "host-ed25519", edKey), server.writeKey(t, "host-ecdsa", ecKey)
	s.KnownHost = knownhosts.Line([]string{address}, publicKeyIn(t, edFile)) + "\n"

	_, authorityKey, _ := ed25519.GenerateKey(rand.Reader)
	authority, _ := ssh.NewSignerFromKey(authorityKey)
	certificate := &ssh.Certificate{
		Key: publicKeyIn(t, ecFile), CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"},
		ValidBefore: ssh.CertTimeInfinity,
	}
	check(t, certificate.SignCert(rand.Reader, authority))
	settings += "\nHostCertificate " + server.write(t, "host-certificate",
		string(ssh.MarshalAuthorizedKey(certificate)))
	s.KnownAuthority = "@cert-authority " + knownhosts.Line([]string{address}, authority.PublicKey()) + "\n"

	uid, gid := server.owner(t)
	accounts := server.write(t, "passwd",
		fmt.Sprintf("tunnel:%s:%s:%s::%s:/bin/sh\n", passwordHash, uid, gid, server.dir))
	groups := server.write(t, "group", "tunnel:x:"+gid+":\n")
	authorized := server.write(t, "authorized", string(ssh.MarshalAuthorizedKey(publicKeyIn(t, s.KeyFile))))
	config := server.write(t, "sshd_config",
		fmt.Sprintf("%s\nListenAddress %s\nHostKey %s\nHostKey %s\nAuthorizedKeysFile %s\n"+
			"StrictModes no\nUsePAM no\nPidFile none\nMaxSessions 0\n", settings, address, ecFile, edFile, authorized))
	check(t, server.start(server.accepts, "env", "LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_PASSWD="+accounts,
		"NSS_WRAPPER_GROUP="+groups,
		"/usr/sbin/sshd", "-D", "-e", "-f", config))
	return s
}

// processOfTest is a process that ends with one test.
func processOfTest(t testing.TB, name string) *process {
	t.Helper()
	server, err := newProcess(name)
	check(t, err)
	t.Cleanup(func() {
		server.stop(os.Interrupt)
		_ = os.RemoveAll(server.dir)
	})
	return server
}

func publicKeyIn(t testing.TB, file string) ssh.PublicKey {
	t.Helper()
	content, err := os.ReadFile(file)
	check(t, err)
	signer, err := ssh.ParsePrivateKey(content)
	check(t, err)
	return signer.PublicKey()
}

func (p *process) writeKey(t testing.TB, name string, key any) string {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(key, "")
	check(t, err)
	return p.write(t, name, string(pem.EncodeToMemory(block)))
}

// write makes a private file in the server's folder, and returns its path.
func (p *process) write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(p.dir, name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	check(t, handOver(path))
	return path
}

// owner is the user and group that the server runs as.
func (p *process) owner(t testing.TB) (uid, gid string) {
	t.Helper()
	output, err := p.command([]string{"sh", "-c", "echo $(id -u) $(id -g)"}).Output()
	check(t, err)
	_, err = fmt.Sscan(string(output), &uid, &gid)
	check(t, err)
	return uid, gid
}

func (p *process) accepts() error {
	conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(p.port)))
	if err != nil {
		return err
	}
	return conn.Close()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

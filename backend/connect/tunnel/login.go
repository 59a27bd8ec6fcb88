package tunnel

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"drawbridge/backend/connect/tlsbase"
	"drawbridge/backend/fault"
)

// inSSHFolder returns the path of a file in ~/.ssh, or "" when there is no home folder.
func inSSHFolder(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".ssh", name)
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

// sshLogin is what one attempt at a tunnel offers and checks.
type sshLogin struct {
	knownHosts ssh.HostKeyCallback
	signers    []ssh.Signer
	password   string
	agent      io.Closer
}

func newLogin(ctx context.Context, settings Config) (*sshLogin, error) {
	files := []string{settings.KnownHosts}
	if settings.KnownHosts == "" {
		files = slices.DeleteFunc([]string{inSSHFolder("known_hosts"), "/etc/ssh/ssh_known_hosts"}, isMissing)
	}
	knownHosts, err := knownhosts.New(files...)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "the known_hosts file cannot be read").
			WithHint("Check its path and the line that `drawbridge connection test` names.").WithCause(err).
			WithID("ssh.knownHostsUnreadable")
	}
	secret, err := settings.Secret(ctx)
	if err != nil {
		return nil, err
	}
	login := &sshLogin{knownHosts: knownHosts}
	if settings.KeyFile != "" {
		return login, login.useKeyFile(ctx, settings.KeyFile, secret)
	}
	login.password = secret
	login.useAgent(ctx)
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if signer, err := readKey(inSSHFolder(name), ""); err == nil {
			login.signers = append(login.signers, signer)
		}
	}
	return login, nil
}

func (l *sshLogin) useKeyFile(ctx context.Context, path, passphrase string) error {
	signer, err := readKey(path, passphrase)
	if err == nil {
		l.signers = []ssh.Signer{signer}
		return nil
	}
	var locked *ssh.PassphraseMissingError
	if errors.As(err, &locked) && locked.PublicKey != nil {
		l.useAgent(ctx)
		l.signers = slices.DeleteFunc(l.signers, func(loaded ssh.Signer) bool {
			return !slices.Equal(loaded.PublicKey().Marshal(), locked.PublicKey.Marshal())
		})
		if len(l.signers) > 0 {
			return nil
		}
		l.close()
	}
	return fault.New(fault.Unavailable, "the SSH key cannot be read or unlocked").
		WithHint("Check the key's path. Add it to the SSH agent, or set its passphrase with " +
			"`drawbridge connection password NAME --ssh`.").WithCause(err).WithID("ssh.keyUnreadable")
}

func readKey(path, passphrase string) (ssh.Signer, error) {
	pem, err := tlsbase.ReadPEM(path)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(pem)
	if locked := new(ssh.PassphraseMissingError); errors.As(err, &locked) && passphrase != "" {
		return ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
	}
	return signer, err
}

func (l *sshLogin) useAgent(ctx context.Context) {
	conn, err := dialAgent(ctx)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	l.agent = conn
	l.signers, _ = agent.NewClient(conn).Signers()
}

func (l *sshLogin) close() {
	if l.agent != nil {
		_ = l.agent.Close()
	}
}

// config offers the password to the target alone: a jump host has no business seeing it.
func (l *sshLogin) config(to Hop, isTarget bool) *ssh.ClientConfig {
	config := &ssh.ClientConfig{User: to.User, HostKeyCallback: l.knownHosts, HostKeyAlgorithms: l.knownAlgorithms(to)}
	if isTarget && l.password != "" {
		config.Auth = []ssh.AuthMethod{ssh.Password(l.password), ssh.KeyboardInteractive(l.answer)}
	}
	config.Auth = append(config.Auth, ssh.PublicKeys(l.signers...))
	return config
}

func (l *sshLogin) answer(_, _ string, questions []string, _ []bool) ([]string, error) {
	return slices.Repeat([]string{l.password}, len(questions)), nil
}

// knownAlgorithms asks the server for a kind of key that is on file. Any other would look like a changed key.
func (l *sshLogin) knownAlgorithms(to Hop) []string {
	stranger, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var mismatch *knownhosts.KeyError
	if !errors.As(l.knownHosts(to.Address, &net.TCPAddr{}, stranger), &mismatch) {
		return nil
	}
	var algorithms []string
	for _, known := range mismatch.Want {
		if isAuthority(known) {
			return nil // the library's own order, which starts with certificates
		}
		if kind := known.Key.Type(); kind == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			algorithms = append(algorithms, kind)
		}
	}
	return algorithms
}

func isAuthority(known knownhosts.KnownKey) bool {
	content, _ := os.ReadFile(known.Filename)
	lines := strings.Split(string(content), "\n")
	return known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority")
}

func (l *sshLogin) explain(at Hop, cause error) error {
	var (
		mismatch *knownhosts.KeyError
		revoked  *knownhosts.RevokedError
		problem  *fault.Error
	)
	switch isMismatch := errors.As(cause, &mismatch); {
	case errors.Is(cause, context.Canceled):
		return cause
	case isMismatch && len(mismatch.Want) == 0, strings.Contains(cause.Error(), "no authorities for hostname"):
		problem = fault.New(fault.Unavailable, "the SSH server is not in known_hosts").
			WithHint("The operator can connect once with ssh, and accept the key after checking its fingerprint.").
			WithID("ssh.unknownHost")
	case isMismatch, errors.As(cause, &revoked):
		problem = fault.New(fault.Unavailable, "the SSH server's key is revoked, or is not the one in known_hosts").
			WithHint("Someone may be posing as the server. Ask its administrator before changing known_hosts.").
			WithID("ssh.changedHostKey")
	case strings.Contains(cause.Error(), "unable to authenticate"):
		problem = fault.New(fault.Unavailable, "the SSH server did not accept the user with any key or password").
			WithHint("Check the user, and give a key (--ssh-key), load one into the SSH agent, or set a password.").
			WithID("ssh.loginRefused")
	default:
		problem = fault.New(fault.Unavailable, "the SSH server cannot be reached").
			WithHint("Check its host and port. Aliases in ~/.ssh/config are not read.").WithID("ssh.unreachable")
	}
	return problem.WithCause(fmt.Errorf("%s@%s: %w", at.User, at.Address, cause))
}

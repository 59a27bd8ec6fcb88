package connect

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"drawbridge/backend/connect/tlsbase"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

type hop struct{ user, address string }

// hopsOf lists the jump hosts and then the target.
func hopsOf(settings *storage.SSH) ([]hop, error) {
	var hops []hop
	for _, text := range append(slices.Clone(settings.Jumps), settings.Target) {
		var (
			name string
			host Draft
		)
		if text = strings.TrimPrefix(text, "ssh://"); strings.Contains(text, "@") {
			at := strings.LastIndexByte(text, '@')
			name, text = text[:at], text[at+1:]
		} else {
			name = systemUser()
		}
		if host.setHostPort(text) != nil || !isHost(host.Host) || name == "" || strings.Contains(name, ":") {
			return nil, fault.New(fault.Invalid, "an SSH host is written user@host or user@host:port, without a password")
		}
		hops = append(hops, hop{name, net.JoinHostPort(host.Host, strconv.Itoa(cmp.Or(host.Port, 22)))})
	}
	return hops, nil
}

// sshLogin is what one attempt at a tunnel offers and checks.
type sshLogin struct {
	knownHosts ssh.HostKeyCallback
	signers    []ssh.Signer
	password   string
	agent      io.Closer
}

func newSSHLogin(ctx context.Context, settings *storage.SSH, fetch func(context.Context) (string, error)) (*sshLogin, error) {
	files := []string{settings.KnownHosts}
	if settings.KnownHosts == "" {
		files = slices.DeleteFunc([]string{Absolute("", "~/.ssh/known_hosts"), "/etc/ssh/ssh_known_hosts"},
			func(file string) bool { return !exists(file) })
	}
	knownHosts, err := knownhosts.New(files...)
	if err != nil {
		return nil, failed(StepTunnel, err, fault.New(fault.Unavailable, "the known_hosts file cannot be read").
			WithHint("Check its path and the line that `drawbridge connection test` names."))
	}
	secret, err := fetch(ctx)
	if err != nil {
		return nil, failed(StepTunnel, nil, fault.From(err))
	}
	login := &sshLogin{knownHosts: knownHosts}
	if settings.KeyFile != "" {
		return login, login.useKeyFile(ctx, settings.KeyFile, secret)
	}
	login.password = secret
	login.useAgent(ctx)
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if signer, err := readKey(Absolute("", "~/.ssh/"+name), ""); err == nil {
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
		l.signers = slices.DeleteFunc(l.signers, func(held ssh.Signer) bool {
			return !slices.Equal(held.PublicKey().Marshal(), locked.PublicKey.Marshal())
		})
		if len(l.signers) > 0 {
			return nil
		}
		l.close()
	}
	return failed(StepTunnel, err, fault.New(fault.Unavailable, "the SSH key cannot be read or unlocked").
		WithHint("Check the key's path. Add it to the SSH agent, or set its passphrase with `drawbridge connection password NAME --ssh`."))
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
func (l *sshLogin) config(to hop, isTarget bool) *ssh.ClientConfig {
	config := &ssh.ClientConfig{User: to.user, HostKeyCallback: l.knownHosts, HostKeyAlgorithms: l.knownAlgorithms(to)}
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
func (l *sshLogin) knownAlgorithms(to hop) []string {
	stranger, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var mismatch *knownhosts.KeyError
	if !errors.As(l.knownHosts(to.address, &net.TCPAddr{}, stranger), &mismatch) {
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

func (l *sshLogin) explain(at hop, cause error) error {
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
			WithHint("The operator can connect once with ssh, and accept the key after checking its fingerprint.")
	case isMismatch, errors.As(cause, &revoked):
		problem = fault.New(fault.Unavailable, "the SSH server's key is revoked, or is not the one in known_hosts").
			WithHint("Someone may be posing as the server. Ask its administrator before changing known_hosts.")
	case strings.Contains(cause.Error(), "unable to authenticate"):
		problem = fault.New(fault.Unavailable, "the SSH server did not accept the user with any key or password").
			WithHint("Check the user, and give a key (--ssh-key), load one into the SSH agent, or set a password.")
	default:
		problem = fault.New(fault.Unavailable, "the SSH server cannot be reached").
			WithHint("Check its host and port. Aliases in ~/.ssh/config are not read.")
	}
	return failed(StepTunnel, fmt.Errorf("%s@%s: %w", at.user, at.address, cause), problem)
}

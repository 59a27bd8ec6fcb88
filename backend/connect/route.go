package connect

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"drawbridge/backend/connect/secret"
	"drawbridge/backend/connect/tunnel"
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// dialTimeout leaves time to say which step failed before the attempt to connect runs out.
const dialTimeout = 10 * time.Second

// Secrets stand in for a connection's own, to try it before it is saved.
type Secrets struct {
	Password string `json:"password,omitempty"`
	SSH      string `json:"ssh,omitempty"` // the tunnel's password, or its key's passphrase
}

// route is the way to one database: its tunnel, TLS and password.
type route struct {
	connection *storage.Connection
	keeper     *secret.Keeper
	given      Secrets
	log        *testLog
	tunnel     *tunnel.Tunnel
}

// open makes the engine. It reads certificate files, and contacts nothing.
func (r *route) open(paths storage.Paths) (engine.Engine, error) {
	c := r.connection
	descriptor := Describe(c.Engine)
	if descriptor.Name == "" {
		return nil, unknownEngine(c.Engine)
	}
	if err := RefuseOwnFile(paths, c); err != nil {
		return nil, err
	}
	options, foreign, err := descriptor.CheckOptions(c.Options)
	if err != nil {
		return nil, err
	}
	for _, name := range foreign { // an earlier release saved these
		slog.Warn("an option of another program's driver has no effect", "connection", c.Name, "option", name)
	}
	config := engine.Config{
		Host: c.Host, Port: c.Port, Instance: c.Instance, Database: c.Database, User: c.User, Options: options,
		Integrated: c.Auth.Integrated, TLSOptional: TLSMode(c) == Prefer, Dial: r.dial,
		Timeout: time.Duration(c.Limits.OrDefaults().TimeoutSeconds) * time.Second,
	}
	config.ExplainFailure = func(err error) error { return explained(c.Engine, err) }
	if descriptor.IsFile() {
		config.Precheck = ownFileCheck(paths, c)
	}
	if c.User == "" && descriptor.DefaultsToOSUser {
		config.User = systemUser()
	}
	if !c.Auth.Integrated {
		config.Password = r.password
	}
	if config.TLS, err = r.tlsConfig(options[engine.CertificateNameOption]); err != nil {
		return nil, err
	}
	if c.SSH != nil {
		hops, err := hopsOf(c.SSH)
		if err != nil {
			return nil, err
		}
		r.tunnel = tunnel.New(tunnel.Config{
			Hops: hops, KeyFile: c.SSH.KeyFile, KnownHosts: c.SSH.KnownHosts, Secret: r.sshSecret,
		})
	}
	return descriptor.Open(config)
}

// hopsOf lists the jump hosts and then the target.
func hopsOf(settings *storage.SSH) ([]tunnel.Hop, error) {
	var hops []tunnel.Hop
	for _, text := range append(slices.Clone(settings.Jumps), settings.Target) {
		user, address := systemUser(), strings.TrimPrefix(text, "ssh://")
		if at := strings.LastIndexByte(address, '@'); at >= 0 {
			user, address = address[:at], address[at+1:]
		}
		var server Draft
		if server.setHostPort(address) != nil || !isHost(server.Host) || user == "" || strings.Contains(user, ":") {
			return nil, fault.New(fault.Invalid,
				"an SSH host is written user@host or user@host:port, without a password").WithID("ssh.invalidHost")
		}
		port := strconv.Itoa(cmp.Or(server.Port, 22))
		hops = append(hops, tunnel.Hop{User: user, Address: net.JoinHostPort(server.Host, port)})
	}
	return hops, nil
}

// systemUser is this process's user, without a Windows domain.
func systemUser() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username[strings.LastIndexByte(current.Username, '\\')+1:]
}

func (r *route) sshSecret(ctx context.Context) (string, error) {
	return r.secret(ctx, r.given.SSH, r.connection.SSH.Auth, secret.SSHName(r.connection.ID))
}

func (r *route) secret(ctx context.Context, given string, auth storage.Auth, name string) (string, error) {
	if given != "" {
		return given, nil
	}
	password, err := r.keeper.Password(ctx, auth, name)
	r.log.addSecret(password)
	return password, err
}

func (r *route) password(ctx context.Context) (string, error) {
	password, err := r.secret(ctx, r.given.Password, r.connection.Auth, secret.PasswordName(r.connection.ID))
	if err != nil {
		err = failed(StepSignIn, nil, fault.From(err))
		r.log.record(StepSignIn, "", err)
	}
	return password, err
}

func (r *route) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	if r.tunnel != nil {
		r.log.record(StepTunnel, r.connection.SSH.Target, nil)
		conn, err = r.tunnel.Dial(ctx, network, address)
	} else {
		conn, err = (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	}
	if err != nil {
		err = r.dialFault(network, err)
	}
	if network != "udp" { // SQL Server Browser, which gives an instance's port
		r.log.record(StepPort, address, err)
	}
	return conn, err
}

func (r *route) dialFault(network string, cause error) error {
	var (
		lookup *net.DNSError
		slow   net.Error
	)
	switch {
	case errors.Is(cause, context.Canceled):
		return cause
	case errors.Is(cause, tunnel.ErrBeyondTunnel):
		return failed(StepPort, nil, fault.From(cause))
	case r.tunnel != nil:
		return failed(StepTunnel, nil, fault.From(cause))
	case errors.As(cause, &lookup):
		return failed(StepName, cause, fault.New(fault.Unavailable, "the database's host name cannot be resolved").
			WithHint("Check its spelling, and whether it needs a VPN or an SSH tunnel.").WithID("host.unresolved"))
	case network == "unix":
		return failed(StepPort, cause, fault.New(fault.Unavailable, "the database's socket cannot be opened").
			WithHint("Check that the server is running, the socket's path, and that this user may open it.").
			WithID("socket.unreachable"))
	case errors.As(cause, &slow) && slow.Timeout():
		return failed(StepPort, cause, fault.New(fault.Unavailable, "the database's port did not answer in time").
			WithHint("Check the firewall, and whether the host needs a VPN or an SSH tunnel.").WithID("port.timeout"))
	}
	return failed(StepPort, cause, fault.New(fault.Unavailable,
		"nothing accepts connections at the database's host and port").
		WithHint("Check that the server is running, and that it listens on that address and port.").
		WithID("port.closed"))
}

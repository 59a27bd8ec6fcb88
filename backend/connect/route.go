package connect

import (
	"context"
	"errors"
	"net"
	"os/user"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"drawbridge/backend/connect/secret"
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

const dialPatience = 10 * time.Second

// registerGSS guards a variable that pgx keeps for the whole process.
var registerGSS sync.Once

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
	trial      *trial
	tunnel     *tunnel
}

// open makes the engine. It reads certificate files, and contacts nothing.
func (r *route) open(paths storage.Paths) (engine.Engine, error) {
	c := r.connection
	if err := RefuseOwnFile(paths, c); err != nil {
		return nil, err
	}
	open := Describe(c.Engine).Open
	if open == nil {
		return nil, unknownEngine(c.Engine)
	}
	config := engine.Config{
		Host: c.Host, Port: c.Port, Instance: c.Instance, Database: c.Database, User: c.User, Options: c.Options,
		Integrated: c.Auth.Integrated, TLSOptional: TLSMode(c) == Prefer, Dial: r.dial,
		Timeout: time.Duration(c.Limits.OrDefaults().TimeoutSeconds) * time.Second,
	}
	if c.User == "" && (c.Engine == Postgres || c.Engine == MySQL) {
		config.User = systemUser() // as psql and mysql do
	}
	if !c.Auth.Integrated {
		config.Password = r.password
	} else if c.Engine == Postgres {
		registerGSS.Do(func() { pgconn.RegisterGSSProvider(newGSS) })
	}
	var err error
	if config.TLS, err = r.tlsConfig(); err != nil {
		return nil, err
	}
	if c.SSH != nil {
		r.tunnel = newTunnel(c.SSH, func(ctx context.Context) (string, error) {
			return r.secret(ctx, r.given.SSH, c.SSH.Auth, secret.SSHName(c.ID))
		})
	}
	return open(config)
}

// systemUser is this process's user, without a Windows domain.
func systemUser() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username[strings.LastIndexByte(current.Username, '\\')+1:]
}

func (r *route) close() {
	if r.tunnel != nil {
		r.tunnel.close()
	}
}

func (r *route) secret(ctx context.Context, given string, auth storage.Auth, name string) (string, error) {
	if given != "" {
		return given, nil
	}
	password, err := r.keeper.Password(ctx, auth, name)
	r.trial.learn(password)
	return password, err
}

func (r *route) password(ctx context.Context) (string, error) {
	password, err := r.secret(ctx, r.given.Password, r.connection.Auth, secret.PasswordName(r.connection.ID))
	if err != nil {
		err = failed(StepSignIn, nil, fault.From(err))
		r.trial.saw(StepSignIn, "", err)
	}
	return password, err
}

func (r *route) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	if r.tunnel != nil {
		r.trial.saw(StepTunnel, r.connection.SSH.Target, nil)
		conn, err = r.tunnel.dial(ctx, network, address)
	} else if conn, err = (&net.Dialer{Timeout: dialPatience}).DialContext(ctx, network, address); err != nil {
		err = dialFault(network, err)
	}
	if network != "udp" { // SQL Server Browser, which gives an instance's port
		r.trial.saw(StepPort, address, err)
	}
	return conn, err
}

func dialFault(network string, cause error) error {
	var (
		lookup *net.DNSError
		slow   net.Error
	)
	switch {
	case errors.Is(cause, context.Canceled):
		return cause
	case errors.As(cause, &lookup):
		return failed(StepName, cause, fault.New(fault.Unavailable, "the database's host name cannot be resolved").
			WithHint("Check its spelling, and whether it needs a VPN or an SSH tunnel."))
	case network == "unix":
		return failed(StepPort, cause, fault.New(fault.Unavailable, "the database's socket cannot be opened").
			WithHint("Check that the server is running, the socket's path, and that this user may open it."))
	case errors.As(cause, &slow) && slow.Timeout():
		return failed(StepPort, cause, fault.New(fault.Unavailable, "the database's port did not answer in time").
			WithHint("Check the firewall, and whether the host needs a VPN or an SSH tunnel."))
	}
	return failed(StepPort, cause, fault.New(fault.Unavailable, "nothing accepts connections at the database's host and port").
		WithHint("Check that the server is running, and that it listens on that address and port."))
}

package mssql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	driver "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// sessionSettings decide how a text is read, what it means and how it fails. In a deadlock we are the victim.
const sessionSettings = `SET QUOTED_IDENTIFIER ON; SET ANSI_NULLS ON; SET ANSI_PADDING ON; SET ANSI_WARNINGS ON;
SET ARITHABORT ON; SET CONCAT_NULL_YIELDS_NULL ON; SET NUMERIC_ROUNDABORT OFF; SET IMPLICIT_TRANSACTIONS OFF;
SET XACT_ABORT ON; SET NOCOUNT ON; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET DATEFORMAT ymd;
SET DEADLOCK_PRIORITY LOW; SET TEXTSIZE 2147483647;
`

// setLockTimeout limits each wait for a lock, unless the timeout is zero.
func setLockTimeout(timeout time.Duration) string {
	return fmt.Sprintf("SET LOCK_TIMEOUT %d;\n", cmp.Or(timeout.Milliseconds(), -1))
}

func (d *database) connect(ctx context.Context) (*connection, error) {
	settings, err := d.settings(ctx)
	if err != nil {
		return nil, err
	}
	c, err := d.attempt(ctx, settings)
	// The driver has no mode that encrypts everything where it can, and still accepts a server without TLS.
	if err != nil && d.config.TLSOptional && strings.Contains(fmt.Sprint(errors.Unwrap(err)), noEncryption) {
		settings.Encryption = msdsn.EncryptionDisabled
		return d.attempt(ctx, settings)
	}
	return c, err
}

// noEncryption is how the driver says that the server offers no TLS.
const noEncryption = "server does not support encryption"

func (d *database) attempt(parent context.Context, settings msdsn.Config) (*connection, error) {
	ctx, cancel := context.WithTimeout(parent, d.config.ConnectTimeout())
	defer cancel()
	c := &connection{}
	connector := driver.NewConnectorConfig(settings)
	dialer := &dialer{config: &d.config, attempt: ctx, made: c}
	connector.Dialer = dialer
	opened, err := connector.Connect(ctx)
	if !dialer.release() && err == nil {
		err = ctx.Err()
	}
	if err == nil {
		c.driver, _ = opened.(*driver.Conn)
		// The server has no time limit for a statement. It stops one whose client has gone, and this ends a wait
		// for locks.
		err = c.exec(ctx, sessionSettings+setLockTimeout(d.config.Timeout))
	}
	if err == nil {
		return c, nil
	}
	c.close()
	if parent.Err() != nil {
		return nil, parent.Err()
	}
	return nil, d.unreachable(err, dialer.failure)
}

func (d *database) settings(ctx context.Context) (msdsn.Config, error) {
	config := &d.config
	settings := msdsn.Config{
		Host:           config.Host,
		Port:           uint64(max(config.Port, 0)),
		Instance:       config.Instance,
		Database:       config.Database,
		User:           config.User,
		AppName:        cmp.Or(config.Options["application_name"], "Drawbridge"),
		Workstation:    config.Options["workstation_id"],
		ServerSPN:      config.Options["server_spn"],
		ReadOnlyIntent: wantsReplica(*config),
		Encryption:     msdsn.EncryptionDisabled,
		Protocols:      []string{"tcp"},
		Parameters:     map[string]string{},
		PacketSize:     16000,
		DisableRetry:   true,
	}
	if config.TLS != nil {
		settings.TLSConfig = config.TLS.Clone()
		settings.Encryption = msdsn.EncryptionRequired
	}
	var err error
	if config.Integrated {
		settings.ServerSPN = cmp.Or(settings.ServerSPN, servicePrincipal(config))
		integrate(&settings)
	} else if config.Password != nil {
		settings.Password, err = config.Password(ctx)
	}
	if err != nil {
		return settings, fault.From(err)
	}
	return settings, nil
}

func (d *database) unreachable(err, dialErr error) error {
	var known *fault.Error
	var refusal driver.Error
	switch {
	case errors.As(cmp.Or(dialErr, err), &known):
		return known
	case errors.As(err, &refusal):
		return fault.New(fault.Unavailable, "SQL Server refused the connection: %s", firstOf(refusal).Message).
			WithCause(err)
	case strings.Contains(err.Error(), "no instance matching"):
		return fault.New(fault.Unavailable,
			"the SQL Server Browser did not give a port for the instance %s", d.config.Instance).
			WithHint("Start the SQL Server Browser service, or give the instance's port. " +
				"An SSH tunnel needs the port.").WithCause(err)
	case strings.Contains(err.Error(), "TLS Handshake"), strings.Contains(err.Error(), noEncryption):
		return fault.New(fault.Unavailable, "a TLS connection to SQL Server could not be made").
			WithHint("The operator can run connection test to see why.").WithCause(err)
	case d.config.Integrated && dialErr == nil && !errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Unavailable, "the integrated sign-in to SQL Server failed").
			WithHint("Give the host's full name. Outside Windows, run kinit first, with KRB5CCNAME naming a file.").
			WithCause(err)
	}
	return fault.New(fault.Unavailable, "SQL Server cannot be reached").
		WithHint("The operator can run connection test to see why.").WithCause(err)
}

// dialer serves one attempt to connect. The driver's handshake heeds no context, so its end closes the sockets.
type dialer struct {
	config  *engine.Config
	attempt context.Context //nolint:containedctx // the driver passes on a shorter one
	made    *connection
	stops   []func() bool
	failure error
}

// HostName makes the driver leave the host unresolved.
func (d *dialer) HostName() string { return d.config.Host }

func (d *dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := d.config.Dial(ctx, network, address)
	if network == "tcp" {
		d.made.socket, d.failure = socket, err
	}
	if err != nil {
		return nil, err
	}
	d.stops = append(d.stops, context.AfterFunc(d.attempt, func() { _ = socket.Close() }))
	return socket, nil
}

// release lets the sockets outlive the attempt, and reports whether that was in time.
func (d *dialer) release() bool {
	open := true
	for _, stop := range d.stops {
		open = stop() && open
	}
	return open
}

// servicePrincipal is the name under which SQL Server registers itself. The driver works it out only for a host
// that it resolves.
func servicePrincipal(config *engine.Config) string {
	if config.Instance != "" && config.Port == 0 {
		return "MSSQLSvc/" + config.Host + ":" + config.Instance
	}
	return fmt.Sprintf("MSSQLSvc/%s:%d", config.Host, cmp.Or(config.Port, 1433))
}

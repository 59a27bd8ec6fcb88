package postgres

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"drawbridge/backend/engine/postgres/gss"
	"drawbridge/backend/fault"
)

const (
	oldestVersion = 12
	readBuffer    = 64 << 10
	// neutralSettings outweigh each PG* variable that the driver would act on while it reads its settings.
	neutralSettings = "host=localhost port=5432 user=x password=x sslmode=disable sslcertmode=allow sslrootcert='' " +
		"sslnegotiation=postgres connect_timeout=0 target_session_attrs=any min_protocol_version=3.0 " +
		"max_protocol_version=3.0 channel_binding=prefer require_auth=''"
)

// sessionChecks has the values of target_session_attrs that one host can fail.
var sessionChecks = map[string]pgconn.ValidateConnectFunc{
	"read-write": pgconn.ValidateConnectTargetSessionAttrsReadWrite,
	"read-only":  pgconn.ValidateConnectTargetSessionAttrsReadOnly,
	"primary":    pgconn.ValidateConnectTargetSessionAttrsPrimary,
	"standby":    pgconn.ValidateConnectTargetSessionAttrsStandby,
}

func (d *database) driverConfig(ctx context.Context) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(neutralSettings)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "PGSERVICE names a service that cannot be read").
			WithHint("Unset it: a connection takes nothing from PG* variables.").WithCause(err)
	}
	given := d.config
	config.Host = given.Host
	config.Port = uint16(cmp.Or(given.Port, defaultPort)) //nolint:gosec // Open checked the range
	config.Database = given.Database
	config.User = given.User
	config.Password = ""
	config.TLSConfig = given.TLS
	config.Fallbacks = nil
	config.ConnectTimeout = given.ConnectTimeout()
	config.KerberosSrvName = given.Options["krbsrvname"]
	config.KerberosSpn = given.Options["krbspn"]
	config.RequireAuth = given.Options["require_auth"]
	config.ChannelBinding = cmp.Or(given.Options["channel_binding"], config.ChannelBinding)
	config.ValidateConnect = sessionChecks[given.Options["target_session_attrs"]]
	config.RuntimeParams = d.settings()
	config.BuildFrontend = gss.Frontend

	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	switch {
	case network == "unix":
		config.TLSConfig = nil
	case given.TLS != nil && given.TLSOptional:
		config.Fallbacks = []*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}
	}
	if given.Dial != nil {
		config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
		// A cancel request would dial the socket's remote address, which means nothing in a tunnel.
		config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return given.Dial(ctx, network, address)
		}
	}
	if given.Password != nil {
		config.Password, err = given.Password(ctx)
	}
	return config, err
}

func (d *database) signIn(ctx context.Context) (*pgconn.PgConn, error) {
	config, err := d.driverConfig(ctx)
	if err != nil {
		return nil, err
	}
	driver, err := pgconn.ConnectConfig(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == codeProtocolViolation {
		maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool {
			return !slices.Contains(poolerStartupSettings, name)
		})
		return pgconn.ConnectConfig(ctx, config)
	}
	return driver, err
}

// connect lets the driver do the handshake, and then takes over the socket.
func (d *database) connect(ctx context.Context) (*conn, error) {
	driver, err := d.signIn(ctx)
	if err != nil {
		return nil, connectError(ctx, err)
	}
	c := &conn{
		driver: driver, socket: driver.Conn(), in: bufio.NewReaderSize(driver.Conn(), readBuffer),
		cancels: &d.cancels, prepared: map[string]bool{}, status: idle,
	}
	err = driver.SyncConn(ctx)
	if major := c.major(); major != 0 && major < oldestVersion {
		err = fault.New(fault.Unavailable, "PostgreSQL %s is too old: the oldest supported version is %d",
			c.version(), oldestVersion)
	}
	if err == nil {
		err = c.configure(ctx, d.settings())
	}
	if err != nil {
		c.close()
		return nil, connectError(ctx, err)
	}
	return c, nil
}

// ping sends an empty batch.
func ping(ctx context.Context, c *conn) error {
	_, err := c.exchange(ctx, func(*batch) {})
	return err
}

func (c *conn) version() string {
	version, _, _ := strings.Cut(c.driver.ParameterStatus("server_version"), " ")
	return version
}

// major is zero when the version does not start with a number.
func (c *conn) major() int { return leadingNumber(c.version()) }

func leadingNumber(text string) int {
	rest := strings.TrimLeft(text, "0123456789")
	number, _ := strconv.Atoi(strings.TrimSuffix(text, rest))
	return number
}

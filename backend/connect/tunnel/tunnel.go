// Package tunnel reaches a database through an SSH server.
package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"drawbridge/backend/fault"
)

const (
	dialTimeout = 10 * time.Second
	// Every checkInterval, an SSH connection that carries nothing is closed, and any other is pinged.
	checkInterval = 10 * time.Second
	// Giving up on a ping ends every connection in the tunnel, so it waits longer when there are any.
	busyPingTimeout = 5 * time.Second
	idlePingTimeout = time.Second
)

// ErrBeyondTunnel is in the error of a Dial that reached the SSH server, and not the database.
var ErrBeyondTunnel = errors.New("from the SSH server")

// Config says how to reach the SSH server.
type Config struct {
	Hops       []Hop // the jump hosts, and then the target
	KeyFile    string
	KnownHosts string
	// Secret returns the password, or the key's passphrase.
	Secret func(context.Context) (string, error)
}

// Hop is one SSH server.
type Hop struct{ User, Address string }

// Tunnel is one SSH connection that carries all of a database's connections. It connects when first needed and
// whenever it finds itself broken, and closes by itself once it carries none.
type Tunnel struct {
	config  Config
	carried atomic.Int64 // the connections that are open, or being made

	lock   chan struct{} // guards client. Unlike with a mutex, the wait can be cancelled
	client *ssh.Client
}

// New does no I/O.
func New(config Config) *Tunnel { return &Tunnel{config: config, lock: make(chan struct{}, 1)} }

// Dial connects to an address as the SSH server sees it.
func (t *Tunnel) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	t.carried.Add(1)
	closed := sync.OnceFunc(func() { t.carried.Add(-1) })
	defer func() {
		if err != nil {
			closed()
		}
	}()
	client, err := t.liveClient(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	channel, err := client.DialContext(ctx, network, address)
	if err != nil {
		return nil, forwardFault(err)
	}
	return tunnelled{withDeadlines(channel), farAddress{network, address}, closed}, nil
}

// liveClient returns a client that has just answered, as one may have died unnoticed while the machine slept.
func (t *Tunnel) liveClient(ctx context.Context) (*ssh.Client, error) {
	select {
	case t.lock <- struct{}{}:
		defer func() { <-t.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	timeout := busyPingTimeout
	if t.carried.Load() == 1 {
		timeout = idlePingTimeout
	}
	if t.client != nil && ping(t.client, timeout) {
		return t.client, nil
	}
	var err error
	if t.client, err = t.connect(ctx); err != nil {
		return nil, err
	}
	go t.watch(t.client)
	return t.client, nil
}

func (t *Tunnel) connect(ctx context.Context) (*ssh.Client, error) {
	login, err := newLogin(ctx, t.config)
	if err != nil {
		return nil, err
	}
	defer login.close()
	var client *ssh.Client
	for i, next := range t.config.Hops {
		isTarget := i == len(t.config.Hops)-1
		if client, err = reachHop(ctx, client, next, login.config(next, isTarget)); err != nil {
			return nil, login.explain(next, err)
		}
	}
	return client, nil
}

// reachHop takes over the previous client: it is closed on failure, or when the new one is.
func reachHop(ctx context.Context, previous *ssh.Client, next Hop, config *ssh.ClientConfig) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	dial, release := new(net.Dialer).DialContext, func() {}
	if previous != nil {
		dial, release = previous.DialContext, func() { _ = previous.Close() }
	}
	conn, err := dial(ctx, "tcp", next.Address)
	if err != nil {
		release()
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() {
		release()
		_ = conn.Close()
	})
	defer stop()
	secured, channels, requests, err := ssh.NewClientConn(conn, next.Address, config)
	if err != nil {
		release()
		return nil, err
	}
	go func() {
		_ = secured.Wait()
		release()
	}()
	return ssh.NewClient(secured, channels, requests), nil
}

// watch keeps a client alive while it is in use.
func (t *Tunnel) watch(client *ssh.Client) {
	for ping(client, busyPingTimeout) {
		time.Sleep(checkInterval)
		t.lock <- struct{}{}
		if t.carried.Load() == 0 {
			_ = client.Close()
		}
		<-t.lock
	}
}

// ping closes a client that stays silent, which ends every connection that it carries.
func ping(client *ssh.Client, timeout time.Duration) bool {
	giveUp := time.AfterFunc(timeout, func() { _ = client.Close() })
	defer giveUp.Stop()
	_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
	return err == nil
}

func forwardFault(cause error) error {
	var refusal *ssh.OpenChannelError
	switch {
	case errors.Is(cause, context.Canceled):
		return cause
	case errors.As(cause, &refusal) && refusal.Reason == ssh.Prohibited:
		return fault.New(fault.Unavailable, "the SSH server does not allow forwarding to the database").
			WithHint("Its administrator can check AllowTcpForwarding and PermitOpen.").WithCause(cause).
			WithID("ssh.noForwarding")
	}
	return fault.New(fault.Unavailable, "the SSH server cannot reach the database's host and port").
		WithHint("Give the host and port as the SSH server sees them, and check that the database is running.").
		WithCause(fmt.Errorf("%w: %w", ErrBeyondTunnel, cause)).WithID("ssh.databaseUnreachable")
}

// withDeadlines adds what an SSH channel lacks, and drivers rely on to stop a statement.
func withDeadlines(channel net.Conn) net.Conn {
	near, inner := net.Pipe()
	end := sync.OnceFunc(func() {
		_ = inner.Close()
		_ = channel.Close()
	})
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		end()
	}
	go relay(inner, channel)
	go relay(channel, inner)
	return near
}

type tunnelled struct {
	net.Conn
	far    net.Addr // where a driver sends a cancel request
	closed func()
}

func (t tunnelled) Close() error {
	t.closed()
	return t.Conn.Close()
}

func (t tunnelled) RemoteAddr() net.Addr { return t.far }

type farAddress struct{ network, address string }

func (a farAddress) Network() string { return a.network }
func (a farAddress) String() string  { return a.address }

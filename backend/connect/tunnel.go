package connect

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

const (
	keepAliveEvery = 15 * time.Second
	pingPatience   = 5 * time.Second
)

// tunnel is one SSH connection that carries all of a database's connections. It connects when first needed, and
// again whenever it finds itself broken.
type tunnel struct {
	settings *storage.SSH
	secret   func(context.Context) (string, error)
	life     context.Context
	close    context.CancelFunc

	turn   chan struct{} // guards client, and can be given up on
	client *ssh.Client
}

func newTunnel(settings *storage.SSH, secret func(context.Context) (string, error)) *tunnel {
	life, end := context.WithCancel(context.Background())
	return &tunnel{settings: settings, secret: secret, life: life, close: end, turn: make(chan struct{}, 1)}
}

func (t *tunnel) dial(ctx context.Context, network, address string) (net.Conn, error) {
	client, err := t.connected(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	channel, err := client.DialContext(ctx, network, address)
	if err != nil {
		return nil, forwardFault(err)
	}
	return withDeadlines(channel, farAddress{network, address}), nil
}

// connected returns a client that has just answered, as one may have died unnoticed while the machine slept.
func (t *tunnel) connected(ctx context.Context) (*ssh.Client, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if t.client != nil && answers(t.client) {
		return t.client, nil
	}
	client, err := t.connect(ctx)
	if t.client = client; err != nil {
		return nil, err
	}
	go t.keepAlive(client)
	return client, nil
}

func (t *tunnel) connect(ctx context.Context) (*ssh.Client, error) {
	hops, err := hopsOf(t.settings)
	if err != nil {
		return nil, err
	}
	login, err := newSSHLogin(ctx, t.settings, t.secret)
	if err != nil {
		return nil, err
	}
	defer login.close()
	var client *ssh.Client
	for i, next := range hops {
		if client, err = reachHop(ctx, client, next, login.config(next, i == len(hops)-1)); err != nil {
			return nil, login.explain(next, err)
		}
	}
	return client, nil
}

// reachHop takes over the previous client: it is closed on failure, or when the new one is.
func reachHop(ctx context.Context, previous *ssh.Client, next hop, config *ssh.ClientConfig) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	dial, release := new(net.Dialer).DialContext, func() {}
	if previous != nil {
		dial, release = previous.DialContext, func() { _ = previous.Close() }
	}
	conn, err := dial(ctx, "tcp", next.address)
	if err != nil {
		release()
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() {
		release()
		_ = conn.Close()
	})
	defer stop()
	secured, channels, requests, err := ssh.NewClientConn(conn, next.address, config)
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

func (t *tunnel) keepAlive(client *ssh.Client) {
	defer func() { _ = client.Close() }()
	for {
		select {
		case <-t.life.Done():
			return
		case <-time.After(keepAliveEvery):
			if !answers(client) {
				return
			}
		}
	}
}

// answers closes a client that stays silent, which ends every connection that it carries.
func answers(client *ssh.Client) bool {
	giveUp := time.AfterFunc(pingPatience, func() { _ = client.Close() })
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
		return failed(StepTunnel, cause, fault.New(fault.Unavailable, "the SSH server does not allow forwarding to the database").
			WithHint("Its administrator can check AllowTcpForwarding and PermitOpen."))
	}
	return failed(StepPort, cause, fault.New(fault.Unavailable, "the SSH server cannot reach the database's host and port").
		WithHint("Give the host and port as the SSH server sees them, and check that the database is running."))
}

// withDeadlines adds what an SSH channel lacks and drivers rely on: deadlines, to stop a statement, and the far
// address, to send a cancel request to.
func withDeadlines(channel net.Conn, far net.Addr) net.Conn {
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
	return tunnelled{near, far}
}

type tunnelled struct {
	net.Conn
	far net.Addr
}

func (t tunnelled) RemoteAddr() net.Addr { return t.far }

type farAddress struct{ network, address string }

func (a farAddress) Network() string { return a.network }
func (a farAddress) String() string  { return a.address }

package approval

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"drawbridge/backend/storage"
)

// Servers can be many and mostly idle, so they beat less often than approvers. Only a list depends on it.
const (
	clientsPoll    = 500 * time.Millisecond
	serverInterval = 3 * time.Second
	serverLifetime = 8 * time.Second
)

// Announce lets Clients, in any process, see a server's clients until the result is closed. It first touches the
// store after clientsPoll, so that a server's start does not pay for it.
func (b *Broker) Announce(clients func() []storage.Client) io.Closer {
	h := b.newHeartbeat(serverKind, serverInterval, serverLifetime)
	h.start(clientsPoll, func(ctx context.Context) error {
		detail, err := json.Marshal(clients())
		if err != nil {
			return err
		}
		return h.beat(ctx, detail)
	})
	return h
}

// Clients lists the clients of every live server, oldest first.
func (b *Broker) Clients(ctx context.Context) ([]storage.Client, error) {
	servers, err := b.store.Heartbeats(ctx, serverKind)
	if err != nil {
		return nil, err
	}
	all := []storage.Client{}
	for _, detail := range servers {
		var clients []storage.Client
		if err := json.Unmarshal(detail, &clients); err != nil {
			return nil, err
		}
		all = append(all, clients...)
	}
	slices.SortFunc(all, func(a, b storage.Client) int { return a.Since.Compare(b.Since) })
	return all, nil
}

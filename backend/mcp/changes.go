package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/storage"
)

// heardTools is the list that a client last got, or was told to ask for.
type heardTools = atomic.Pointer[json.RawMessage]

// watchTools announces each change to the stores, by any process, that changes this caller's tools. An announcement
// that fails is made again.
func (s *session) watchTools(ctx context.Context, last *storage.Snapshot, heard *heardTools, announce func() error) {
	owed := false
	poll(ctx, func() {
		if snapshot, err := s.server.Gate.Snapshot(ctx); err == nil && snapshot != last {
			last = snapshot
			if listed, err := s.tools(ctx); err == nil {
				before := heard.Swap(&listed)
				owed = owed || before == nil || !bytes.Equal(*before, listed)
			}
		}
		owed = owed && announce() != nil
	})
}

// subscription is what a client of the stateless revision asks to hear of, as far as this server has it.
type subscription struct {
	Tools bool `json:"toolsListChanged,omitempty"`
}

// subscribe lasts until the client or the server ends it. The response tells the client that it ended in good order.
func (r *request) subscribe(ctx context.Context) {
	s, wanted := r.session, r.Params.Notifications
	if wanted == nil {
		fail(r, r.ID, problemf(jsonrpc.CodeInvalidParams, "a subscription needs notifications"))
		return
	}
	var heard heardTools
	before, _ := s.server.Gate.Snapshot(ctx)
	if listed, err := s.tools(ctx); err == nil {
		heard.Store(&listed)
	}
	tag := object{sdk.MetaKeySubscriptionID: r.ID}
	err := r.send(outgoing{Method: "notifications/subscriptions/acknowledged", Params: object{"_meta": tag, "notifications": wanted}}.line())
	if err == nil && wanted.Tools {
		go func() {
			select {
			case <-s.leaving: // it never ends by itself, so it is not worth lingering for
				r.stop(nil)
			case <-r.ctx.Done():
			}
		}()
		s.watchTools(r.ctx, before, &heard, func() error {
			return r.send(outgoing{Method: methodToolsChanged, Params: object{"_meta": tag}}.line())
		})
	}
	meta := s.server.resultMeta()
	meta[sdk.MetaKeySubscriptionID] = r.ID
	succeed(r, r.ID, object{"resultType": "complete", "_meta": meta})
}

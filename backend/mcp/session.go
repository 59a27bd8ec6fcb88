package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
)

var errCancelled = errors.New("the client cancelled the request")

// A session is one client's conversation. A stateless HTTP request is a session of its own.
type session struct {
	server *Service
	caller gate.Caller // without the client's name
	owner  string      // what tells this caller from every other
	seen   *sighting
	ctx    context.Context
	end    context.CancelFunc
	// leaving is closed when a client has gone but the session lingers to answer its last calls. It may be nil.
	leaving <-chan struct{}
	// questions maps the id of each request of ours to the channel for the client's answer.
	questions sync.Map
	listed    heardTools

	mu       sync.Mutex
	greeted  bool // initialize has succeeded
	client   peer
	standing outlet // for notifications that belong to no request; may be nil
	running  map[string]context.CancelCauseFunc
	sdk      *sdkLink
}

// peer is what a client says of itself.
type peer struct {
	clientInfo
	showsForms bool
}

// maxNameBytes keeps a client from filling the audit or a prompt with its name.
const maxNameBytes = 120

func newPeer(info clientInfo, can capabilities) peer {
	clip := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxNameBytes)], "") }
	return peer{clientInfo{clip(info.Name), clip(info.Version)}, can.showsForms()}
}

func (s *Service) newSession(ctx context.Context, caller gate.Caller, owner string, seen *sighting) *session {
	ctx, end := context.WithCancel(ctx)
	return &session{
		server: s, caller: caller, owner: owner, seen: seen, ctx: ctx, end: end,
		running: map[string]context.CancelCauseFunc{},
	}
}

// receive takes one message. What may take time is returned, to be run once the transport is free to read on;
// by then a cancellation that follows will find it. The work also stops when ctx ends, which must be no later
// than the session does.
func (s *session) receive(ctx context.Context, m *message, out outlet) (work func()) {
	switch {
	case m.problem != nil:
		fail(out, m.ID, m.problem)
	case m.batch != nil:
		return s.receiveBatch(ctx, m.batch, out)
	case m.Method == "":
		s.deliverAnswer(m)
	case m.ID == nil && m.Method == methodCancelled:
		s.cancel(m.Params.RequestID)
	case m.ID == nil: // no other notification concerns this server
	case m.Method == methodInitialize:
		s.initialize(ctx, m, out)
	default:
		return s.begin(ctx, m, out)
	}
	return nil
}

func (s *session) receiveBatch(ctx context.Context, batch []*message, out outlet) func() {
	gathered := &batchOutlet{outlet: out}
	var works []func()
	for _, m := range batch {
		if work := s.receive(ctx, m, gathered); work != nil {
			works = append(works, work)
		}
	}
	return func() {
		for _, work := range works {
			work()
		}
		gathered.flush()
	}
}

func (s *session) initialize(ctx context.Context, m *message, out outlet) {
	before, _ := s.server.Gate.Snapshot(ctx) // if the stores are broken, the first call will say so
	result, problem := s.askSDK(ctx, m)
	if problem != nil {
		fail(out, m.ID, problem)
		return
	}
	client := newPeer(m.Params.ClientInfo, m.Params.Capabilities)
	s.mu.Lock()
	if !s.greeted {
		go s.watchTools(s.ctx, before, &s.listed, func() error { return s.notify(outgoing{Method: methodToolsChanged}.line()) })
	}
	s.greeted, s.client = true, client
	s.mu.Unlock()
	s.seen.note(client, false)
	succeed(out, m.ID, result)
}

func (s *session) begin(ctx context.Context, m *message, out outlet) func() {
	ctx, stop := context.WithCancelCause(ctx)
	if problem := s.register(m.ID, stop); problem != nil {
		stop(nil)
		fail(out, m.ID, problem)
		return nil
	}
	r := &request{session: s, message: m, out: out, ctx: ctx, stop: stop}
	return func() {
		defer stop(nil)
		defer func() {
			if cause := recover(); cause != nil {
				log.Printf("%s failed: %v", m.Method, cause)
				fail(r, m.ID, problemf(jsonrpc.CodeInternalError, "an internal error stopped this request"))
			}
		}()
		r.serve(ctx)
	}
}

func (s *session) register(id json.RawMessage, stop context.CancelCauseFunc) *jsonrpc.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running[string(id)] != nil {
		return problemf(jsonrpc.CodeInvalidRequest, "a request with this id is still running")
	}
	if len(s.running) >= MaxInFlight {
		return problemf(jsonrpc.CodeInvalidRequest, "%d requests are still running: wait for some of them", MaxInFlight)
	}
	s.running[string(id)] = stop
	return nil
}

func (s *session) cancel(id json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stop := s.running[string(id)]; stop != nil {
		stop(errCancelled)
	}
}

// notify sends what belongs to no request. It fails while the client keeps no stream open.
func (s *session) notify(line []byte) error {
	s.mu.Lock()
	out := s.standing
	s.mu.Unlock()
	if out == nil {
		return net.ErrClosed
	}
	return out.send(line)
}

// A request is one message that is being answered, and the outlet for all that belongs to it.
type request struct {
	*message
	session *session
	out     outlet
	ctx     context.Context
	stop    context.CancelCauseFunc
}

func (r *request) send(line []byte) error { return r.out.send(line) }

// answer frees the id first, since a client may use it again as soon as it has the response.
func (r *request) answer(line []byte, code int64) {
	r.session.mu.Lock()
	delete(r.session.running, string(r.ID))
	r.session.mu.Unlock()
	if !errors.Is(context.Cause(r.ctx), errCancelled) {
		r.out.answer(line, code)
	}
}

func (r *request) serve(ctx context.Context) {
	client, known := r.client()
	r.session.seen.note(client, r.Method == methodCall)
	switch {
	case known && r.Method == methodCall:
		r.callTool(client)
	case known && r.Method == methodList:
		r.listTools(ctx)
	case known && r.Method == methodListen && r.stateless():
		r.subscribe(ctx)
	case !known && !speaks(r.Params.Meta.Revision):
		fail(r, r.ID, unsupported(r.Params.Meta.Revision))
	default: // the SDK also words the refusal of a client that has not said who it is
		if result, problem := r.session.askSDK(r.ctx, r.message); problem != nil {
			fail(r, r.ID, problem)
		} else {
			succeed(r, r.ID, result)
		}
	}
}

// client is who sent the request, if it has introduced itself in a revision that this package speaks.
func (r *request) client() (client peer, known bool) {
	if meta := r.Params.Meta; r.stateless() {
		if meta.Revision != statelessRevision || meta.Capabilities == nil {
			return peer{}, false
		}
		return newPeer(meta.ClientInfo, *meta.Capabilities), true
	}
	r.session.mu.Lock()
	defer r.session.mu.Unlock()
	return r.session.client, r.session.greeted
}

// sighting is what the window shows of a client.
type sighting struct {
	mu     sync.Mutex
	client approval.Client
}

func newSighting(caller gate.Caller, transport string) *sighting {
	return &sighting{client: approval.Client{Identity: caller.Identity, Role: caller.Roles.String(), Transport: transport}}
}

func (s *sighting) note(client peer, call bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client.LastSeen = time.Now(); s.client.Since.IsZero() {
		s.client.Since = s.client.LastSeen
	}
	if client.Name != "" {
		s.client.Name, s.client.Version = client.Name, client.Version
	}
	if call {
		s.client.Calls++
	}
}

// appendTo adds the client, once it has been seen.
func (s *sighting) appendTo(clients []approval.Client) []approval.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client.Since.IsZero() {
		return clients
	}
	return append(clients, s.client)
}

package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/mcp"
	"drawbridge/backend/storage"
)

// token is all that one token has open. Each has SDK handlers of its own, so it cannot find another's sessions.
type token struct {
	server   *mcp.Server
	ctx      context.Context // ends when the token is revoked or expires
	revoke   context.CancelFunc
	rate     *rate.Limiter
	inFlight atomic.Int64
	sessions sessions

	sse        http.Handler
	streamable map[streamableMode]http.Handler
}

// streamableMode is what the SDK fixes for each of its streamable HTTP handlers.
type streamableMode struct{ stateless, plainJSON bool }

// requireToken lets in only requests with a valid token, and gives each its exchange.
func (s *Server) requireToken(next http.Handler) http.Handler {
	const challenge = "WWW-Authenticate" // the SDK sends one only for OAuth
	require := auth.RequireBearerToken(s.verify, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})
	checked := require(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Del(challenge)
		next.ServeHTTP(w, r)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(challenge, `Bearer realm="drawbridge"`)
		checked.ServeHTTP(w, r)
	})
}

func (s *Server) verify(ctx context.Context, secret string, _ *http.Request) (*auth.TokenInfo, error) {
	snapshot, err := s.service.Gate.Snapshot(ctx)
	if err != nil {
		slog.Error("tokens cannot be checked", "error", err)
		return nil, errors.New("the server cannot read its tokens; the operator will find the cause in its log")
	}
	saved := snapshot.ValidToken(storage.HashToken(secret))
	if saved == nil {
		return nil, fmt.Errorf("%w: it is unknown, revoked or expired", auth.ErrInvalidToken)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.tokens[saved.SHA256] == nil {
		s.tokens[saved.SHA256] = s.newToken(*saved)
	}
	x := &exchange{token: s.tokens[saved.SHA256]}
	return &auth.TokenInfo{UserID: saved.Name, Extra: map[string]any{exchangeKey: x}}, nil
}

func (s *Server) newToken(saved storage.Token) *token {
	caller := gate.Caller{Identity: saved.Name, Roles: saved.Roles, MaxRows: saved.MaxRows}
	caller.Recheck = func(ctx context.Context) error { return s.recheck(ctx, saved.SHA256) }
	limits := s.options.limits
	t := &token{
		server:     s.service.NewServer(caller),
		rate:       rate.NewLimiter(rate.Limit(limits.perSecond), limits.perSecond),
		sessions:   sessions{limits: limits},
		streamable: map[streamableMode]http.Handler{},
	}
	t.ctx, t.revoke = context.WithCancel(s.ctx)
	context.AfterFunc(t.ctx, t.sessions.endAll)
	t.server.AddReceivingMiddleware(s.tieToExchange)

	// The Host check and the limit on a body's size are ours.
	getServer := func(*http.Request) *sdk.Server { return t.server.Server }
	t.sse = sdk.NewSSEHandler(getServer, &sdk.SSEOptions{DisableLocalhostProtection: true, MaxRequestBodyBytes: -1})
	for _, mode := range []streamableMode{{false, false}, {false, true}, {true, false}, {true, true}} {
		t.streamable[mode] = sdk.NewStreamableHTTPHandler(getServer, &sdk.StreamableHTTPOptions{
			Stateless:                  mode.stateless,
			JSONResponse:               mode.plainJSON,
			DisableLocalhostProtection: true,
			MaxRequestBodyBytes:        -1,
		})
	}
	return t
}

// recheck keeps a write from running when its token was revoked while a person decided.
func (s *Server) recheck(ctx context.Context, hash string) error {
	snapshot, err := s.service.Gate.Snapshot(ctx)
	if err == nil && snapshot.ValidToken(hash) == nil {
		return fault.New(fault.Denied,
			"the token was revoked or expired while this waited for approval, so nothing was written")
	}
	return err
}

// sweep ends idle sessions, and whatever a revoked or expired token still has running, a wait for approval included.
func (s *Server) sweep() {
	// The snapshot is read under the lock, so that no token in the map is newer than it.
	s.mutex.Lock()
	defer s.mutex.Unlock()
	snapshot, err := s.service.Gate.Snapshot(s.ctx)
	for hash, t := range s.tokens {
		if err == nil && snapshot.ValidToken(hash) == nil {
			delete(s.tokens, hash)
			t.revoke()
		}
		t.sessions.endIdle()
	}
}

package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"log"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/storage"
)

const tokenPrefix = "dmcp_"

// NewToken makes a bearer token, and the hash that is kept in its place.
func NewToken() (token, hash string) {
	token = tokenPrefix + strings.ToLower(rand.Text()+rand.Text())
	return token, hashToken(token)
}

// LooksLikeToken reports whether text may be a token that was typed in the wrong place.
func LooksLikeToken(text string) bool { return strings.HasPrefix(text, tokenPrefix) && len(text) > 48 }

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// findToken compares hashes, whose timing tells nothing of a token.
func findToken(snapshot *storage.Snapshot, hash string) *storage.Token {
	i := slices.IndexFunc(snapshot.Tokens, func(t storage.Token) bool { return t.SHA256 == hash })
	if i < 0 || snapshot.Tokens[i].Expired(time.Now()) {
		return nil
	}
	return &snapshot.Tokens[i]
}

// A bearer is all that one token has open. A session is found only through its bearer, so no other token can use it.
type bearer struct {
	server    *Service
	hash      string
	caller    gate.Caller
	limits    httpLimits
	rate      *rate.Limiter
	inFlight  atomic.Int64
	stateless *sighting
	ctx       context.Context // ends when the token is revoked or expires
	end       context.CancelFunc

	mu       sync.Mutex
	sessions map[string]*lease
}

// A lease is a session that HTTP requests come back to.
type lease struct {
	*session
	id        string
	path      string
	users     int // open requests and streams
	idleSince time.Time
}

// authenticate answers the request itself when it returns nil.
func (h *HTTP) authenticate(ctx context.Context, w http.ResponseWriter, r *http.Request) *bearer {
	snapshot, err := h.server.Gate.Snapshot(ctx)
	if err != nil {
		log.Printf("tokens cannot be checked: %v", err)
		refuse(w, http.StatusServiceUnavailable, "the server cannot read its tokens; the operator will find the cause in its log")
		return nil
	}
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token := findToken(snapshot, hashToken(strings.TrimSpace(given)))
	if token == nil || !strings.EqualFold(scheme, "Bearer") {
		w.Header().Set("WWW-Authenticate", `Bearer realm="drawbridge"`)
		refuse(w, http.StatusUnauthorized, "send a token as Authorization: Bearer TOKEN; this one is missing, unknown, revoked or expired")
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	b := h.bearers[token.SHA256]
	if b == nil {
		limits := h.options.limits
		b = &bearer{
			server: h.server, hash: token.SHA256, limits: limits, sessions: map[string]*lease{},
			caller: gate.Caller{Identity: token.Name, Roles: token.Roles, MaxRows: token.MaxRows},
			rate:   rate.NewLimiter(rate.Limit(limits.perSecond), limits.perSecond),
		}
		b.caller.Recheck = b.recheck
		b.stateless = newSighting(b.caller, transportName(StreamablePath))
		b.ctx, b.end = context.WithCancel(h.ctx)
		h.bearers[b.hash] = b
	}
	return b
}

// recheck keeps a write from running when its token was revoked while a person decided.
func (b *bearer) recheck(ctx context.Context) error {
	snapshot, err := b.server.Gate.Snapshot(ctx)
	if err == nil && findToken(snapshot, b.hash) == nil {
		return fault.New(fault.Denied, "the token was revoked or expired while this waited for approval, so nothing was written")
	}
	return err
}

// open starts a session, which the caller holds until release. At the limit, the one that has been idle longest
// makes room, since many clients never close theirs. It returns nil when none is idle.
func (b *bearer) open(path string) *lease {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.sessions) >= b.limits.sessions {
		var oldest *lease
		for _, l := range b.sessions {
			if l.users == 0 && (oldest == nil || l.idleSince.Before(oldest.idleSince)) {
				oldest = l
			}
		}
		if oldest == nil {
			return nil
		}
		b.drop(oldest)
	}
	session := b.server.newSession(b.ctx, b.caller, b.hash, newSighting(b.caller, transportName(path)))
	l := &lease{session: session, id: rand.Text(), path: path, users: 1}
	b.sessions[l.id] = l
	return l
}

// hold finds a session, and keeps it from idling out until release.
func (b *bearer) hold(path, id string) *lease {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.sessions[id]
	if l == nil || l.path != path {
		return nil
	}
	l.users++
	return l
}

func (b *bearer) release(l *lease) {
	b.mu.Lock()
	defer b.mu.Unlock()
	l.users--
	l.idleSince = time.Now()
}

func (b *bearer) close(l *lease) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop(l)
}

func (b *bearer) drop(l *lease) {
	delete(b.sessions, l.id)
	l.end()
}

func (b *bearer) dropIdle() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, l := range b.sessions {
		if l.users == 0 && time.Since(l.idleSince) > b.limits.idle {
			b.drop(l)
		}
	}
}

func transportName(path string) string {
	if path == SSEPath {
		return "sse"
	}
	return "streamable-http"
}

// sweep ends idle sessions, and whatever a revoked or expired token still has running, a wait for approval included.
func (h *HTTP) sweep(ctx context.Context) {
	poll(h.ctx, func() {
		// Under the lock, so that a token that is newer than the snapshot has no bearer yet.
		h.mu.Lock()
		defer h.mu.Unlock()
		snapshot, err := h.server.Gate.Snapshot(ctx)
		for hash, b := range h.bearers {
			if err == nil && findToken(snapshot, hash) == nil {
				delete(h.bearers, hash)
				b.end()
			}
			b.dropIdle()
		}
	})
}

// Clients lists the open sessions. A token's stateless requests count as one client until they idle out.
func (h *HTTP) Clients() []approval.Client {
	h.mu.Lock()
	defer h.mu.Unlock()
	clients := []approval.Client{}
	for _, b := range h.bearers {
		if recent := b.stateless.appendTo(nil); recent != nil && time.Since(recent[0].LastSeen) < b.limits.idle {
			clients = append(clients, recent...)
		}
		b.mu.Lock()
		for _, l := range b.sessions {
			clients = l.seen.appendTo(clients)
		}
		b.mu.Unlock()
	}
	return clients
}

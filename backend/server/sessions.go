package server

import (
	"context"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// sessions limits the number of one token's sessions, and how long they may idle. The SDK has no cap, and its own
// timeout would end a session whose client is listening on a stream.
type sessions struct {
	limits limits

	mutex sync.Mutex
	open  []*session
}

// session is what the limits need to know of one of the SDK's sessions. Its fields are guarded by sessions.mutex.
type session struct {
	ctx    context.Context // ends with the session, and stops its calls
	cancel context.CancelFunc
	mode   streamableMode

	sdk       *sdk.ServerSession // nil until it is initialized, and for SSE, whose stream closes it
	requests  int                // open requests and streams
	idleSince time.Time
}

// start reserves a session, which the caller must release. At the limit it ends the one that has been idle longest,
// since many clients never close theirs. It returns nil when none is idle.
func (s *sessions) start(ctx context.Context, mode streamableMode) *session {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.open) >= s.limits.sessions {
		var oldest *session
		for _, other := range s.open {
			if other.requests == 0 && (oldest == nil || other.idleSince.Before(oldest.idleSince)) {
				oldest = other
			}
		}
		if oldest == nil {
			return nil
		}
		s.endWhere(func(other *session) bool { return other == oldest })
	}
	started := &session{mode: mode, requests: 1}
	started.ctx, started.cancel = context.WithCancel(ctx)
	s.open = append(s.open, started)
	return started
}

// bind makes a reserved session findable by the id that the SDK gave it.
func (s *sessions) bind(reserved *session, initialized *sdk.ServerSession) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	reserved.sdk = initialized
	reserved.closeIfEnded() // the client may have hung up already
}

// acquire finds a session, and keeps it from idling until it is released. It returns nil for an unknown id.
func (s *sessions) acquire(id string) *session {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, found := range s.open {
		if found.sdk != nil && found.sdk.ID() == id {
			found.requests++
			return found
		}
	}
	return nil
}

// release ends a request. It also ends a session that no later request could find.
func (s *sessions) release(used *session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	used.requests--
	used.idleSince = time.Now()
	if used.sdk == nil {
		s.endWhere(func(other *session) bool { return other == used })
	}
	used.closeIfEnded()
}

func (s *sessions) end(ended *session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.endWhere(func(other *session) bool { return other == ended })
}

func (s *sessions) endIdle() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.endWhere(func(other *session) bool { return other.requests == 0 && time.Since(other.idleSince) > s.limits.idle })
}

func (s *sessions) endAll() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.endWhere(func(*session) bool { return true })
}

func (s *sessions) endWhere(matches func(*session) bool) {
	s.open = slices.DeleteFunc(s.open, func(candidate *session) bool {
		if !matches(candidate) {
			return false
		}
		candidate.cancel()
		candidate.closeIfEnded()
		return true
	})
}

// closeIfEnded closes the SDK's session only after its last request, so that a stopped call can still say so.
func (s *session) closeIfEnded() {
	if s.ctx.Err() != nil && s.requests == 0 && s.sdk != nil {
		go s.sdk.Close()
	}
}

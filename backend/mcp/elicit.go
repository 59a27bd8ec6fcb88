package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
)

const (
	methodElicit = "elicitation/create"
	formWidth    = 100
)

// elicitation asks the client's own user to approve one call.
type elicitation struct {
	request *request
	// inputRequired is the call's result when Ask has returned gate.ErrAskedClient.
	inputRequired object
}

// Ask implements approval.Asker.
func (e *elicitation) Ask(ctx context.Context, asked *approval.Request) (approval.Verdict, error) {
	if e.request.stateless() {
		return e.askByRetry(asked)
	}
	return e.askDirectly(ctx, asked)
}

// askDirectly sends a request of our own, and the call waits for its response.
func (e *elicitation) askDirectly(ctx context.Context, asked *approval.Request) (approval.Verdict, error) {
	ctx, cancel := context.WithDeadline(ctx, asked.Expires)
	defer cancel()
	id := rand.Text()
	answers, forget := e.request.session.expectAnswer(`"` + id + `"`)
	defer forget()
	if err := e.request.send(outgoing{ID: id, Method: methodElicit, Params: form(asked)}.line()); err != nil {
		return approval.Verdict{}, fault.New(fault.Declined, "the client left before it could be asked").WithCause(err)
	}
	select {
	case answer := <-answers:
		return verdict(answer.Result), nil
	case <-ctx.Done():
		_ = e.request.send(outgoing{Method: methodCancelled, Params: object{"requestId": id}}.line())
		return approval.Verdict{}, fault.New(fault.Declined, "the request lapsed or was withdrawn before the client answered it")
	}
}

// askByRetry serves the stateless revision, in which the call ends with the question and is made again with the
// answer. The state that the client carries is only a random name for a ticket that never leaves this process.
func (e *elicitation) askByRetry(asked *approval.Request) (approval.Verdict, error) {
	session, params := e.request.session, &e.request.Params
	tickets := &session.server.tickets
	if params.RequestState == "" {
		state, err := tickets.issue(ticket{owner: session.owner, fingerprint: asked.Fingerprint, expires: asked.Expires})
		if err != nil {
			return approval.Verdict{}, err
		}
		e.inputRequired = object{
			"resultType":    "input_required",
			"inputRequests": object{"approval": object{"method": methodElicit, "params": form(asked)}},
			"requestState":  state,
			"_meta":         session.server.resultMeta(),
		}
		return approval.Verdict{}, gate.ErrAskedClient
	}
	held, ok := tickets.redeem(params.RequestState, session.owner)
	answer := verdict(params.InputResponses.Approval)
	switch {
	case !ok:
		return approval.Verdict{}, fault.New(fault.Declined, "this answer belongs to no open request: it has lapsed or been used").
			WithHint("Nothing was written. Make the call afresh to ask again.")
	case answer.Approved && held.fingerprint != asked.Fingerprint:
		return approval.Verdict{}, fault.New(fault.Changed, "the statement or its rows are no longer those that were approved").
			WithHint("Nothing was written. Make the call afresh to ask again.")
	}
	return answer, nil
}

func form(asked *approval.Request) object {
	return object{
		"message": asked.Describe(formWidth),
		"requestedSchema": object{
			"type":       "object",
			"properties": object{"approve": object{"type": "boolean", "title": "Approve this write", "default": false}},
			"required":   []string{"approve"},
		},
	}
}

// verdict approves only a form that was both ticked and accepted.
func verdict(result json.RawMessage) approval.Verdict {
	var filled struct {
		Action  string `json:"action"`
		Content struct {
			Approve bool `json:"approve"`
		} `json:"content"`
	}
	err := json.Unmarshal(result, &filled)
	return approval.Verdict{Approved: err == nil && filled.Action == "accept" && filled.Content.Approve, By: "client"}
}

func (s *session) expectAnswer(id string) (answers <-chan *message, forget func()) {
	expected := make(chan *message, 1)
	s.questions.Store(id, expected)
	return expected, func() { s.questions.Delete(id) }
}

func (s *session) deliverAnswer(m *message) {
	if expected, ok := s.questions.LoadAndDelete(string(m.ID)); ok {
		expected.(chan *message) <- m
	}
}

// A ticket is a question that a stateless client has yet to answer.
type ticket struct {
	owner, fingerprint string
	expires            time.Time
}

type tickets struct {
	mu   sync.Mutex
	open map[string]ticket
}

func (t *tickets) issue(issued ticket) (state string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, held := time.Now(), 0
	maps.DeleteFunc(t.open, func(_ string, old ticket) bool { return now.After(old.expires) })
	for _, other := range t.open {
		if other.owner == issued.owner {
			held++
		}
	}
	if held >= approval.MaxPending {
		return "", approval.TooMany()
	}
	if t.open == nil {
		t.open = map[string]ticket{}
	}
	state = rand.Text()
	t.open[state] = issued
	return state, nil
}

// redeem gives a ticket back once, and only to its owner.
func (t *tickets) redeem(state, owner string) (ticket, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	held, ok := t.open[state]
	if !ok || held.owner != owner {
		return ticket{}, false
	}
	delete(t.open, state)
	return held, time.Now().Before(held.expires)
}

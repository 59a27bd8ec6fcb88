package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
)

const (
	formWidth  = 100
	formName   = "approval"
	formSchema = `{"type":"object","required":["approve"],` +
		`"properties":{"approve":{"type":"boolean","title":"Approve this write","default":false}}}`
)

// showsForms is also true of a client that names no mode of elicitation, as the oldest ones do.
func showsForms(capabilities *sdk.ClientCapabilities) bool {
	if capabilities == nil || capabilities.Elicitation == nil {
		return false
	}
	return capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil
}

// elicitation asks the client's own user to approve one call.
type elicitation struct {
	tickets *tickets
	request *sdk.CallToolRequest
	// question is the call's result when Ask has returned gate.ErrAskedClient.
	question *sdk.CallToolResult
}

// Ask implements approval.Asker. In the stateless revision a call ends with the question, and the client repeats it
// with the answer. In the older ones the call waits.
func (e *elicitation) Ask(ctx context.Context, asked *approval.Request) (approval.Verdict, error) {
	switch {
	case !isStateless(e.request):
		return e.askAndWait(ctx, asked)
	case e.request.Params.RequestState == "":
		return approval.Verdict{}, e.endWithQuestion(asked)
	default:
		return e.collectAnswer(asked)
	}
}

func (e *elicitation) askAndWait(ctx context.Context, asked *approval.Request) (approval.Verdict, error) {
	ctx, cancel := context.WithDeadline(ctx, asked.Expires)
	defer cancel()
	answer, err := e.request.Session.Elicit(ctx, form(asked))
	if ctx.Err() != nil {
		return approval.Verdict{},
			fault.New(fault.Declined, "the request lapsed or was withdrawn before the client answered it")
	}
	if err != nil {
		return approval.Verdict{}, fault.New(fault.Declined, "the client gave no valid answer").WithCause(err)
	}
	return verdict(answer), nil
}

// endWithQuestion gives the client only a random name for a ticket, which never leaves this process.
func (e *elicitation) endWithQuestion(asked *approval.Request) error {
	state, err := e.tickets.issue(ticket{fingerprint: asked.Fingerprint, expires: asked.Expires})
	if err != nil {
		return err
	}
	e.question = &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{formName: form(asked)}, RequestState: state}
	return gate.ErrAskedClient
}

func (e *elicitation) collectAnswer(asked *approval.Request) (approval.Verdict, error) {
	const hint = "Nothing was written. Make the call afresh to ask again."
	issued, valid := e.tickets.redeem(e.request.Params.RequestState)
	if !valid {
		err := fault.New(fault.Declined, "this answer belongs to no open request: it has lapsed or been used")
		return approval.Verdict{}, err.WithHint(hint)
	}
	answer, _ := e.request.Params.InputResponses[formName].(*sdk.ElicitResult)
	decided := verdict(answer)
	if decided.Approved && issued.fingerprint != asked.Fingerprint {
		err := fault.New(fault.Changed, "the statement or its rows are no longer those that were approved")
		return approval.Verdict{}, err.WithHint(hint)
	}
	return decided, nil
}

func form(asked *approval.Request) *sdk.ElicitParams {
	return &sdk.ElicitParams{Message: asked.Describe(formWidth), RequestedSchema: json.RawMessage(formSchema)}
}

// verdict approves only a form that was both ticked and accepted.
func verdict(answer *sdk.ElicitResult) approval.Verdict {
	approved := answer != nil && answer.Action == "accept" && answer.Content["approve"] == true
	return approval.Verdict{Approved: approved, By: "client"}
}

// A ticket is a question that a stateless client has yet to answer.
type ticket struct {
	fingerprint string
	expires     time.Time
}

// tickets are one caller's open questions, so no other caller can answer them.
type tickets struct {
	mutex sync.Mutex
	open  map[string]ticket
}

func (t *tickets) issue(issued ticket) (state string, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	maps.DeleteFunc(t.open, func(_ string, old ticket) bool { return time.Now().After(old.expires) })
	if len(t.open) >= approval.MaxPending {
		return "", approval.TooMany()
	}
	if t.open == nil {
		t.open = map[string]ticket{}
	}
	state = rand.Text()
	t.open[state] = issued
	return state, nil
}

// redeem gives a ticket back once.
func (t *tickets) redeem(state string) (_ ticket, valid bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	issued := t.open[state]
	delete(t.open, state)
	return issued, time.Now().Before(issued.expires)
}

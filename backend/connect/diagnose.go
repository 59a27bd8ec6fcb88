package connect

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

const testTimeout = 30 * time.Second

// Report says how far a connection got. It is for the operator.
type Report struct {
	// Steps are those that passed, in order.
	Steps []Passed `json:"steps"`
	// Failure is nil when the database answered.
	Failure *Failure `json:"failure,omitempty"`

	Product       string   `json:"product,omitempty"`
	Version       string   `json:"version,omitempty"`
	MissingGrants []string `json:"missing_grants,omitempty"`
}

// Passed is a step that worked, and what it found.
type Passed struct {
	Step   Step   `json:"step"`
	Detail string `json:"detail"`
}

// Failure is the step that did not work, and what to do.
type Failure struct {
	Step    Step
	Message fault.Text
	Hint    fault.Text
	// Detail is what the system or the server said.
	Detail string
}

// MarshalJSON renders the sentences.
func (f Failure) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{
		"step": string(f.Step), "message": f.Message.String(), "hint": f.Hint.String(), "detail": f.Detail,
	})
}

// Test tries a connection, saved or not, on an engine of its own.
func (p *Pool) Test(ctx context.Context, connection *storage.Connection, given Secrets) Report {
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	log := &testLog{
		connection: connection, details: map[Step]string{StepName: connection.Host},
		secrets: []string{given.Password, given.SSH},
	}
	via := &route{connection: connection, keeper: p.keeper, given: given, log: log}
	report, err := askServer(ctx, via, p.paths, log)

	log.mu.Lock()
	defer log.mu.Unlock()
	if err != nil {
		report.Failure = log.failure(err)
	}
	for _, step := range stepsOf(connection) {
		if report.Failure != nil && (step == report.Failure.Step || !log.started) {
			break
		}
		// A password is fetched before the port is tried, so an earlier step may not have run.
		if detail, ran := log.details[step]; ran {
			report.Steps = append(report.Steps, Passed{step, detail})
		}
	}
	return report
}

func askServer(ctx context.Context, via *route, paths storage.Paths, log *testLog) (report Report, err error) {
	report.Steps = []Passed{}
	database, err := via.open(paths)
	if err != nil {
		return report, err
	}
	defer database.Close()
	if IsFile(via.connection) {
		if err := checkFile(via.connection.Database); err != nil {
			return report, err
		}
	}
	session, err := database.Read(ctx)
	if err != nil {
		return report, err
	}
	defer session.Close()
	server, err := session.Server(ctx)
	if err != nil {
		return report, err
	}
	log.record(StepSignIn, server.User, nil)
	log.record(StepDatabase, server.Database, nil)
	report.Product, report.Version = server.Product, server.Version
	checker, isChecker := session.(engine.GrantChecker)
	if !isChecker {
		return report, nil
	}
	missing, err := checker.MissingGrants(ctx)
	for _, grant := range missing { // so that they can be pasted together
		report.MissingGrants = append(report.MissingGrants, strings.TrimSuffix(grant, ";")+";")
	}
	return report, err
}

func stepsOf(connection *storage.Connection) []Step {
	switch {
	case IsFile(connection):
		return []Step{StepDatabase}
	case connection.SSH != nil:
		return []Step{StepTunnel, StepPort, StepTLS, StepSignIn, StepDatabase}
	case isSocket(connection.Host):
		return []Step{StepPort, StepSignIn, StepDatabase}
	}
	return []Step{StepName, StepPort, StepTLS, StepSignIn, StepDatabase}
}

// testLog records the steps of a route during a test. A nil one records nothing.
type testLog struct {
	connection *storage.Connection

	mu      sync.Mutex
	started bool
	details map[Step]string
	problem error
	secrets []string
}

func (t *testLog) record(step Step, detail string, err error) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.started = t.started || step != StepSignIn
	t.problem = err
	if err != nil {
		return
	}
	t.details[step] = detail
	if _, encrypted := t.details[StepTLS]; step == StepSignIn && !encrypted {
		t.details[StepTLS] = "not encrypted"
	}
}

func (t *testLog) addSecret(secret string) {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.secrets = append(t.secrets, secret)
	}
}

func (t *testLog) failure(err error) *Failure {
	if t.problem != nil {
		err = t.problem
	}
	found := diagnose(t.connection.Engine, err)
	if found == nil {
		found = t.guess(err)
	}
	failure := &Failure{Step: found.step, Message: found.fault.Message, Hint: found.fault.Hint}
	isShown := func(secret string) bool { return secret != "" && strings.Contains(found.Error(), secret) }
	if found.cause != nil && !slices.ContainsFunc(t.secrets, isShown) {
		failure.Detail = found.Error()
	}
	return failure
}

// guess places a failure that nobody recognised by how far the route got.
func (t *testLog) guess(err error) *stepError {
	_, signedIn := t.details[StepSignIn]
	_, encrypted := t.details[StepTLS]
	_, reached := t.details[StepPort]
	switch {
	case fault.Is(err, fault.Invalid), signedIn || IsFile(t.connection):
		return atStep(StepDatabase, nil, fault.From(err))
	case encrypted:
		return atStep(StepSignIn, nil, fault.From(err))
	case reached:
		return atStep(StepPort, err, fault.New(fault.Unavailable,
			"the port is open, but no database of this kind answered").
			WithHint("Check the port, and that the URL's scheme names the right engine."))
	}
	return atStep(StepPort, nil, fault.From(err))
}

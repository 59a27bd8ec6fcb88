package connect

import (
	"cmp"
	"errors"
	"net"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// Step is one stage of reaching a database.
type Step string

// The steps. With a tunnel, the name and the port are tried from its far end.
const (
	StepTunnel   Step = "tunnel"
	StepName     Step = "name"
	StepPort     Step = "port"
	StepTLS      Step = "TLS"
	StepSignIn   Step = "sign-in"
	StepDatabase Step = "database"
)

// stepError is the cause of each fault that this package makes, so that the fault and its step are found again
// under a driver's and an engine's wrapping.
type stepError struct {
	step  Step
	fault *fault.Error
	cause error // what the system or the server said, or nil
}

func (e *stepError) Error() string {
	if e.cause == nil {
		return "at the " + string(e.step) + " step"
	}
	return e.cause.Error()
}

func (e *stepError) Unwrap() error { return e.cause }

func atStep(step Step, cause error, problem *fault.Error) *stepError {
	marked := &stepError{step: step, cause: underFaults(cmp.Or(cause, problem.Cause))}
	marked.fault = problem.WithCause(marked)
	return marked
}

// failed keeps addresses and paths in the cause, which only the operator reads.
func failed(step Step, cause error, problem *fault.Error) error {
	return atStep(step, cause, problem).fault
}

// explained prefers what this package knows about a failure to connect to the engine's more general words.
func explained(engineName string, err error) error {
	if found := diagnose(engineName, err); found != nil {
		return found.fault
	}
	return err
}

// diagnose returns nil for a failure that it does not recognise.
func diagnose(engineName string, err error) *stepError {
	var own *stepError
	if errors.As(err, &own) {
		return own
	}
	cause := underFaults(err)
	if cause == nil {
		return nil
	}
	at := func(step Step, problem *fault.Error) *stepError { return atStep(step, cause, problem) }
	switch refusalIn(Describe(engineName), cause) {
	case engine.NoTicket:
		return at(StepSignIn, fault.From(err))
	case engine.NoTLS:
		return at(StepTLS, fault.New(fault.Unavailable, "the server does not offer TLS").
			WithHint("The operator can turn it on at the server, go through an SSH tunnel, "+
				"or choose to send everything in the clear (--tls disable).").
			WithID("tls.notOffered"))
	case engine.NeedsTLS:
		return at(StepTLS, fault.New(fault.Unavailable, "the server refuses this user and host without TLS").
			WithHint("The operator can choose --tls verify-full, or have the server's administrator allow this host.").
			WithID("tls.required"))
	case engine.BadHandshake:
		return at(StepTLS, fault.New(fault.Unavailable,
			"the server did not accept the TLS settings or the client certificate").
			WithHint("It may want a client certificate that it trusts (--tls-cert and --tls-key). "+
				"It must support TLS 1.2.").
			WithID("tls.rejected"))
	case engine.BadSignIn:
		return at(StepSignIn, fault.New(fault.Unavailable, "the server refused the connection's user or password").
			WithHint("The operator can set the password with `drawbridge connection password`, "+
				"and check that the account may connect from this host.").
			WithID("login.refused"))
	case engine.BadDatabase:
		return at(StepDatabase, fault.New(fault.Unavailable,
			"the connection's database does not exist, or its account may not open it").
			WithHint("The operator can check the database's name, and the account's grants.").
			WithID("database.missing"))
	default:
		return nil
	}
}

// underFaults returns what the driver or the system said, or nil.
func underFaults(err error) error {
	for inner := new(fault.Error); errors.As(err, &inner); {
		err = inner.Cause
	}
	return err
}

func refusalIn(descriptor engine.Descriptor, cause error) engine.Refusal {
	if descriptor.Diagnose != nil {
		if refusal := descriptor.Diagnose(cause); refusal != engine.UnknownRefusal {
			return refusal
		}
	}
	if alert, isAlert := errors.AsType[*net.OpError](cause); isAlert && alert.Op == "remote error" {
		return engine.BadHandshake
	}
	return engine.UnknownRefusal
}

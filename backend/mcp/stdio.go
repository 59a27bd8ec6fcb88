package mcp

import (
	"bufio"
	"context"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/gate"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// gracePeriod is how long calls may run on after the input ends, so that `cat calls | drawbridge --cli` is answered.
// A call that waits for approval gets none of it.
const gracePeriod = time.Second

// ServeStdio serves one client, a message a line, until its input or the context ends.
func (s *Service) ServeStdio(ctx context.Context, in io.Reader, out io.Writer, roles policy.Roles) error {
	calls, stopCalls := context.WithCancel(WithTransport(ctx, "stdio"))
	defer stopCalls()
	input, endInput := context.WithCancel(calls)
	defer endInput()

	server := s.NewServer(gate.Caller{Identity: storage.StdioIdentity, Roles: roles})
	server.input = input
	server.AddReceivingMiddleware(stopRequestsWith(calls, input), reuseGoroutine(calls))

	writer := &lineWriter{out: out, onFailure: stopCalls}
	reader := &lineReader{in: bufio.NewReaderSize(in, 64<<10), out: writer}
	connection := &stdioConnection{in: reader, out: writer, endInput: endInput}
	session, err := server.Connect(calls, connection, nil)
	if err != nil {
		return err
	}
	defer s.Presence.Announce(server.Clients).Close()

	<-input.Done()
	answered := func() bool { return connection.unanswered.Load() == 0 }
	if calls.Err() == nil {
		err = reader.failure()
		WaitUntil(gracePeriod, answered)
	}
	stopCalls()
	WaitUntil(StopTimeout, answered)
	go session.Close() // in the background, as it waits for any call that would not stop
	return err
}

// stopRequestsWith ends subscriptions with the input, and every other request with the calls' context.
func stopRequestsWith(calls, input context.Context) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			lifetime := calls
			if method == "subscriptions/listen" {
				lifetime = input
			}
			ctx, cancel := StopWith(ctx, lifetime)
			defer cancel()
			return next(ctx, method, request)
		}
	}
}

// reuseGoroutine runs a tool call on one long-lived goroutine, if that is idle. The SDK starts a new one for each
// request, whose stack a call must grow several times.
func reuseGoroutine(lifetime context.Context) sdk.Middleware {
	jobs := make(chan func())
	go func() {
		for {
			select {
			case job := <-jobs:
				job()
			case <-lifetime.Done():
				return
			}
		}
	}()
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
			if method != "tools/call" {
				return next(ctx, method, request)
			}
			done := make(chan struct{})
			job := func() {
				defer close(done)
				result, err = next(ctx, method, request)
			}
			select {
			case jobs <- job:
				<-done
			default:
				job()
			}
			return result, err
		}
	}
}

package mcp

import (
	"context"
	"sync"
	"time"

	"drawbridge/backend/mcp/tools"
	"drawbridge/backend/solo"
)

const (
	// firstProgress spares a notification to the call that fails at once because nobody is attached.
	firstProgress = 200 * time.Millisecond
	// progressEvery is well inside the 30 s after which the least patient clients give up on a call.
	progressEvery = 5 * time.Second
)

func (r *request) callTool(client peer) {
	var wait *approvalWait
	caller := r.session.caller
	caller.Client = client.Name
	caller.Answered = r.stateless() && r.Params.RequestState != ""
	caller.Waiting = func() {
		if wait == nil {
			wait = r.startWaiting()
		}
	}
	var inClient *elicitation
	if client.showsForms {
		inClient = &elicitation{request: r}
		caller.InClient = inClient
	}
	arguments := r.Params.Arguments
	if arguments == nil || string(arguments) == "null" {
		arguments = []byte("{}")
	}

	solo.Enter(len(arguments))
	reply := tools.Call(r.ctx, r.session.server.Gate, caller, r.Params.Name, arguments)
	solo.Leave()

	if wait != nil {
		wait.finish()
	}
	if reply.JSON == nil {
		succeed(r, r.ID, inClient.inputRequired)
		return
	}
	more := ""
	if reply.Failed {
		more = `,"isError":true`
	}
	if r.stateless() {
		more += r.session.server.statelessMembers()
	}
	succeedWithText(r, r.ID, reply.JSON, more)
}

// statelessMembers ends a call's result in the stateless revision.
func (s *Service) statelessMembers() string {
	s.membersOnce.Do(func() {
		meta := encode(s.resultMeta())
		s.members = `,"resultType":"complete","_meta":` + string(meta[:len(meta)-1])
	})
	return s.members
}

// approvalWait keeps a client from timing out while a person decides.
type approvalWait struct {
	cancel context.CancelFunc
	done   sync.WaitGroup
}

func (r *request) startWaiting() *approvalWait {
	ctx, cancel := context.WithCancel(r.ctx)
	wait := &approvalWait{cancel: cancel}
	wait.done.Go(func() {
		for step, pause := 1, firstProgress; ; step, pause = step+1, progressEvery {
			select {
			case <-time.After(pause):
			case <-r.session.leaving:
				r.stop(nil)
				return
			case <-ctx.Done():
				return
			}
			if token := r.Params.Meta.ProgressToken; token != nil && isID(token) {
				_ = r.send(outgoing{Method: "notifications/progress", Params: object{
					"progressToken": token, "progress": step, "message": "Waiting for a person to approve this write",
				}}.line())
			} else if stream, overHTTP := r.out.(*response); overHTTP {
				_ = stream.write() // an open stream is kept alive through proxies
			}
		}
	})
	return wait
}

// finish returns once no more progress can follow the response.
func (w *approvalWait) finish() {
	w.cancel()
	w.done.Wait()
}

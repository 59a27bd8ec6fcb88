package gate

import (
	"context"
	"fmt"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// lacksKind tells an engine's refusal of a kind that it does not have from a failure.
func lacksKind(err error) bool {
	known := fault.From(err)
	return known.Code == fault.Refused && known.Cause == nil
}

// Security creates a role, user or group, or changes a membership. Its objects are as the client wrote them;
// a member without a kind may be of any.
func (r *Request) Security(ctx context.Context, written engine.SecurityChange) ([]byte, error) {
	r.noteStatement(securityStatement(written), nil)
	return r.write(ctx, writeOptions{}, func(ctx context.Context, a *attempt) (planned *plan, err error) {
		request := written
		if request.Operation == engine.CreatePrincipal {
			request.Subject, err = a.newPrincipal(ctx, written.Subject)
		} else if request.Subject, err = a.principal(ctx, written.Subject); err == nil {
			request.Member, err = a.principal(ctx, written.Member)
		}
		if err != nil {
			return nil, err
		}
		statement, err := a.guard.Account(ctx, request)
		if err != nil {
			return nil, err
		}
		planned = a.planStatement(statement)
		if written.Operation == engine.RemoveMember {
			planned.needsApproval(fault.Textf("It takes a membership away.").WithID("reason.membership"))
			planned.cannotBeUndone(notRows())
		}
		return planned, nil
	})
}

// securityStatement renders a change in standard SQL, for the record of a call that ends before the engine does.
func securityStatement(change engine.SecurityChange) string {
	switch change.Operation {
	case engine.AddMember:
		return fmt.Sprintf("GRANT %q TO %q", change.Subject.Name, change.Member.Name)
	case engine.RemoveMember:
		return fmt.Sprintf("REVOKE %q FROM %q", change.Subject.Name, change.Member.Name)
	default:
		return fmt.Sprintf("CREATE %s %q", strings.ToUpper(string(change.Subject.Kind)), change.Subject.Name)
	}
}

func (a *attempt) newPrincipal(ctx context.Context, written policy.Object) (policy.Object, error) {
	if _, err := a.session.Objects(ctx, written.Kind, nil); err != nil {
		return written, err // the engine has no such thing
	}
	name := engine.Name{Object: written.Name}
	object, err := engine.NewObject(ctx, a.session, written.Kind, name)
	if err != nil {
		return written, err
	}
	_, err = a.guard.Require(object, name, policy.Create, true)
	return object, err
}

// principal finds one end of a membership. Where an engine lists it as several kinds, a deny on any holds.
func (a *attempt) principal(ctx context.Context, written policy.Object) (policy.Object, error) {
	if written.Kind != "" {
		if _, err := a.session.Objects(ctx, written.Kind, nil); err != nil {
			return written, err
		}
	}
	found, rank := policy.Object{Kind: policy.User}, 0
	for _, kind := range principalKinds {
		entries, err := a.session.Objects(ctx, kind, nil)
		if err != nil && !lacksKind(err) {
			return written, err
		}
		for _, entry := range entries {
			if !same(entry.Object, entry.Object.Name, written.Name) {
				continue
			}
			own, decision := 0, a.rules.Decide(entry.Object, policy.Assign)
			switch fits := written.Kind == "" || written.Kind == kind; {
			case decision.Forbidden():
				own = 3
			case fits && decision.Allowed:
				own = 2
			case fits:
				own = 1
			}
			if own > rank {
				found, rank = entry.Object, own
			}
		}
	}
	_, err := a.guard.Require(found, engine.Name{Object: written.Name}, policy.Assign, rank > 0)
	return found, err
}

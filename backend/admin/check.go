package admin

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage/audit"
)

// Verdict is what a statement reaches, and whether a client could run it.
type Verdict struct {
	Allowed bool   `json:"allowed"`
	Parts   []Part `json:"objects"`
	// Code and Message are what the client would be told.
	Code    fault.Code `json:"code,omitempty"`
	Message string     `json:"message,omitempty"`
}

// Part is one action on one object, with the rule that decides it and the shields on it.
type Part struct {
	audit.Object
	Shields []string `json:"shields,omitempty"`
}

// as makes a request on a connection as a client with these roles would. Nothing is recorded.
func (a *Admin) as(connection string, roles policy.Roles) *gate.Request {
	return a.gate.NewRequest(gate.Call{Caller: gate.Caller{Client: a.client, Roles: roles}, Connection: connection})
}

// Check tells what a statement reaches and which rule decides each part. It does not run the statement.
func (a *Admin) Check(
	ctx context.Context, connection string, roles policy.Roles, sql string,
) (verdict Verdict, err error) {
	err = a.as(connection, roles).Examine(ctx, func(ctx context.Context, _ engine.Session, g guard.Guard) (err error) {
		verdict, err = verdictOf(g.Check(ctx, sql))
		return err
	})
	return verdict, err
}

// verdictOf turns the guard's refusal into a verdict. Any other error means that the check itself failed.
func verdictOf(decision guard.Decision, outcome error) (Verdict, error) {
	verdict := Verdict{Allowed: outcome == nil, Parts: []Part{}}
	if known := fault.From(outcome); known != nil {
		refusedByGuard := known.Code == fault.Refused && known.Cause == nil
		if known.Code != fault.Denied && known.Code != fault.Invalid && !refusedByGuard {
			return verdict, outcome
		}
		verdict.Code = known.Code
		verdict.Message = known.Error()
	}
	for _, finding := range decision.Findings() {
		part := Part{Object: gate.Object(finding)}
		for _, shield := range finding.Shields {
			part.Shields = append(part.Shields, shield.String())
		}
		verdict.Parts = append(verdict.Parts, part)
	}
	return verdict, nil
}

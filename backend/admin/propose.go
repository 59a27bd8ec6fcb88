package admin

import (
	"context"
	"slices"

	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage/audit"
)

// Proposal is the narrowest change that would let a denied call through.
type Proposal struct {
	// Rules name one object each, for the caller's own role. One with the action trust means "do not look inside".
	Rules []policy.Rule `json:"rules"`
	// Conflicts are the denies that no allow can be narrower than. They must be edited or removed too.
	Conflicts []policy.Rule `json:"conflicts"`
	// Obstacles are the parts that no rule can mend.
	Obstacles []audit.Object `json:"obstacles"`
}

// Propose works out "Allow this" for an audit record, against the rules as they are now.
func (a *Admin) Propose(ctx context.Context, recordID int64) (Proposal, error) {
	proposal := Proposal{Rules: []policy.Rule{}, Conflicts: []policy.Rule{}, Obstacles: []audit.Object{}}
	record, err := a.audit.Get(ctx, recordID)
	if err != nil {
		return proposal, err
	}
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return proposal, err
	}
	if _, err := connectionIn(snapshot, record.Connection); err != nil {
		return proposal, err
	}
	rules := snapshot.Policy(record.Connection, policy.ParseRoles(record.Role))
	for _, part := range record.Objects {
		switch {
		case part.Allowed:
		case part.Problem != "" && part.Action != policy.Trust, part.Problem == guard.Missing, policy.HasWildcard(part.String()):
			proposal.Obstacles = append(proposal.Obstacles, part)
		case part.Action == policy.Trust || !rules.Decide(part.Object, part.Action).Allowed:
			proposal.add(record, part)
		}
	}
	proposed := policy.Compile(slices.Concat(rules.Rules(), proposal.Rules), nil, policy.ParseRoles(record.Role))
	for _, part := range record.Objects {
		// The record's own deny may be an ancestor's, or spelled in another case.
		standing := slices.IndexFunc(rules.Rules(), func(r policy.Rule) bool {
			return !part.Allowed && r.ID == part.RuleID && r.Effect == policy.Deny && !policy.HasWildcard(r.Target())
		})
		if decision := proposed.Decide(part.Object, part.Action); !part.Allowed && decision.Forbidden() && part.Problem == "" {
			proposal.conflict(*decision.Rule)
		} else if standing >= 0 {
			proposal.conflict(rules.Rules()[standing])
		}
	}
	if len(proposal.Rules)+len(proposal.Conflicts)+len(proposal.Obstacles) == 0 {
		return proposal, fault.New(fault.Invalid, "there is nothing to allow: the call named no object that the rules still deny").
			WithID("allow.nothing")
	}
	return proposal, ctx.Err()
}

func (p *Proposal) add(record *audit.Record, part audit.Object) {
	if part.Kind == policy.View && part.Action&policy.Writes != 0 {
		return // a view is written through its select, which is a part of its own
	}
	rule := policy.Rule{Connection: record.Connection, Role: record.Role, Effect: policy.Allow, Kind: part.Kind, Schema: part.Schema, Name: part.Name}
	i := slices.IndexFunc(p.Rules, func(r policy.Rule) bool {
		return r.Kind == rule.Kind && r.Target() == rule.Target() && (r.Actions == policy.Trust) == (part.Action == policy.Trust)
	})
	if i < 0 {
		i, p.Rules = len(p.Rules), append(p.Rules, rule)
	}
	p.Rules[i].Actions |= part.Action
}

func (p *Proposal) conflict(deny policy.Rule) {
	if !slices.ContainsFunc(p.Conflicts, func(r policy.Rule) bool { return r.ID == deny.ID }) {
		p.Conflicts = append(p.Conflicts, deny)
	}
}

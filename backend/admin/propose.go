package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// Proposal is the narrowest change of rules that would let a denied call through, and all that follows from it.
type Proposal struct {
	Record int64 `json:"record"`
	// Role is the one of the caller's roles that gets the grants. It is empty for a caller without a role.
	Role string `json:"role,omitempty"`
	// CallerRoles are all the roles that the caller had.
	CallerRoles []string `json:"caller_roles,omitempty"`
	// PassesDeny says that a deny, and not only the lack of an allow, stopped the call.
	PassesDeny bool `json:"passes_deny"`
	// Saved are new rules and, with their IDs, edited ones. Replaced are the edited and removed ones as they are now.
	Saved    []policy.Rule `json:"saved"`
	Replaced []policy.Rule `json:"replaced"`
	// Access is the whole difference in who can do what.
	Access []AccessChange `json:"access"`
	// NewRoles are named by no rule yet. They reach nothing, and their first rule brings everybody's grants too.
	NewRoles []string `json:"new_roles,omitempty"`
	// Obstacles are the parts of the call that no rule can allow.
	Obstacles []audit.Object `json:"obstacles"`
	// Digest covers the proposal and the rules that it starts from. Allow takes it.
	Digest string `json:"digest"`

	changes RuleChanges
	from    *storage.Snapshot
}

// Propose works out "Allow this" for an audit record, against the rules and the catalogue as they are now. role
// chooses among a caller's several roles; left empty, it is the one that changes least.
func (a *Admin) Propose(ctx context.Context, recordID int64, role string) (*Proposal, error) {
	record, err := a.audit.Get(ctx, recordID)
	if err != nil {
		return nil, err
	}
	connection, err := a.ConnectionOf(ctx, record)
	if err != nil {
		return nil, err
	}
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	roles := policy.ParseRoles(record.Role)
	candidates := []string{role}
	if role == "" && len(roles) > 0 {
		candidates = roles
	} else if !roles.Include(role) {
		return nil, fault.New(fault.Invalid, "the caller did not have the role %q", role)
	}
	model, err := a.accessModel(ctx, snapshot, connection.Name, record.Objects)
	if err != nil {
		return nil, err
	}
	var best *Proposal
	for _, candidate := range candidates {
		p := proposer{model: model, before: snapshot, roles: roles, role: candidate}
		if proposal := p.propose(record.Objects); best == nil || proposal.size() < best.size() {
			best = proposal
		}
	}
	if len(best.Saved)+len(best.Replaced)+len(best.Obstacles) == 0 {
		return nil, fault.New(fault.Invalid,
			"there is nothing to allow: the call named no object that the rules still deny").WithID("allow.nothing")
	}
	best.Record = recordID
	text, err := json.Marshal([]any{best, snapshot.Rules, snapshot.Shields})
	best.Digest = fmt.Sprintf("%.8x", sha256.Sum256(text))
	return best, err
}

// Allow applies the proposal that had this digest. It changes nothing if the proposal would be another by now.
func (a *Admin) Allow(ctx context.Context, recordID int64, role, digest string) (RuleOutcome, error) {
	outdated := fault.New(fault.Changed, "the rules or the database have changed since this was shown").
		WithHint("Nothing was saved. Check the new difference, and allow it again.").WithID("allow.outdated")
	proposal, err := a.Propose(ctx, recordID, role)
	switch {
	case err != nil:
		return RuleOutcome{}, err
	case proposal.Digest != digest:
		return RuleOutcome{}, outdated
	case len(proposal.Saved)+len(proposal.Replaced) == 0:
		return RuleOutcome{}, fault.New(fault.Refused, "no rule can let this call through")
	}
	proposal.changes.Precondition = func(now *storage.Snapshot) error {
		if !reflect.DeepEqual(now.Rules, proposal.from.Rules) || !slices.Equal(now.Shields, proposal.from.Shields) {
			return outdated
		}
		return nil
	}
	return a.ChangeRules(ctx, proposal.changes)
}

// size counts what callers gain or lose.
func (p *Proposal) size() (count int) {
	for _, change := range p.Access {
		count += len(change.Callers) * len((change.Gains | change.Loses).Each())
	}
	return count
}

// accessModel reads the catalogue, with the system schemas that a rule or the call names.
func (a *Admin) accessModel(
	ctx context.Context, snapshot *storage.Snapshot, connection string, parts []audit.Object,
) (*accessModel, error) {
	rules, _ := snapshot.RulesOf(connection)
	schemas := gate.SystemSchemas(policy.Compile(rules, nil, snapshot.Roles()))
	for _, part := range parts {
		if !part.Allowed && part.Schema != "" && !slices.Contains(schemas, part.Schema) {
			schemas = append(schemas, part.Schema)
		}
	}
	var catalogue []engine.Entry
	err := a.as(connection, nil).Examine(ctx, func(ctx context.Context, session engine.Session, _ guard.Guard) error {
		catalogue = nil
		for _, kind := range policy.Kinds {
			entries, err := session.Objects(ctx, kind, schemas)
			if err != nil && !fault.Is(err, fault.Refused) { // a refusal: the engine has no such kind
				return err
			}
			catalogue = append(catalogue, entries...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(catalogue, func(x, y engine.Entry) int {
		return cmp.Compare(x.Object.String(), y.Object.String())
	})
	holds, err := a.gate.Holds(ctx, connection)
	return newAccessModel(connection, catalogue, holds), err
}

// proposer finds the rules for one call, giving the grants to one of the caller's roles.
type proposer struct {
	model  *accessModel
	before *storage.Snapshot
	roles  policy.Roles
	role   string
}

func (p proposer) propose(parts []audit.Object) *Proposal {
	proposal := &Proposal{
		Role: p.role, CallerRoles: p.roles, Obstacles: []audit.Object{}, Access: []AccessChange{}, from: p.before,
	}
	draft := newRuleDraft(p.before, p.model.connection)
	rules, _ := p.before.RulesOf(p.model.connection)
	applying := policy.Compile(rules, nil, p.roles)
	for _, part := range parts {
		fixable := part.Problem == "" || part.Problem == guard.Held ||
			part.Action == policy.Trust && part.Problem != guard.Missing
		switch {
		case part.Allowed:
		case part.Kind == policy.View && part.Action&policy.Writes != 0 && fixable:
			// A view is written through its select, which is a part of its own.
		case !fixable || policy.HasWildcard(part.String()):
			proposal.Obstacles = append(proposal.Obstacles, part)
		default:
			if trial := draft.clone(); p.allow(trial, &part) {
				draft = trial
				denied := decidePart(applying, p.model.find(part.Object), &part).Forbidden()
				proposal.PassesDeny = proposal.PassesDeny || denied
			} else {
				proposal.Obstacles = append(proposal.Obstacles, part)
			}
		}
	}
	proposal.changes, proposal.Replaced = draft.changes()
	proposal.Saved = append([]policy.Rule{}, proposal.changes.Rules...)

	after, callers := draft.snapshot(), knownCallers(p.before, p.roles)
	proposal.NewRoles = slices.DeleteFunc(p.before.UnknownRoles(p.roles), func(role string) bool {
		return slices.Contains(after.UnknownRoles(p.roles), role)
	})
	proposal.Access = append(proposal.Access, p.model.difference(p.before, after, callers)...)
	// A role's first rule also counts on the other connections. Their patterns show that without contacting them.
	for _, other := range p.before.Connections {
		if other.Name != p.model.connection && len(proposal.NewRoles) > 0 {
			model := newAccessModel(other.Name, nil, nil)
			proposal.Access = append(proposal.Access, model.difference(p.before, after, callers)...)
		}
	}
	return proposal
}

// allow edits the draft until it allows one part of the call, and reports whether that can be done. For each role
// whose rules stand in the way it tries the gentlest edit first: take the action out of the role's own deny of
// exactly this object, then add an allow, then make that allow an override.
func (p proposer) allow(draft *ruleDraft, part *audit.Object) bool {
	target := p.model.find(part.Object)
	grant := func(role string) policy.Rule {
		o := target.object
		return policy.Rule{
			Connection: p.model.connection, Role: role, Effect: policy.Allow,
			Kind: o.Kind, Schema: o.Schema, Name: o.Name, Actions: part.Action,
		}
	}
	// Trust that seems to stand has lapsed. A system table that holds data needs trust beside any other action.
	trust := grant(p.role)
	trust.Actions = policy.Trust
	trusted := p.model.policy(draft.snapshot(), p.roles).Decide(target.object, policy.Trust).Allowed
	if part.Action == policy.Trust || target.object.Reserve == policy.SystemData && !trusted {
		draft.set(trust)
	}
	edits := map[string]int{}
	for {
		rules := p.model.policy(draft.snapshot(), p.roles)
		decision := decidePart(rules, target, part)
		role := cmp.Or(rules.UnknownRole(), p.role)
		if decision.Forbidden() && decision.Rule.Role != "" {
			role = decision.Rule.Role
		}
		edits[role]++
		switch rule := grant(role); {
		case decision.Allowed:
			return true
		case decision.Held:
			part.Problem = guard.Held
			return false
		case edits[role] == 1:
			draft.withdraw(rule, policy.Deny)
		case edits[role] == 2:
			draft.set(rule)
		case edits[role] == 3:
			draft.override(rule)
		default:
			return false
		}
	}
}

// decidePart decides as the guard did: a partition that was reached through its parent needs no grant of its own.
func decidePart(rules *policy.Set, target subject, part *audit.Object) policy.Decision {
	for _, parent := range target.ancestors {
		if part.Via == string(parent.Kind)+" "+parent.String() {
			if covered := rules.DecideCovered(target.object, parent, part.Action); covered.Allowed {
				return covered
			}
		}
	}
	return rules.DecideChild(target.object, target.ancestors, part.Action)
}

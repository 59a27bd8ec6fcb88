package gate

import (
	"context"
	"strings"

	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// Request is one call in progress. Its methods are what tools can do.
type Request struct {
	gate   *Gate
	call   Call
	record audit.Record
	phase  phase

	connection *storage.Connection
	protection *protection
	rules      *policy.Set
	limits     storage.Limits
	decisions  []guard.Decision // those of the latest attempt
}

// LoadRules reads the connection and its rules as they are at this moment.
func (r *Request) LoadRules(ctx context.Context) error {
	snapshot, err := r.gate.Snapshot(ctx)
	if err != nil {
		return err
	}
	r.connection = snapshot.Connection(r.call.Connection)
	if r.connection == nil {
		if err := r.checkRoles(snapshot); err != nil {
			return err
		}
		names := make([]string, len(snapshot.Connections))
		for i := range names {
			names[i] = snapshot.Connections[i].Name
		}
		return fault.New(fault.Invalid, "there is no connection named %q", r.call.Connection).
			WithHint("The connections are: %s", strings.Join(names, ", "))
	}
	r.record.Connection = r.connection.Name
	r.record.ConnectionID = r.connection.ID
	r.limits = r.connection.Limits.OrDefaults()
	if r.call.MaxRows > 0 {
		r.limits.MaxRows = min(r.limits.MaxRows, r.call.MaxRows)
	}
	return r.setRules(ctx, snapshot, r.connection)
}

// setRules takes the caller's rules from a snapshot, together with the holds on objects that await review.
func (r *Request) setRules(ctx context.Context, snapshot *storage.Snapshot, connection *storage.Connection) error {
	protection, err := r.gate.protectionOf(ctx, snapshot, connection)
	r.protection = protection
	if err != nil {
		return err
	}
	r.rules = protection.policy(r.call.Roles)
	return nil
}

// checkRoles refuses a caller with a role that no rule names.
func (r *Request) checkRoles(snapshot *storage.Snapshot) error {
	if unknown := snapshot.UnknownRoles(r.call.Roles); len(unknown) > 0 {
		return guard.NoRules(policy.ForUnknownRole(unknown[0]))
	}
	return nil
}

// resurvey surveys the database, which no longer matches the inventory, and loads the new holds.
func (r *Request) resurvey(ctx context.Context) error {
	if err := r.gate.Survey(ctx, r.connection.ID, SurveyOptions{since: r.protection}); err != nil {
		return err
	}
	snapshot, err := r.gate.Snapshot(ctx)
	if err != nil {
		return err
	}
	connection := snapshot.Connection(r.connection.Name)
	if connection == nil || connection.ID != r.connection.ID {
		return storage.ConnectionChanged(r.connection.Name)
	}
	return r.setRules(ctx, snapshot, connection)
}

// Rules returns what applies to the caller, after LoadRules.
func (r *Request) Rules() *policy.Set { return r.rules }

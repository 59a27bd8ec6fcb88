package postgres

import (
	"context"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

type roleRow struct {
	Exists, Login bool
	// Ours says that it is the connection's account, or a role that the account belongs to.
	Ours bool
}

func (s *session) role(ctx context.Context, name string) (roleRow, error) {
	if strings.HasPrefix(name, "pg_") || sqltext.InList("public none", name) {
		return roleRow{}, fault.New(fault.Refused, "the name %s belongs to PostgreSQL itself", name)
	}
	rows, err := ask[roleRow](ctx, s, `WITH RECURSIVE ours (oid) AS (
  SELECT oid FROM pg_roles WHERE rolname IN (CURRENT_USER, SESSION_USER)
  UNION SELECT roleid FROM pg_auth_members, ours WHERE member = ours.oid)
SELECT true AS exists, rolcanlogin AS login, oid IN (SELECT oid FROM ours) AS ours
FROM pg_roles WHERE rolname = $1::text`, []byte(name))
	if len(rows) == 0 {
		return roleRow{}, err
	}
	return rows[0], nil
}

func (s *session) Security(ctx context.Context, change engine.SecurityChange) (string, error) {
	subject, err := s.role(ctx, change.Subject.Name)
	if err != nil {
		return "", err
	}
	name := s.database.Quote(change.Subject.Name)
	if change.Operation == engine.CreatePrincipal {
		switch {
		case subject.Exists:
			return "", fault.New(fault.Refused, "the name %s is taken, and nothing is ever replaced or overloaded",
				change.Subject)
		case change.DefaultSchema != "" || change.Login != "":
			return "", fault.New(fault.Refused, "a PostgreSQL user has no default schema and no separate login").
				WithHint("Leave out default_schema and login.")
		case change.Subject.Kind == policy.User:
			// Without the limit, trust, peer or certificate authentication would let it in.
			return "CREATE ROLE " + name + " LOGIN PASSWORD NULL CONNECTION LIMIT 0", nil
		}
		return "CREATE ROLE " + name + " NOLOGIN", nil
	}
	member, err := s.role(ctx, change.Member.Name)
	switch {
	case err != nil:
		return "", err
	case !subject.Exists || subject.Login:
		return "", fault.New(fault.Refused, "%s is not a role or group", change.Subject)
	case !member.Exists:
		return "", fault.New(fault.Refused, "%s is not a user, role or group", change.Member)
	case member.Ours:
		return "", fault.New(fault.Refused,
			"the memberships of the connection's own account, and of its roles, cannot be changed")
	case change.Operation == engine.AddMember:
		return "GRANT " + name + " TO " + s.database.Quote(change.Member.Name), nil
	case change.Operation == engine.RemoveMember:
		return "REVOKE " + name + " FROM " + s.database.Quote(change.Member.Name), nil
	}
	return "", fault.New(fault.Refused, "PostgreSQL has no such operation")
}

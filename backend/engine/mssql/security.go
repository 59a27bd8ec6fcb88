package mssql

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// principalTypes lists, for SQL, the types in sys.database_principals that make up a kind.
func principalTypes(kind policy.Kind) string {
	switch kind {
	case policy.Role:
		return "'R'"
	case policy.Group:
		return "'G', 'X'" // of Windows and of Entra ID
	default:
		return "'S', 'U', 'E'"
	}
}

// principals lists databases, or this database's roles, users or groups.
func (s *session) principals(ctx context.Context, kind policy.Kind) ([]engine.Entry, error) {
	query := `SELECT p.name, ` + folds + `, m.name FROM sys.database_principals AS p
		LEFT JOIN sys.database_role_members AS r ON r.role_principal_id = p.principal_id
		LEFT JOIN sys.database_principals AS m ON m.principal_id = r.member_principal_id
		WHERE p.type IN (` + principalTypes(kind) + `) AND p.name NOT IN (N'sys', N'INFORMATION_SCHEMA') ORDER BY 1, 3;`
	if kind == policy.Database {
		query = `SELECT d.name, ` + folds + `, N'' FROM sys.databases AS d
			WHERE d.name NOT IN (N'master', N'model', N'msdb', N'tempdb') ORDER BY 1;`
	}
	rows, err := s.rows(ctx, query)
	var entries []engine.Entry
	for _, row := range rows {
		if len(entries) == 0 || entries[len(entries)-1].Object.Name != row[0] {
			object := policy.Object{Kind: kind, Name: row[0], Case: caseRule(row[1] == isTrue)}
			if kind == policy.Role && slices.Contains(fixedRoles, object.Name) {
				object.Reserve = policy.SystemObject
			}
			entries = append(entries, engine.Entry{Object: object})
		}
		if last := &entries[len(entries)-1]; row[2] != "" {
			last.Members = append(last.Members, row[2])
		}
	}
	return entries, err
}

// fixedRoles are the server's own, which a rule must name exactly.
var fixedRoles = []string{
	"public", "db_owner", "db_securityadmin", "db_accessadmin", "db_backupoperator", "db_ddladmin",
	"db_datawriter", "db_datareader", "db_denydatawriter", "db_denydatareader",
}

func (s *session) Security(ctx context.Context, change engine.SecurityChange) (string, error) {
	if change.Subject.Kind == policy.Group {
		return "", fault.New(fault.Refused,
			"SQL Server's groups belong to Windows or Entra ID, and cannot be made or changed here").
			WithHint("Use a role: create-role and assign-role.")
	}
	if change.Operation == engine.CreatePrincipal {
		return s.createPrincipal(ctx, change)
	}
	own, err := s.rows(ctx, `SELECT 1 WHERE DATABASE_PRINCIPAL_ID(@p1) = DATABASE_PRINCIPAL_ID() OR IS_MEMBER(@p1) = 1
		OR EXISTS (SELECT 1 FROM sys.database_principals AS p
			WHERE p.name = @p1 AND p.sid = SUSER_SID());`, change.Member.Name)
	if err != nil {
		return "", err
	}
	if len(own) > 0 {
		return "", fault.New(fault.Refused,
			"the memberships of this connection's own account, and of its roles, cannot be changed")
	}
	verb := " ADD MEMBER "
	if change.Operation == engine.RemoveMember {
		verb = " DROP MEMBER "
	}
	return "ALTER ROLE " + tsql.Quote(change.Subject.Name) + verb + tsql.Quote(change.Member.Name), nil
}

func (s *session) createPrincipal(ctx context.Context, change engine.SecurityChange) (string, error) {
	name := change.Subject.Name
	if change.Login != "" {
		return "", fault.New(fault.Refused, "a user for a login could sign in at once, and a new user never can").
			WithHint("Leave out login. An administrator can give the user one later.")
	}
	taken, err := s.rows(ctx, `SELECT 1 WHERE DATABASE_PRINCIPAL_ID(@p1) IS NOT NULL;`, name)
	switch {
	case err != nil:
		return "", err
	case len(taken) > 0:
		return "", fault.New(fault.Refused, "a role or user named %s exists already", name)
	case change.Subject.Kind == policy.Role:
		return "CREATE ROLE " + tsql.Quote(name), nil
	case change.DefaultSchema != "":
		return "CREATE USER " + tsql.Quote(name) + " WITHOUT LOGIN WITH DEFAULT_SCHEMA = " +
			tsql.Quote(change.DefaultSchema), nil
	}
	return "CREATE USER " + tsql.Quote(name) + " WITHOUT LOGIN", nil
}

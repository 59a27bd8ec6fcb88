package mysql

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// account is a user or role. A MariaDB role has no host.
type account struct{ user, host string }

func splitAccount(text string) account {
	at := strings.LastIndexByte(text, '@')
	if at < 0 {
		return account{user: text}
	}
	return account{text[:at], text[at+1:]}
}

// name is how rules and tools write it: with its host, unless that is any.
func (a account) name() string {
	if a.host == "" || a.host == "%" && !strings.Contains(a.user, "@") {
		return a.user
	}
	return a.user + "@" + a.host
}

func (a account) sql() string {
	if a.host == "" {
		return quote(a.user)
	}
	return quote(a.user) + "@" + quote(a.host)
}

type principal struct {
	account
	kind    policy.Kind
	members []account
}

func errNoGroups() error {
	return fault.New(fault.Refused, "MySQL and MariaDB have no groups").
		WithHint("Use a role, with create-role and assign-role.")
}

// principals lists the server's accounts. On MySQL a role is an account as CREATE ROLE leaves it: locked, with an
// empty and expired password.
func (s *session) principals(ctx context.Context) ([]principal, error) {
	accounts := "SELECT User, Host, account_locked = 'Y' AND password_expired = 'Y' AND authentication_string = ''" +
		" FROM mysql.user"
	edges := "SELECT FROM_USER, FROM_HOST, TO_USER, TO_HOST FROM mysql.role_edges"
	if s.server.mariaDB {
		accounts = "SELECT User, Host, is_role = 'Y' FROM mysql.user"
		edges = "SELECT Role, '', User, Host FROM mysql.roles_mapping"
	}
	answers, err := s.must(ctx, accounts+" ORDER BY 1, 2", edges+" ORDER BY 3, 4")
	if fault.Is(err, fault.Database) {
		return nil, fault.New(fault.Refused, "the database account may not list users and roles").
			WithHint("Ask the operator to grant it SELECT on the mysql database.").WithCause(err)
	} else if err != nil {
		return nil, err
	}
	members := map[account][]account{}
	for _, row := range answers[1].rows {
		role := account{row[0], row[1]}
		members[role] = append(members[role], account{row[2], row[3]})
	}
	var all []principal
	for _, row := range answers[0].rows {
		p := principal{account: account{row[0], row[1]}, kind: policy.User}
		if row[2] == "1" {
			p.kind, p.members = policy.Role, members[p.account]
		}
		if !strings.HasPrefix(p.user, "mysql.") && p.user != "mariadb.sys" { // the server's own
			all = append(all, p)
		}
	}
	return all, nil
}

func (s *session) principalEntries(ctx context.Context, kind policy.Kind) ([]engine.Entry, error) {
	if kind == policy.Group {
		return nil, errNoGroups()
	}
	all, err := s.principals(ctx)
	var entries []engine.Entry
	for _, p := range all {
		entry := engine.Entry{Object: s.server.object(kind, "", p.name())}
		for _, member := range p.members {
			entry.Members = append(entry.Members, member.name())
		}
		if p.kind == kind {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// Security implements engine.Inspector.
func (s *session) Security(ctx context.Context, change engine.SecurityChange) (string, error) {
	if change.Subject.Kind == policy.Group || change.Member.Kind == policy.Group {
		return "", errNoGroups()
	}
	all, err := s.principals(ctx)
	if err != nil {
		return "", err
	}
	if change.Operation == engine.CreatePrincipal {
		return s.createPrincipal(change, all)
	}
	var ends [2]account
	for i, end := range []policy.Object{change.Subject, change.Member} {
		found := slices.IndexFunc(all, func(p principal) bool { return p.kind == end.Kind && p.name() == end.Name })
		if found < 0 {
			return "", fault.New(fault.Invalid, "there is no %s named %s", end.Kind, end.Name)
		}
		ends[i] = all[found].account
	}
	role, member := ends[0], ends[1]
	own, err := s.must(ctx, "SELECT ROLE_NAME FROM information_schema.APPLICABLE_ROLES")
	if err != nil {
		return "", err
	}
	isOwnRole := slices.ContainsFunc(own[0].rows, func(row []string) bool { return row[0] == member.user })
	switch {
	case member.user == splitAccount(s.server.account).user, isOwnRole, member == account{user: "PUBLIC"}:
		return "", fault.New(fault.Refused,
			"the memberships of the connection's own account, and of its roles, cannot be changed")
	case change.Operation == engine.AddMember:
		return "GRANT " + role.sql() + " TO " + member.sql(), nil
	}
	return "REVOKE " + role.sql() + " FROM " + member.sql(), nil
}

func (s *session) createPrincipal(change engine.SecurityChange, all []principal) (string, error) {
	name := change.Subject.Name
	switch {
	case name == "" || strings.Contains(name, "@"):
		return "", fault.New(fault.Invalid, "the name of a new user or role cannot be empty or hold @").
			WithHint("A new account is for any host.")
	case change.DefaultSchema != "" || change.Login != "":
		return "", fault.New(fault.Refused, "MySQL and MariaDB users have no default schema and no separate login").
			WithHint("Leave both out.")
	case slices.ContainsFunc(all, func(p principal) bool { return p.user == name }):
		// On any host, or the new one could stand in for that account.
		return "", fault.New(fault.Refused, "a user or role named %s exists already", name)
	case change.Subject.Kind == policy.Role:
		return "CREATE ROLE " + quote(name), nil
	}
	// Unlocking it is not enough to let anybody in: nobody knows a password that fits.
	noPassword := "BY RANDOM PASSWORD"
	if s.server.mariaDB {
		noPassword = "VIA mysql_native_password USING 'invalid'"
	}
	return "CREATE USER " + account{name, "%"}.sql() + " IDENTIFIED " + noPassword + " ACCOUNT LOCK", nil
}

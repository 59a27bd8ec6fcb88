package admin

import (
	"context"
	"os"
	"slices"

	"drawbridge/backend/admin/clientconfig"
	"drawbridge/backend/connect"
	"drawbridge/backend/connect/discovery"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// TestConnection tries a connection, saved or not, and changes nothing. A given password stands in for its own.
func (a *Admin) TestConnection(
	ctx context.Context, connection storage.Connection, passwords Passwords,
) (connect.Report, error) {
	if !connect.IsFile(&connection) { // a missing file is for the report
		if err := connect.Check(&connection); err != nil {
			return connect.Report{}, err
		}
	}
	return a.pool.Test(ctx, &connection, connect.Secrets{Password: passwords.Database, SSH: passwords.SSH}), nil
}

// Discovered is a database on this machine.
type Discovered struct {
	discovery.Found
	// AddedAs names a connection that already leads there.
	AddedAs string `json:"added_as,omitempty"`
}

// Discover looks in the usual places, or, given folders, only for SQLite files in those. It connects to nothing.
func (a *Admin) Discover(ctx context.Context, folders ...string) ([]Discovered, error) {
	saved, err := a.Connections(ctx)
	if err != nil {
		return nil, err
	}
	// Merely opening and closing one of our stores would drop this process's locks on it.
	sources := []discovery.Source{discovery.SQLiteFiles(folders, a.paths.Holds)}
	if len(folders) == 0 {
		sources = discovery.Everywhere(a.paths.Holds)
	}
	all := []Discovered{}
	for _, found := range discovery.Run(ctx, sources) {
		one := Discovered{Found: found}
		if place, _, err := connect.ParseURL(found.URL); err == nil {
			at := slices.IndexFunc(saved, func(c storage.Connection) bool { return connect.Leads(&c, &place) })
			if at >= 0 {
				one.AddedAs = saved[at].Name
			}
		}
		all = append(all, one)
	}
	return all, nil
}

// ClientOptions are the server's flags in a client's configuration.
type ClientOptions struct {
	Roles policy.Roles `json:"role,omitempty" ts_type:"string"`
	Lean  bool         `json:"lean,omitempty"`
}

// ClientConfig gives the snippet and the file for one of clientconfig.Clients.
func (a *Admin) ClientConfig(ctx context.Context, client string, options ClientOptions) (clientconfig.Config, error) {
	server, err := a.clientServer(ctx, options)
	if err != nil {
		return clientconfig.Config{}, err
	}
	return clientconfig.For(client, server)
}

// TryClientCommand runs the command that every client's snippet holds, and returns the names of its tools.
func (a *Admin) TryClientCommand(ctx context.Context, options ClientOptions) ([]string, error) {
	server, err := a.clientServer(ctx, options)
	if err != nil {
		return nil, err
	}
	return clientconfig.ListTools(ctx, server)
}

func (a *Admin) clientServer(ctx context.Context, options ClientOptions) (clientconfig.Server, error) {
	var args []string
	if options.Lean {
		args = append(args, "--tools", "lean")
	}
	if err := CheckRoles(options.Roles); err != nil {
		return clientconfig.Server{}, err
	}
	for _, role := range options.Roles {
		args = append(args, "--role", role)
	}
	saved, err := a.Connections(ctx)
	if err != nil {
		return clientconfig.Server{}, err
	}
	server, err := clientconfig.ThisServer(a.paths, args...)
	for i := range saved {
		server.Needs = append(server.Needs, a.variablesOf(&saved[i])...)
	}
	slices.Sort(server.Needs)
	server.Needs = slices.Compact(server.Needs)
	return server, err
}

// variablesOf names what a server process must find in its environment to use the connection.
func (a *Admin) variablesOf(c *storage.Connection) (names []string) {
	for _, l := range loginsOf(c) {
		if l.auth.Env != "" {
			names = append(names, l.auth.Env)
		}
		if l.auth.Stored == secret.InVault {
			names = append(names, secret.VaultVariable)
		}
	}
	if a.secrets.MaskKeyPlace(c.ID) == secret.InVault {
		names = append(names, secret.VaultVariable)
	}
	ifSet := func(wanted bool, name string) {
		if wanted && os.Getenv(name) != "" {
			names = append(names, name)
		}
	}
	ifSet(c.SSH != nil && c.SSH.Auth == storage.Auth{}, "SSH_AUTH_SOCK")
	ifSet(c.Auth.Integrated, "KRB5CCNAME")
	ifSet(c.Auth.Integrated, "KRB5_CONFIG")
	return names
}

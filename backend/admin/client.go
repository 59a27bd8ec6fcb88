package admin

import (
	"context"
	"os"
	"slices"

	"drawbridge/backend/admin/clientconfig"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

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

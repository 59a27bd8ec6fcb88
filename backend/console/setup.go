package console

import (
	"errors"

	"drawbridge/backend/admin"
	"drawbridge/backend/admin/clientconfig"
	"drawbridge/backend/connect"
	"drawbridge/backend/connect/secret"
)

// Discovered is a database on this machine.
type Discovered struct {
	Name    string `json:"name"`
	Engine  string `json:"engine"`
	URL     string `json:"url"`
	AddedAs string `json:"addedAs"` // a connection that leads there already
}

// Discover connects to nothing.
func (a *API) Discover() ([]Discovered, error) {
	stores, err := a.writable() // beside sample data, it would show this machine's real databases
	if err != nil {
		return nil, err
	}
	found, err := stores.Discover(a.user.Context())
	return each(found, func(d admin.Discovered) Discovered {
		return Discovered{Name: d.Name, Engine: d.Engine, URL: d.URL, AddedAs: d.AddedAs}
	}), err
}

// Imported is one connection in a file. Its password stays in the backend.
type Imported struct {
	Name    string             `json:"name"`
	Engine  string             `json:"engine"`
	Address string             `json:"address"`
	Status  admin.ImportStatus `json:"status"`
	Problem *Problem           `json:"problem,omitempty"`
	Notes   []Sentence         `json:"notes"`
}

// Import adds a file's new connections or, in a dry run, only lists them. It can be run again.
func (a *API) Import(file string, dryRun bool) ([]Imported, error) {
	stores, err := a.writable()
	if err != nil {
		return nil, err
	}
	request := admin.ConnectionImport{File: connect.Absolute("", file), DryRun: dryRun}
	outcomes, err := stores.ImportConnections(a.user.Context(), request)
	lines := each(outcomes, func(o admin.ImportedConnection) Imported {
		imported := Imported{
			Name: o.Name, Engine: o.Engine, Address: o.Address, Status: o.Status, Notes: each(o.Notes, sentenceOf),
		}
		if o.Problem != nil {
			imported.Problem = problemOf(o.Problem)
			if errors.Is(o.Problem, secret.ErrVaultLocked) {
				err = o.Problem // so that the page offers to unlock it
			}
		}
		return imported
	})
	return lines, err
}

// Clients lists the clients that the wizard knows.
func (a *API) Clients() []clientconfig.Client { return clientconfig.Clients() }

// ClientSetup is what to put where.
type ClientSetup struct {
	File    string `json:"file"`
	Snippet string `json:"snippet"`
	// Needs are the variables that the client's process must have.
	Needs []string `json:"needs"`
}

// ClientOptions are the server's flags in a client's configuration.
type ClientOptions struct {
	Roles []string `json:"roles"`
	Lean  bool     `json:"lean"`
}

func (o ClientOptions) admin() admin.ClientOptions {
	return admin.ClientOptions{Roles: o.Roles, Lean: o.Lean}
}

// ClientConfig is for the operator's own stores, even while sample data is shown.
func (a *API) ClientConfig(client string, options ClientOptions) (ClientSetup, error) {
	stores, err := a.own()
	if err != nil {
		return ClientSetup{}, err
	}
	config, err := stores.ClientConfig(a.user.Context(), client, options.admin())
	if err != nil {
		return ClientSetup{}, err
	}
	return ClientSetup{File: config.Files[0], Snippet: config.Snippet, Needs: listed(config.Server.Needs)}, nil
}

// TestClient runs the snippet's command, and returns the names of its tools.
func (a *API) TestClient(options ClientOptions) ([]string, error) {
	stores, err := a.own()
	if err != nil {
		return nil, err
	}
	return stores.TryClientCommand(a.user.Context(), options.admin())
}

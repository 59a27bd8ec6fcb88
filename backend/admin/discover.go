package admin

import (
	"context"
	"slices"

	"drawbridge/backend/connect"
	"drawbridge/backend/connect/discovery"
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

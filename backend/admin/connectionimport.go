package admin

import (
	"context"
	"errors"
	"strings"

	"drawbridge/backend/connect"
	"drawbridge/backend/connect/importer"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/fault"
)

// ImportStatus is what became of one connection in a file.
type ImportStatus string

// The outcomes.
const (
	ImportAdded  ImportStatus = "added"
	ImportNew    ImportStatus = "new"    // a dry run would add it
	ImportExists ImportStatus = "exists" // the same is saved under that name
	ImportFailed ImportStatus = "failed"
)

// ImportedConnection holds no secret.
type ImportedConnection struct {
	Name    string
	Engine  string
	Address string
	Status  ImportStatus
	Problem *fault.Error // why it failed
	Notes   []fault.Text
}

// ConnectionImport says what to read.
type ConnectionImport struct {
	// File is empty for this process's environment.
	File   string
	DryRun bool
}

// ImportConnections adds each usable connection, and grants nothing. It never changes a saved one, so it can be
// run again once the others are mended.
func (a *Admin) ImportConnections(ctx context.Context, from ConnectionImport) ([]ImportedConnection, error) {
	entries, err := a.readConnections(from.File)
	if err != nil {
		return nil, err
	}
	var (
		outcomes []ImportedConnection
		seen     = map[string]bool{}
		locked   error
	)
	for _, entry := range entries {
		c, passwords := &entry.Connection, Passwords{Database: entry.Secrets.Password, SSH: entry.Secrets.SSH}
		outcome := ImportedConnection{
			Name: c.Name, Engine: c.Engine, Address: Address(c), Status: ImportNew, Notes: entry.Notes,
		}
		if checkName("connection", c.Name) != nil {
			outcome.Name = "" // it may be a URL in the wrong place
		}
		saved, _ := a.Connection(ctx, c.Name)
		switch err = entry.Err; {
		case err != nil:
		case seen[strings.ToLower(c.Name)]:
			err = fault.New(fault.Invalid, "an earlier connection in the file has the same name").
				WithID("import.duplicateName")
		case saved != nil && connect.FormatURL(saved) == connect.FormatURL(c):
			outcome.Status = ImportExists
		case from.DryRun:
			err = a.checkConnection(ctx, c)
		case locked != nil && passwords != (Passwords{}):
			err = locked // one refusal to give the master password is enough
		default:
			outcome.Status = ImportAdded
			if _, err = a.AddConnection(ctx, *c, passwords); errors.Is(err, secret.ErrVaultLocked) {
				locked = err
			}
		}
		if err != nil {
			outcome.Status, outcome.Problem = ImportFailed, fault.From(err)
		} else {
			seen[strings.ToLower(c.Name)] = true
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

func (a *Admin) readConnections(file string) ([]importer.Entry, error) {
	switch {
	case file == "":
		return importer.ReadEnvironment()
	case a.paths.Holds(file):
		return nil, fault.New(fault.Refused, "that file is one of Drawbridge's own stores").WithID("import.ownStore")
	}
	return importer.ReadFile(file)
}

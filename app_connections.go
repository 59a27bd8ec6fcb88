package main

import (
	"drawbridge/backend/admin"
	"drawbridge/backend/connect"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Overview is what every page needs of the stores.
type Overview struct {
	// Revision differs after any change, so that the page reloads once however often it hears of one.
	Revision      int               `json:"revision"`
	Connections   []ConnectionEntry `json:"connections"`
	Roles         []string          `json:"roles"`
	Kinds         []KindActions     `json:"kinds"`
	DefaultLimits storage.Limits    `json:"defaultLimits"`
	Paths         storage.Paths     `json:"paths"`
	Sample        bool              `json:"sample"`
}

// ConnectionEntry is a line of the Connections page.
type ConnectionEntry struct {
	Connection storage.Connection `json:"connection"`
	Address    string             `json:"address"`
	Rules      int                `json:"rules"`
}

// KindActions is a type of object, with what a rule can say of it.
type KindActions struct {
	Type     policy.Kind `json:"type"`
	InSchema bool        `json:"inSchema"`
	Actions  []string    `json:"actions"`
}

// Overview contacts no database.
func (a *App) Overview() (Overview, error) {
	snapshot, err := a.snapshot()
	if err != nil {
		return Overview{}, err
	}
	rules := map[string]int{}
	for i := range snapshot.Rules {
		rules[snapshot.Rules[i].Connection]++
	}
	return Overview{
		Revision: a.revisionOf(snapshot),
		Connections: each(snapshot.Connections, func(c storage.Connection) ConnectionEntry {
			return ConnectionEntry{Connection: c, Address: admin.Address(&c), Rules: rules[c.Name]}
		}),
		Kinds: each(policy.Kinds, func(k policy.Kind) KindActions {
			return KindActions{Type: k, InSchema: k.InSchema(), Actions: k.Actions().Names()}
		}),
		Roles: snapshot.Roles(), DefaultLimits: storage.DefaultLimits, Paths: a.paths, Sample: a.currentSample() != nil,
	}, nil
}

func (a *App) revisionOf(snapshot *storage.Snapshot) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if snapshot != a.lastShown {
		a.lastShown = snapshot
		a.revision++
	}
	return a.revision
}

func (a *App) snapshot() (*storage.Snapshot, error) {
	stores, err := a.shown()
	if err != nil {
		return nil, err
	}
	return stores.Snapshot(a.ctx)
}

// ConnectionDraft is a connection's form. Its passwords are only ever those that were typed or pasted into it.
type ConnectionDraft struct {
	Connection  storage.Connection `json:"connection"`
	Password    string             `json:"password"`
	SSHPassword string             `json:"sshPassword"`
}

// ParseURL fills a form from a pasted URL, connection string or path.
func (a *App) ParseURL(text string) (ConnectionDraft, error) {
	connection, password, err := connect.ParseURL(text)
	return ConnectionDraft{Connection: connection, Password: password}, err
}

// settled gives the draft's connection with its paths fixed, as a client's process starts in another folder.
func (d ConnectionDraft) settled() storage.Connection {
	c := d.Connection
	paths := []*string{&c.TLS.CAFile, &c.TLS.CertFile, &c.TLS.KeyFile}
	if c.Engine == connect.SQLite {
		paths = append(paths, &c.Database)
	}
	if c.SSH != nil {
		paths = append(paths, &c.SSH.KeyFile, &c.SSH.KnownHosts)
	}
	for _, path := range paths {
		if *path != "" {
			*path = connect.Absolute("", *path)
		}
	}
	return c
}

// SaveConnection adds a connection, or replaces the one whose ID it has.
func (a *App) SaveConnection(draft ConnectionDraft) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	save := stores.UpdateConnection
	if draft.Connection.ID == "" {
		save = stores.AddConnection
	}
	_, err = save(a.ctx, draft.settled(), admin.Passwords{Database: draft.Password, SSH: draft.SSHPassword})
	return err
}

// AddDemo adds the demo shop, and returns the connection's name.
func (a *App) AddDemo() (string, error) {
	stores, err := a.writable()
	if err != nil {
		return "", err
	}
	added, err := stores.AddDemo(a.ctx)
	if err != nil {
		return "", err
	}
	return added.Name, nil
}

// RemoveConnection removes a connection with its rules and secrets.
func (a *App) RemoveConnection(name string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.RemoveConnection(a.ctx, name)
}

// TestReport says how far a connection got.
type TestReport struct {
	Passed        []connect.Step `json:"passed" ts_type:"string[]"`
	FailedAt      connect.Step   `json:"failedAt"`
	Problem       *Problem       `json:"problem,omitempty"`
	Server        string         `json:"server"`
	MissingGrants []string       `json:"missingGrants"`
}

// TestConnection tries a form, saved or not.
func (a *App) TestConnection(draft ConnectionDraft) (TestReport, error) {
	stores, err := a.shown()
	if err != nil {
		return TestReport{}, err
	}
	connection := draft.settled()
	inVault := connection.Auth.Stored == secret.InVault && draft.Password == "" ||
		connection.SSH != nil && connection.SSH.Auth.Stored == secret.InVault && draft.SSHPassword == ""
	if inVault && !stores.Vault().Unlocked { // a report would not let the page offer to unlock it
		return TestReport{}, fault.New(fault.Unavailable, "the vault is locked").WithCause(secret.ErrVaultLocked).
			WithID("vault.locked")
	}
	tried, err := stores.TestConnection(a.ctx, connection, admin.Passwords{Database: draft.Password, SSH: draft.SSHPassword})
	report := TestReport{
		Passed: each(tried.Steps, func(passed connect.Passed) connect.Step { return passed.Step }),
		Server: tried.Product + " " + tried.Version, MissingGrants: listed(tried.MissingGrants),
	}
	if failure := tried.Failure; failure != nil {
		report.FailedAt = failure.Step
		report.Problem = problemOf(&fault.Error{Code: fault.Unavailable, Message: failure.Message, Hint: failure.Hint})
		report.Problem.Cause = failure.Detail
	}
	return report, err
}

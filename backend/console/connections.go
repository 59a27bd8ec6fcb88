package console

import (
	"cmp"
	"strings"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// ConnectionDraft is a connection's form. Its passwords are only ever those that were typed or pasted into it.
type ConnectionDraft struct {
	Connection  storage.Connection `json:"connection"`
	Password    string             `json:"password"`
	SSHPassword string             `json:"sshPassword"`
}

func (d ConnectionDraft) passwords() admin.Passwords {
	return admin.Passwords{Database: d.Password, SSH: d.SSHPassword}
}

// ParsedURL is what a pasted text says. Its notes name the settings that were left out.
type ParsedURL struct {
	Connection storage.Connection `json:"connection"`
	Password   string             `json:"password"`
	Notes      []Sentence         `json:"notes"`
}

// ParseURL reads a pasted URL, connection string or path.
func (a *API) ParseURL(text string) (ParsedURL, error) {
	var draft connect.Draft
	if err := draft.Parse(text); err != nil {
		return ParsedURL{}, err
	}
	connection, password, err := draft.Finish()
	return ParsedURL{Connection: connection, Password: password, Notes: each(draft.Notes, sentenceOf)}, err
}

// normalized drops what the form still holds for another engine, and makes paths absolute, as a client's process
// starts in another folder.
func (d ConnectionDraft) normalized() ConnectionDraft {
	c := &d.Connection
	paths := []*string{&c.TLS.CAFile, &c.TLS.CertFile, &c.TLS.KeyFile}
	descriptor := connect.Describe(c.Engine)
	if descriptor.IsFile() {
		c.Host, c.Port, c.User = "", 0, ""
		c.Auth, c.TLS, c.SSH = storage.Auth{}, storage.TLS{}, nil
		d.Password = ""
		paths = append(paths, &c.Database)
	} else {
		c.Host = cmp.Or(strings.TrimSpace(c.Host), "localhost")
	}
	if !descriptor.Has("instance") {
		c.Instance = ""
	}
	if c.SSH == nil {
		d.SSHPassword = ""
	} else {
		paths = append(paths, &c.SSH.KeyFile, &c.SSH.KnownHosts)
	}
	for _, path := range paths {
		if *path != "" {
			*path = connect.Absolute("", *path)
		}
	}
	return d
}

// SaveConnection adds a connection, or replaces the one whose ID it has.
func (a *API) SaveConnection(draft ConnectionDraft) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	save := stores.UpdateConnection
	if draft.Connection.ID == "" {
		save = stores.AddConnection
	}
	draft = draft.normalized()
	_, err = save(a.user.Context(), draft.Connection, draft.passwords())
	return err
}

// AddDemo adds the demo shop, and returns the connection's name.
func (a *API) AddDemo() (string, error) {
	stores, err := a.writable()
	if err != nil {
		return "", err
	}
	added, err := stores.AddDemo(a.user.Context())
	if err != nil {
		return "", err
	}
	return added.Name, nil
}

// RemoveConnection removes a connection with its rules and secrets.
func (a *API) RemoveConnection(name string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.RemoveConnection(a.user.Context(), name)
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
func (a *API) TestConnection(draft ConnectionDraft) (TestReport, error) {
	stores, err := a.shown()
	if err != nil {
		return TestReport{}, err
	}
	draft = draft.normalized()
	connection := draft.Connection
	inVault := connection.Auth.Stored == secret.InVault && draft.Password == "" ||
		connection.SSH != nil && connection.SSH.Auth.Stored == secret.InVault && draft.SSHPassword == ""
	if inVault && !stores.Vault().Unlocked { // a report would not let the page offer to unlock it
		return TestReport{}, fault.New(fault.Unavailable, "the vault is locked").WithCause(secret.ErrVaultLocked).
			WithID("vault.locked")
	}
	tried, err := stores.TestConnection(a.user.Context(), connection, draft.passwords())
	report := TestReport{
		Passed: each(tried.Steps, func(passed connect.Passed) connect.Step { return passed.Step }),
		Server: tried.Product + " " + tried.Version, MissingGrants: listed(tried.MissingGrants),
	}
	if failure := tried.Failure; failure != nil {
		report.FailedAt = failure.Step
		problem := &fault.Error{Code: fault.Unavailable, Message: failure.Message, Hint: failure.Hint}
		report.Problem = problemOf(problem)
		report.Problem.Cause = failure.Detail
	}
	return report, err
}

package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/connect"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Passwords are new secrets for a connection. An empty one leaves what is stored as it is. Each goes where its
// Auth.Stored says, or else to the keyring if that works, or else to the vault.
type Passwords struct {
	Database string
	SSH      string // the password, or the key's passphrase
}

// Engines describes the engines that a connection can use. The caller must not change them.
func Engines() []engine.Descriptor { return connect.Engines }

// Connections lists the connections by name. The caller must not change them.
func (a *Admin) Connections(ctx context.Context) ([]storage.Connection, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Connections, nil
}

// Connection returns a copy of one connection, fit for editing.
func (a *Admin) Connection(ctx context.Context, name string) (*storage.Connection, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	found, err := connectionIn(snapshot, name)
	if err != nil {
		return nil, err
	}
	return copyOf(found), nil
}

func copyOf(original *storage.Connection) *storage.Connection {
	c := *original
	c.Options = maps.Clone(c.Options)
	if c.SSH != nil {
		c.SSH = new(*c.SSH)
		c.SSH.Jumps = slices.Clone(c.SSH.Jumps)
	}
	return &c
}

func connectionIn(snapshot *storage.Snapshot, name string) (*storage.Connection, error) {
	if found := snapshot.Connection(name); found != nil {
		return found, nil
	}
	if len(snapshot.Connections) == 0 {
		return nil, storage.NoConnection(name).WithHint("Add one with `drawbridge connection add NAME URL`.").
			WithID("connection.none")
	}
	var names []string
	for i := range snapshot.Connections {
		names = append(names, snapshot.Connections[i].Name)
	}
	return nil, storage.NoConnection(name).WithHint("The connections are: %s.", strings.Join(names, ", ")).
		WithID("connection.choices")
}

// AddConnection saves a new connection, which grants nothing, and returns it as it was saved.
func (a *Admin) AddConnection(
	ctx context.Context, connection storage.Connection, passwords Passwords,
) (*storage.Connection, error) {
	c := copyOf(&connection)
	c.ID = storage.NewID()
	if err := a.checkConnection(ctx, c); err != nil {
		return nil, err
	}
	err := a.keepPasswords(ctx, c, &storage.Connection{}, passwords)
	if err == nil {
		err = a.change(ctx, "connection add", func(edit *change) error {
			edit.note(c.Name, "%s", describeEdit(&storage.Connection{}, c))
			return edit.AddConnection(c)
		})
	}
	if err != nil {
		if passwords != (Passwords{}) {
			_ = a.dropPasswords(ctx, c, &storage.Connection{})
		}
		return nil, err
	}
	return c, nil
}

// UpdateConnection replaces the connection with that ID and Revision, and returns it as it was saved. A new name
// keeps the rules. A stored password is deleted when its Auth.Stored is cleared.
func (a *Admin) UpdateConnection(
	ctx context.Context, connection storage.Connection, passwords Passwords,
) (*storage.Connection, error) {
	c := copyOf(&connection)
	all, err := a.Connections(ctx)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all, func(saved storage.Connection) bool {
		return saved.ID == c.ID && saved.Revision == c.Revision
	})
	if at < 0 {
		return nil, storage.ConnectionChanged(c.Name)
	}
	old := &all[at]
	if err := a.checkConnection(ctx, c); err != nil {
		return nil, err
	}
	if err := a.keepPasswords(ctx, c, old, passwords); err != nil {
		return nil, err
	}
	a.rememberBeforeEdit(ctx, old, c)
	err = a.change(ctx, "connection edit", func(edit *change) error {
		if described := describeEdit(old, c); described != "" {
			edit.note(c.Name, "%s", described)
		} else if passwords == (Passwords{}) && reflect.DeepEqual(loginsOf(old), loginsOf(c)) {
			return nil
		} else if passwords == (Passwords{}) {
			edit.note(c.Name, "the password command was changed")
		}
		if old.Name != c.Name {
			edit.note(old.Name, "renamed to %s", c.Name)
		}
		if passwords != (Passwords{}) {
			edit.note(c.Name, "a new password was stored")
		}
		return edit.UpdateConnection(c)
	})
	if err != nil {
		return nil, err
	}
	return c, a.dropPasswords(ctx, old, c)
}

// RemoveConnection removes a connection with its rules, shields and secrets. Its audit records stay.
func (a *Admin) RemoveConnection(ctx context.Context, name string) error {
	var removed *storage.Connection
	err := a.change(ctx, "connection remove", func(edit *change) (err error) {
		if removed, err = connectionIn(edit.Before, name); err != nil {
			return err
		}
		edit.note(name, "removed the connection to %s", Address(removed))
		for _, entry := range entriesOf(edit.Before.RulesOf(name)) {
			edit.note(name, "- %s", entry.describe())
		}
		return edit.RemoveConnection(name)
	})
	if err != nil {
		return err
	}
	return cmp.Or(a.dropPasswords(ctx, removed, &storage.Connection{}),
		secretRemains(a.secrets.DeleteMaskKey(ctx, removed.ID)))
}

// The most that a connection's limits can be set to.
var greatestLimits = storage.Limits{
	MaxRows: 10_000_000, MaxBytes: 1 << 30, TimeoutSeconds: 24 * 60 * 60, ApprovalThreshold: 10_000_000,
}

func (a *Admin) checkConnection(ctx context.Context, c *storage.Connection) error {
	if err := cmp.Or(checkName("connection", c.Name), connect.Check(c), connect.RefuseOwnFile(a.paths, c)); err != nil {
		return err
	}
	for _, limit := range []struct {
		name            string
		value, greatest int
	}{
		{"max-rows", c.Limits.MaxRows, greatestLimits.MaxRows},
		{"max-bytes", c.Limits.MaxBytes, greatestLimits.MaxBytes},
		{"timeout", c.Limits.TimeoutSeconds, greatestLimits.TimeoutSeconds},
		{"approval-threshold", c.Limits.ApprovalThreshold, greatestLimits.ApprovalThreshold},
	} {
		if limit.value < 0 || limit.value > limit.greatest {
			return fault.New(fault.Invalid, "%s must be from 1 to %d, or 0 for the default", limit.name,
				limit.greatest).
				WithID("limit.outOfRange")
		}
	}
	all, err := a.Connections(ctx)
	if err != nil {
		return err
	}
	var savedOptions map[string]string
	for i := range all {
		if all[i].ID == c.ID {
			savedOptions = all[i].Options
		} else if strings.EqualFold(all[i].Name, c.Name) {
			return storage.ConnectionExists(all[i].Name) // found before any password is stored
		}
	}
	for name, value := range c.Options {
		if err := connect.RefuseForeignOption(c, name); err != nil && savedOptions[name] != value {
			return err
		}
	}
	return nil
}

// login is one of a connection's two passwords.
type login struct {
	auth *storage.Auth
	name string
}

func loginsOf(c *storage.Connection) [2]login {
	return [2]login{{&c.Auth, secret.PasswordName(c.ID)}, {&cmp.Or(c.SSH, &storage.SSH{}).Auth, secret.SSHName(c.ID)}}
}

func (a *Admin) keepPasswords(ctx context.Context, c, old *storage.Connection, passwords Passwords) error {
	logins, values := loginsOf(c), [2]string{passwords.Database, passwords.SSH}
	if passwords.SSH != "" && c.SSH == nil {
		return fault.New(fault.Invalid, "an SSH password needs an SSH tunnel").WithID("ssh.passwordWithoutTunnel")
	}
	for i, l := range logins {
		if values[i] != "" && *l.auth != (storage.Auth{Stored: l.auth.Stored}) {
			return fault.New(fault.Invalid, "a password was given, and also another place to get it from").
				WithHint("Leave one of them out.").
				WithID("password.twoGiven")
		}
		if values[i] == "" && l.auth.Stored != "" && l.auth.Stored != loginsOf(old)[i].auth.Stored {
			return fault.New(fault.Invalid, "no password was given to keep in the %s", l.auth.Stored).
				WithID("password.missing")
		}
	}
	for i, l := range logins {
		if values[i] != "" {
			where, err := a.secrets.PutIn(ctx, l.auth.Stored, l.name, values[i])
			if err != nil {
				return err
			}
			l.auth.Stored = where
		}
	}
	return nil
}

// dropPasswords deletes the stored passwords of old that kept no longer uses.
func (a *Admin) dropPasswords(ctx context.Context, old, kept *storage.Connection) (err error) {
	for i, l := range loginsOf(old) {
		if l.auth.Stored != "" && l.auth.Stored != loginsOf(kept)[i].auth.Stored {
			err = errors.Join(err, a.secrets.Delete(ctx, l.auth.Stored, l.name))
		}
	}
	return secretRemains(err)
}

func secretRemains(cause error) error {
	if cause == nil {
		return nil
	}
	return fault.New(fault.Unavailable, "the change is saved, but an old secret could not be deleted: %s",
		cause.Error()).
		WithHint("Drawbridge no longer uses it.").WithID("secret.notDeleted")
}

// describeEdit lists the settings that differ. It leaves out password commands, which may hold a secret.
func describeEdit(old, c *storage.Connection) string {
	before, after := settingsOf(old), settingsOf(c)
	var lines []string
	for name, value := range after {
		if string(before[name]) != string(value) {
			lines = append(lines, fmt.Sprintf("%s: %s", name, value))
		}
	}
	for name := range before {
		if after[name] == nil {
			lines = append(lines, name+": unset")
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func settingsOf(original *storage.Connection) (settings map[string]json.RawMessage) {
	c := copyOf(original)
	c.ID, c.Revision = "", 0
	for _, l := range loginsOf(c) {
		if l.auth.Command != "" {
			l.auth.Command = "(not recorded)"
		}
	}
	text, _ := json.Marshal(c) // plain data cannot fail
	_ = json.Unmarshal(text, &settings)
	return settings
}

// Address says in one line where a connection leads. It holds no secret.
func Address(c *storage.Connection) string {
	if connect.IsFile(c) {
		return c.Database
	}
	address := c.Host
	if c.Instance != "" {
		address += `\` + c.Instance
	}
	if c.Port != 0 {
		address = net.JoinHostPort(address, strconv.Itoa(c.Port))
	}
	if c.User != "" {
		address = c.User + "@" + address
	}
	if c.Database != "" {
		address += "/" + c.Database
	}
	if c.SSH != nil {
		address += " via " + c.SSH.Target
	}
	return address
}

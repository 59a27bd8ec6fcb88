package admin

import (
	"cmp"
	"context"

	"drawbridge/backend/connect"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// PasswordChange sets or clears one of a connection's two passwords.
type PasswordChange struct {
	Connection string
	// SSH chooses the tunnel's password or key passphrase.
	SSH bool
	// Password replaces any other source. Empty leaves the connection without one.
	Password string
	// In is keyring or vault. Empty keeps a stored password's place, and otherwise prefers the keyring.
	In string
}

// SetPassword returns where the password now is.
func (a *Admin) SetPassword(ctx context.Context, change PasswordChange) (string, error) {
	c, err := a.Connection(ctx, change.Connection)
	if err != nil {
		return "", err
	}
	auth, err := change.Target(c)
	if err != nil {
		return "", err
	}
	passwords := Passwords{Database: change.Password}
	if change.SSH {
		passwords = Passwords{SSH: change.Password}
	}
	*auth = storage.Auth{Stored: cmp.Or(change.In, auth.Stored)}
	if change.Password == "" {
		auth.Stored = ""
	}
	if c, err = a.UpdateConnection(ctx, *c, passwords); err != nil {
		return "", err
	}
	auth, err = change.Target(c)
	return auth.Stored, err
}

// Target is the part of a connection that the change is for, or the reason that it has none.
func (change PasswordChange) Target(c *storage.Connection) (*storage.Auth, error) {
	switch {
	case connect.IsFile(c):
		return nil, fault.New(fault.Invalid, "a SQLite file has no password")
	case !change.SSH:
		return &c.Auth, nil
	case c.SSH == nil:
		return nil, fault.New(fault.Invalid, "%s has no SSH tunnel", c.Name)
	}
	return &c.SSH.Auth, nil
}

// SecretPlaces says where a new password can go.
type SecretPlaces struct {
	// KeyringProblem is empty when a trial secret could be set, read and deleted.
	KeyringProblem string            `json:"keyring_problem,omitempty"`
	Vault          secret.VaultState `json:"vault"`
}

// SecretPlaces tries the keyring, and looks at the vault without prompting.
func (a *Admin) SecretPlaces(ctx context.Context) SecretPlaces {
	places := SecretPlaces{Vault: a.secrets.Vault()}
	if err := a.secrets.KeyringWorks(ctx); err != nil {
		places.KeyringProblem = err.Error()
	}
	return places
}

// UnlockVault opens the vault for the life of this process. It makes the vault if there is none.
func (a *Admin) UnlockVault(ctx context.Context, master string) error {
	isNew := !a.secrets.HasVault()
	if err := a.secrets.UnlockVault(ctx, master); err != nil || !isNew {
		return err
	}
	return a.audit.AppendDurably(ctx, a.operatorRecord("vault create", ""))
}

// ChangeVaultPassword keeps the secrets. Processes that were given the old master password can no longer read them.
func (a *Admin) ChangeVaultPassword(ctx context.Context, current, next string) error {
	if err := a.secrets.ChangeVaultPassword(ctx, current, next); err != nil {
		return err
	}
	return a.audit.AppendDurably(ctx, a.operatorRecord("vault password", ""))
}

// Vault returns where the vault is, and whether it is unlocked.
func (a *Admin) Vault() secret.VaultState { return a.secrets.Vault() }

// HasVault reports whether a vault has been made.
func (a *Admin) HasVault() bool { return a.secrets.HasVault() }

// LockVault forgets the master password.
func (a *Admin) LockVault() { a.secrets.LockVault() }

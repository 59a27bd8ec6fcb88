// Package secret keeps passwords and keys out of the stores: in the operating system's keyring, or else in an
// encrypted vault.
package secret

import (
	"context"
	"errors"
	"sync"

	"drawbridge/backend/fault"
)

// The places that hold a secret, as store.Auth.Stored names them.
const (
	InKeyring = "keyring"
	InVault   = "vault"
)

var errMissing = errors.New("no such secret")

// place is somewhere that holds secrets by name.
type place interface {
	get(ctx context.Context, name string) (string, error)
	set(ctx context.Context, name, value string) error
	remove(ctx context.Context, name string) error
}

// Keeper reaches the secrets of one data folder. It is safe for concurrent use.
type Keeper struct {
	dir      string
	keyring  *osKeyring
	vault    *vault
	maskKeys sync.Map // by connection ID
}

// New makes a Keeper without any I/O. The prompt asks a person for the vault's master password, and may be nil.
func New(dir string, prompt func() (string, error)) *Keeper {
	return &Keeper{dir: dir, keyring: newKeyring(dir), vault: newVault(dir, prompt)}
}

// Put stores a secret in the keyring if that works, or else in the vault, and says which.
func (k *Keeper) Put(ctx context.Context, name, value string) (string, error) {
	if k.keyring.probe(ctx) == nil {
		return InKeyring, k.keyring.set(ctx, name, value)
	}
	return InVault, k.vault.set(ctx, name, value)
}

// PutIn stores a secret in the given place. An empty one leaves the choice to Put.
func (k *Keeper) PutIn(ctx context.Context, where, name, value string) (string, error) {
	if where == "" {
		return k.Put(ctx, name, value)
	}
	place, err := k.place(where)
	if err != nil {
		return "", err
	}
	return where, place.set(ctx, name, value)
}

// Get reads a secret from where Put left it.
func (k *Keeper) Get(ctx context.Context, where, name string) (string, error) {
	place, err := k.place(where)
	if err != nil {
		return "", err
	}
	value, err := place.get(ctx, name)
	if errors.Is(err, errMissing) {
		return "", fault.New(fault.Unavailable, "the connection's password is no longer in the %s", where).
			WithHint("The operator can set it again with `drawbridge connection password`.").WithCause(err)
	}
	return value, err
}

// Delete removes a secret. One that is not there is no error.
func (k *Keeper) Delete(ctx context.Context, where, name string) error {
	place, err := k.place(where)
	if err != nil {
		return err
	}
	if err := place.remove(ctx, name); !errors.Is(err, errMissing) {
		return err
	}
	return nil
}

// KeyringWorks sets, reads and deletes a trial secret, and returns what went wrong.
func (k *Keeper) KeyringWorks(ctx context.Context) error { return k.keyring.probe(ctx) }

func (k *Keeper) place(where string) (place, error) {
	switch where {
	case InKeyring:
		return k.keyring, nil
	case InVault:
		return k.vault, nil
	}
	return nil, fault.New(fault.Invalid, "%q is not a place for secrets", where).WithHint("Choose keyring or vault.")
}

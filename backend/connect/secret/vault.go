package secret

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"drawbridge/backend/fault"
)

// VaultVariable gives a headless server the master password.
const VaultVariable = "DMCP_VAULT_PASSWORD"

// ErrVaultLocked is the cause of an error that a master password would mend: for a new vault, or for the one there is.
var ErrVaultLocked = errors.New("no master password was given")

// VaultState is what a person needs to know before using the vault.
type VaultState struct {
	Path     string `json:"path"`
	Exists   bool   `json:"exists"`
	Unlocked bool   `json:"unlocked"`
}

// Vault never prompts.
func (k *Keeper) Vault() VaultState {
	_, _, err := k.vault.read(nil)
	return VaultState{Path: k.vault.path, Exists: k.HasVault(), Unlocked: err == nil}
}

// HasVault can be called from the prompt, to tell a new master password from a known one.
func (k *Keeper) HasVault() bool {
	_, err := os.Stat(k.vault.path)
	return !errors.Is(err, fs.ErrNotExist)
}

// UnlockVault opens the vault for the life of this process. It makes the vault if there is none.
func (k *Keeper) UnlockVault(ctx context.Context, master string) error {
	return k.vault.unlockOrCreate(ctx, master)
}

// LockVault forgets the master password, unless the environment holds it.
func (k *Keeper) LockVault() { k.vault.key.Store(nil) }

// ChangeVaultPassword seals the same secrets under another master password.
func (k *Keeper) ChangeVaultPassword(ctx context.Context, current, next string) error {
	if next == "" {
		return emptyMaster()
	}
	return alone(ctx, k.vault.path, func() error {
		file, err := readVault(k.vault.path)
		if err != nil {
			return err
		}
		key, err := k.vault.unlock(file, current)
		if err != nil {
			return err
		}
		entries, err := file.open(key)
		if err != nil {
			return err
		}
		return k.vault.write(newVaultKey(next), entries)
	})
}

// vault is one encrypted file. It is read again for each use, as other processes change it.
type vault struct {
	path      string
	prompt    func() (string, error)
	key       atomic.Pointer[vaultKey]
	unlocking sync.Mutex
}

func newVault(dir string, prompt func() (string, error)) *vault {
	return &vault{path: filepath.Join(dir, "vault.json"), prompt: prompt}
}

func (v *vault) get(_ context.Context, name string) (string, error) {
	_, entries, err := v.read(v.prompt)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	value, found := entries[name]
	if !found {
		return "", errMissing
	}
	return string(value), nil
}

func (v *vault) set(ctx context.Context, name, value string) error {
	_, _, err := v.read(v.prompt)
	if errors.Is(err, fs.ErrNotExist) {
		err = v.create(ctx)
	}
	if err != nil {
		return err
	}
	return v.change(ctx, func(entries vaultEntries) { entries[name] = []byte(value) })
}

func (v *vault) remove(ctx context.Context, name string) error {
	if _, err := v.get(ctx, name); err != nil {
		return err
	}
	return v.change(ctx, func(entries vaultEntries) { delete(entries, name) })
}

func (v *vault) create(ctx context.Context) error {
	master, err := masterPassword(v.prompt)
	if errors.Is(err, ErrVaultLocked) {
		return fault.New(fault.Unavailable, "there is no working keyring and no vault to keep the password in").
			WithHint("Run `drawbridge vault create` or set DMCP_VAULT_PASSWORD, " +
				"or use --password-env or --password-command.").
			WithCause(ErrVaultLocked).WithID("vault.missing")
	}
	if err != nil {
		return err
	}
	return v.unlockOrCreate(ctx, master)
}

func (v *vault) unlockOrCreate(ctx context.Context, master string) error {
	if master == "" {
		return emptyMaster()
	}
	return alone(ctx, v.path, func() error {
		file, err := readVault(v.path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return v.write(newVaultKey(master), nil)
		case err != nil:
			return err
		}
		_, err = v.unlock(file, master)
		return err
	})
}

// change never prompts: nobody should wait on the lock while a person types.
func (v *vault) change(ctx context.Context, edit func(vaultEntries)) error {
	return alone(ctx, v.path, func() error {
		key, entries, err := v.read(nil)
		if err != nil {
			return err
		}
		edit(entries)
		return v.write(key, entries)
	})
}

func (v *vault) read(prompt func() (string, error)) (*vaultKey, vaultEntries, error) {
	file, err := readVault(v.path)
	if err != nil {
		return nil, nil, err
	}
	key, err := v.keyFor(file, prompt)
	if err != nil {
		return nil, nil, err
	}
	entries, err := file.open(key)
	return key, entries, err
}

func (v *vault) write(key *vaultKey, entries vaultEntries) error {
	if err := replaceFile(v.path, key.seal(entries)); err != nil {
		return err
	}
	v.key.Store(key)
	return nil
}

func (v *vault) keyFor(file *vaultFile, prompt func() (string, error)) (*vaultKey, error) {
	// Stretching takes 64 MiB, so connections that open together share one.
	v.unlocking.Lock()
	defer v.unlocking.Unlock()
	if key := v.key.Load(); key != nil && bytes.Equal(key.salt, file.Salt) {
		return key, nil
	}
	master, err := masterPassword(prompt)
	if err != nil {
		return nil, err
	}
	return v.unlock(file, master)
}

func (v *vault) unlock(file *vaultFile, master string) (*vaultKey, error) {
	key := stretch(master, file.Salt)
	if _, err := file.open(key); err != nil {
		return nil, err
	}
	v.key.Store(key)
	return key, nil
}

func masterPassword(prompt func() (string, error)) (string, error) {
	if master := os.Getenv(VaultVariable); master != "" {
		return master, nil
	}
	locked := fault.New(fault.Unavailable, "the vault is locked").
		WithHint("The operator can set DMCP_VAULT_PASSWORD for this process. " +
			"A vault that is unlocked in the window serves only the window and its HTTP server.").
		WithID("vault.lockedForProcess")
	if prompt == nil {
		return "", locked.WithCause(ErrVaultLocked)
	}
	master, err := prompt()
	if err != nil {
		return "", locked.WithCause(errors.Join(ErrVaultLocked, err))
	}
	return master, nil
}

func emptyMaster() error {
	return fault.New(fault.Invalid, "the master password cannot be empty").
		WithID("vault.emptyPassword")
}

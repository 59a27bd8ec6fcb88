package console

import "drawbridge/backend/connect/secret"

// Vault says whether there is a vault, and whether this process has unlocked it.
func (a *API) Vault() (secret.VaultState, error) {
	stores, err := a.own()
	if err != nil {
		return secret.VaultState{}, err
	}
	return stores.Vault(), nil
}

// UnlockVault opens the vault for as long as the console runs, and makes it if there is none.
func (a *API) UnlockVault(password string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.UnlockVault(a.user.Context(), password)
}

// LockVault forgets the master password.
func (a *API) LockVault() error {
	stores, err := a.own()
	if err == nil {
		stores.LockVault()
	}
	return err
}

// ChangeVaultPassword seals the same secrets under another master password.
func (a *API) ChangeVaultPassword(current, next string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.ChangeVaultPassword(a.user.Context(), current, next)
}

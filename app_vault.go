package main

import "drawbridge/backend/connect/secret"

// Vault says whether there is a vault, and whether this window has unlocked it.
func (a *App) Vault() (secret.VaultState, error) {
	stores, err := a.own()
	if err != nil {
		return secret.VaultState{}, err
	}
	return stores.Vault(), nil
}

// UnlockVault opens the vault for as long as the window is open, and makes it if there is none.
func (a *App) UnlockVault(password string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.UnlockVault(a.ctx, password)
}

// LockVault forgets the master password.
func (a *App) LockVault() error {
	stores, err := a.own()
	if err == nil {
		stores.LockVault()
	}
	return err
}

// ChangeVaultPassword seals the same secrets under another master password.
func (a *App) ChangeVaultPassword(current, next string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.ChangeVaultPassword(a.ctx, current, next)
}

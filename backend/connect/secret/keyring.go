package secret

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/zalando/go-keyring"

	"drawbridge/backend/fault"
)

const (
	keyringService = "drawbridge"
	// keyringTimeout is short of any client's own limit. An unlock dialog outlives it, so the next call works.
	keyringTimeout = 10 * time.Second
)

// osKeyring is the Secret Service, the macOS Keychain or the Windows Credential Manager.
type osKeyring struct {
	dir     string
	timeout time.Duration
	// turn is held until the library returns. Its calls cannot be cancelled, so at most one is left waiting.
	turn chan struct{}
}

func newKeyring(dir string) *osKeyring {
	return &osKeyring{dir: dir, timeout: keyringTimeout, turn: make(chan struct{}, 1)}
}

func (r *osKeyring) get(ctx context.Context, name string) (string, error) {
	return r.call(ctx, func() (string, error) { return keyring.Get(keyringService, name) })
}

func (r *osKeyring) set(ctx context.Context, name, value string) error {
	_, err := r.call(ctx, func() (string, error) { return "", keyring.Set(keyringService, name, value) })
	return err
}

func (r *osKeyring) remove(ctx context.Context, name string) error {
	_, err := r.call(ctx, func() (string, error) { return "", keyring.Delete(keyringService, name) })
	return err
}

func (r *osKeyring) probe(ctx context.Context) error {
	_, err := r.call(ctx, func() (string, error) {
		name, want := "probe/"+rand.Text(), rand.Text()
		if err := keyring.Set(keyringService, name, want); err != nil {
			return "", err
		}
		got, err := keyring.Get(keyringService, name)
		if err == nil && got != want {
			err = errors.New("the keyring gave back another value")
		}
		return "", errors.Join(err, keyring.Delete(keyringService, name))
	})
	return err
}

func (r *osKeyring) call(ctx context.Context, operation func() (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return "", keyringSilent()
	}
	var value string
	done := make(chan error, 1)
	go func() {
		defer func() { <-r.turn }()
		done <- inDesktopSession(r.dir, func() (err error) {
			value, err = operation()
			return err
		})
	}()
	select {
	case err := <-done:
		if err != nil {
			return "", keyringFault(err)
		}
		return value, nil
	case <-ctx.Done():
		return "", keyringSilent()
	}
}

func keyringSilent() error {
	return fault.New(fault.Unavailable, "the keyring did not answer in time").
		WithHint("It may be waiting to be unlocked. Unlock it on the desktop, then try again.").
		WithID("keyring.timeout")
}

func keyringFault(err error) error {
	switch {
	case errors.Is(err, keyring.ErrNotFound):
		return errMissing
	case errors.Is(err, keyring.ErrSetDataTooBig):
		return fault.New(fault.Invalid, "the secret is too long for this system's keyring").
			WithHint("Keep it in the vault, or use --password-command.").WithID("keyring.tooLong")
	}
	return fault.New(fault.Unavailable, "the keyring is locked or cannot be reached").
		WithHint("Unlock it on the desktop. Without a desktop, use the vault, --password-env or --password-command.").
		WithCause(err).WithID("keyring.locked")
}

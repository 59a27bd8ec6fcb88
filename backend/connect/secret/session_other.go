//go:build !linux

package secret

// inDesktopSession has nothing to prepare where the keyring belongs to the user and not to a session.
func inDesktopSession(_ string, operation func() error) error { return operation() }

package secret

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"drawbridge/backend/fault"
)

// replaceFile leaves either the old content or all of the new, readable by its owner alone.
func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fileFault(err)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return fileFault(err)
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return fileFault(err)
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return fileFault(err)
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // Windows cannot sync a folder
		_ = folder.Close()
	}
	return nil
}

// alone runs work while no other process or goroutine holds the lock of that path.
func alone(ctx context.Context, path string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fileFault(err)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*keyringTimeout)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fault.New(fault.Unavailable, "the secrets could not be locked for a change").
			WithHint("Another Drawbridge process may be changing them. Try again.").WithCause(err)
	}
	defer func() { _ = lock.Unlock() }()
	return work()
}

func fileFault(err error) error {
	return fault.New(fault.Unavailable, "a file of secrets in the data folder cannot be read or written").
		WithHint("Check the folder's owner, permissions and free space.").WithCause(err)
}

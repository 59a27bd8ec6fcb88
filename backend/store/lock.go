package store

import (
	"time"

	"github.com/gofrs/flock"
	sqlite3 "modernc.org/sqlite/lib"
)

var errLocked = sqliteError{sqlite3.SQLITE_BUSY, "the lock file is held"}

// Lock queues the file's writers, in this process and in others. The kernel wakes the next one at once, where
// SQLite's own wait sleeps a millisecond or more between tries, and can starve a writer.
func (f *File) Lock() (unlock func(), err error) {
	deadline := time.Now().Add(patience)
	select {
	case f.turn <- struct{}{}:
	default:
		select {
		case f.turn <- struct{}{}:
		case <-time.After(patience):
			return nil, f.Explain(errLocked)
		}
	}
	lock := flock.New(f.path+"-lock", flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = await(lock, deadline)
	}
	if err != nil {
		<-f.turn
		return nil, f.Explain(err)
	}
	return func() {
		_ = lock.Unlock()
		<-f.turn
	}, nil
}

func await(lock *flock.Flock, deadline time.Time) error {
	result, abandoned := make(chan error), make(chan struct{})
	go func() {
		select {
		case result <- lock.Lock():
		case <-abandoned:
			_ = lock.Unlock()
		}
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(time.Until(deadline)):
		close(abandoned)
		return errLocked
	}
}

package sqlite

import (
	"os"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

var errLocked = sqliteError{sqlite3.SQLITE_BUSY, "the lock file is held"}

// lock queues the file's writers, in this process and in others. The kernel wakes the next one at once, where
// SQLite's own wait sleeps a millisecond or more between tries, and can starve a writer. It only keeps order:
// SQLite's lock still guards the data. The lock file stays open, as opening it costs more than the locking.
func (f *file) lock() (unlock func(), err error) {
	start := time.Now()
	select {
	case f.turn <- struct{}{}:
	default:
		select {
		case f.turn <- struct{}{}:
		case <-time.After(patience):
			return nil, f.explain(errLocked)
		}
	}
	if f.lockFile == nil {
		f.lockFile, err = os.OpenFile(f.path+"-lock", os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err == nil && lockFile(f.lockFile, false) != nil {
		err = f.await(patience - time.Since(start))
	}
	if err != nil {
		<-f.turn
		return nil, f.explain(err)
	}
	return func() {
		_ = unlockFile(f.lockFile)
		<-f.turn
	}, nil
}

// await cannot call off the system's wait. When the time is up it leaves the open file to the waiting goroutine,
// which lets go of the lock as soon as it gets it.
func (f *file) await(limit time.Duration) error {
	file, result, abandoned := f.lockFile, make(chan error), make(chan struct{})
	go func() {
		select {
		case result <- lockFile(file, true):
		case <-abandoned:
			_ = file.Close()
		}
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(limit):
		close(abandoned)
		f.lockFile = nil
		return errLocked
	}
}

// closeLock leaves a lock that is in use to the garbage collector.
func (f *file) closeLock() {
	select {
	case f.turn <- struct{}{}:
		_ = f.lockFile.Close()
		f.lockFile = nil
		<-f.turn
	default:
	}
}

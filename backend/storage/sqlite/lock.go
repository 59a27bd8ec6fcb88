package sqlite

import (
	"os"
	"time"
)

var errLocked = codedError{codeBusy, "the lock file is held"}

// fileLock queues a file's writers, in this process and in others. The kernel wakes the next one at once, whereas
// SQLite sleeps a millisecond or more between tries, and can starve a writer. It only keeps order: SQLite's own
// lock still guards the data.
type fileLock struct {
	path string
	turn chan struct{} // a mutex that can time out; it guards open
	open *os.File      // kept open, as opening costs more than locking
}

func newFileLock(path string) *fileLock { return &fileLock{path: path, turn: make(chan struct{}, 1)} }

func (l *fileLock) acquire() (release func(), err error) {
	start := time.Now()
	select {
	case l.turn <- struct{}{}:
	default: // only a contended lock pays for a timer
		select {
		case l.turn <- struct{}{}:
		case <-time.After(lockTimeout):
			return nil, errLocked
		}
	}
	if l.open == nil {
		l.open, err = os.OpenFile(l.path, os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err == nil && lockFile(l.open, false) != nil {
		err = l.await(lockTimeout - time.Since(start))
	}
	if err != nil {
		<-l.turn
		return nil, err
	}
	return func() {
		_ = unlockFile(l.open)
		<-l.turn
	}, nil
}

// await cannot cancel the system's wait. When the time is up it leaves the open file to the waiting goroutine,
// which releases the lock as soon as it gets it.
func (l *fileLock) await(limit time.Duration) error {
	open := l.open
	result, abandoned := make(chan error), make(chan struct{})
	go func() {
		select {
		case result <- lockFile(open, true):
		case <-abandoned:
			_ = open.Close()
		}
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(limit):
		close(abandoned)
		l.open = nil
		return errLocked
	}
}

// close leaves a lock that is in use to the garbage collector.
func (l *fileLock) close() {
	select {
	case l.turn <- struct{}{}:
		_ = l.open.Close()
		l.open = nil
		<-l.turn
	default:
	}
}

package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"drawbridge/backend/storage"
)

// Approvals is approvals.db: the requests that wait for a person, and the heartbeats of approvers and servers. It is
// safe for concurrent use.
type Approvals struct {
	path string

	mu     sync.Mutex // guards what follows
	file   *file      // nil until it is first needed
	closed bool
	// walIsClean is false while the WAL may hold the body of a removed request, as it may after a crash.
	walIsClean bool
}

// NewApprovals opens the file when it is first needed.
func NewApprovals(path string) *Approvals { return &Approvals{path: path} }

// Close closes the file. Later calls fail.
func (a *Approvals) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	if a.file == nil {
		return nil
	}
	return a.file.close()
}

// use runs work with the open file. Since calls take turns, the pool keeps one connection.
func (a *Approvals) use(work func(*file) error) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return os.ErrClosed
	}
	if a.file == nil {
		if a.file, err = openOrReplace(a.path); err != nil {
			return err
		}
	}
	return work(a.file)
}

// openOrReplace starts afresh if the file is damaged, as a power cut can leave it. That is the price of never
// waiting for the disk, which when busy would delay heartbeats until live processes looked dead.
func openOrReplace(path string) (*file, error) {
	opening := newFileLock(path + "-open") // so that nobody removes a file that another has just made
	defer opening.close()
	if release, err := opening.acquire(); err == nil { // openFile explains a folder that cannot be used
		defer release()
	}
	f, err := openChecked(path)
	if !isDamage(err) {
		return f, err
	}
	for _, suffix := range []string{"-wal", "-shm", ""} {
		_ = os.Remove(path + suffix)
	}
	return openChecked(path)
}

func openChecked(path string) (*file, error) {
	f, err := openFile(path, "approval store", approvalsMigrations, "synchronous(OFF)")
	if err != nil {
		return nil, err
	}
	var result string
	if err = f.db.QueryRow("PRAGMA integrity_check").Scan(&result); err == nil && result != "ok" {
		err = damaged(errors.New(result))
	}
	if err != nil {
		_ = f.close()
		return nil, f.explain(err)
	}
	return f, nil
}

// query does not create the file: without one, there are no rows to find.
func (a *Approvals) query(ctx context.Context, work func(tx *sql.Tx, now int64) error) error {
	if _, err := os.Stat(a.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return a.use(func(f *file) error {
		return f.read(ctx, f.db, func(tx *sql.Tx) error { return work(tx, time.Now().UnixMilli()) })
	})
}

// The conditions take the present time as ?1. They use abs, so that a clock that is set back revives nobody for long.
var (
	requestIsAlive   = fmt.Sprintf("abs(?1 - renewed) < %d", storage.HeartbeatTimeout.Milliseconds())
	requestIsWaiting = "approved IS NULL AND expires > ?1 AND " + requestIsAlive
	heartbeatIsFresh = "abs(?1 - renewed) < lifetime"
)

// change runs work in a transaction. Every change also removes what dead processes left behind, and ends by wiping
// removed requests from the WAL. secure_delete wipes them from the main file.
func (a *Approvals) change(ctx context.Context, work func(tx *sql.Tx, now int64) error) error {
	return a.use(func(f *file) error {
		if err := cmp.Or(ctx.Err(), f.check()); err != nil {
			return err
		}
		unlock, err := f.lock()
		if err != nil {
			return err
		}
		defer unlock()
		err = a.commit(work)
		a.walIsClean = a.walIsClean || f.emptyWAL()
		return f.explain(err)
	})
}

func (a *Approvals) commit(work func(tx *sql.Tx, now int64) error) error {
	tx, err := a.file.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	now := time.Now().UnixMilli() // after the wait for the lock
	if _, err := a.file.readFormat(tx); err != nil {
		return err
	}
	if err := work(tx, now); err != nil {
		return err
	}
	if _, err := tx.Exec("DELETE FROM heartbeats WHERE NOT "+heartbeatIsFresh, now); err != nil {
		return err
	}
	if err := a.deleteRequests(tx, "expires <= ?1 OR NOT "+requestIsAlive, now); err != nil {
		return err
	}
	return tx.Commit()
}

func (a *Approvals) deleteRequests(tx *sql.Tx, where string, arg any) error {
	deleted, err := changesAnyRow(tx, "DELETE FROM requests WHERE "+where, arg)
	a.walIsClean = a.walIsClean && !deleted
	return err
}

func changesAnyRow(tx *sql.Tx, statement string, args ...any) (bool, error) {
	result, err := tx.Exec(statement, args...)
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}

// AddRequest saves a request, unless limit others are waiting: then it fails with storage.ErrTooManyRequests.
func (a *Approvals) AddRequest(ctx context.Context, request storage.ApprovalRequest, limit int) error {
	var added bool
	err := a.change(ctx, func(tx *sql.Tx, now int64) (err error) {
		insert := `INSERT INTO requests (renewed, id, expires)
			SELECT ?1, ?2, ?3 WHERE (SELECT count(*) FROM requests WHERE ` + requestIsWaiting + `) < ?4`
		added, err = changesAnyRow(tx, insert, now, request.ID, request.Expires.UnixMilli(), limit)
		if added {
			_, err = tx.Exec("INSERT INTO bodies (request, body) VALUES (?, ?)", request.ID, request.Body)
		}
		return err
	})
	if err == nil && !added {
		return storage.ErrTooManyRequests
	}
	return err
}

// RenewRequest says that the process that asked is still there.
func (a *Approvals) RenewRequest(ctx context.Context, id string) error {
	return a.change(ctx, func(tx *sql.Tx, now int64) error {
		_, err := tx.Exec("UPDATE requests SET renewed = ? WHERE id = ?", now, id)
		return err
	})
}

// RemoveRequest wipes a request, whether it was decided or not. One that is gone already is no error.
func (a *Approvals) RemoveRequest(ctx context.Context, id string) error {
	return a.change(ctx, func(tx *sql.Tx, _ int64) error { return a.deleteRequests(tx, "id = ?", id) })
}

// DecideRequest sets the verdict of a request, and reports whether that was still waiting. It also renews the
// request, so that the verdict has time to be collected.
func (a *Approvals) DecideRequest(ctx context.Context, id string, verdict storage.Verdict) (decided bool, err error) {
	err = a.change(ctx, func(tx *sql.Tx, now int64) error {
		update := "UPDATE requests SET renewed = ?1, approved = ?2, approver = ?3 WHERE id = ?4 AND " + requestIsWaiting
		decided, err = changesAnyRow(tx, update, now, verdict.Approved, verdict.By, id)
		return err
	})
	return decided && err == nil, err
}

// RequestVerdict returns a request's verdict, or nil when it has none. found is false once the request is gone.
func (a *Approvals) RequestVerdict(ctx context.Context, id string) (verdict *storage.Verdict, found bool, err error) {
	err = a.query(ctx, func(tx *sql.Tx, _ int64) error {
		const query = "SELECT approved, approver FROM requests WHERE id = ?"
		var approved sql.NullBool
		var by string
		return eachRow(tx, query, []any{id}, []any{&approved, &by}, func() error {
			found = true
			if approved.Valid {
				verdict = &storage.Verdict{Approved: approved.Bool, By: by}
			}
			return nil
		})
	})
	return verdict, found, err
}

// WaitingRequests returns the IDs of the requests that wait, oldest first. It is cheap enough to poll.
func (a *Approvals) WaitingRequests(ctx context.Context) (ids []string, err error) {
	err = a.query(ctx, func(tx *sql.Tx, now int64) error {
		ids, err = readColumn[string](tx, "SELECT id FROM requests WHERE "+requestIsWaiting+" ORDER BY number", now)
		return err
	})
	return ids, err
}

// RequestBody returns a request's body, or nil when the request is gone.
func (a *Approvals) RequestBody(ctx context.Context, id string) (body []byte, err error) {
	err = a.query(ctx, func(tx *sql.Tx, _ int64) error {
		const query = "SELECT body FROM bodies WHERE request = ?"
		return eachRow(tx, query, []any{id}, []any{&body}, func() error { return nil })
	})
	return body, err
}

// SaveHeartbeat adds or renews a heartbeat. A Lifetime of zero ends it.
func (a *Approvals) SaveHeartbeat(ctx context.Context, beat storage.Heartbeat) error {
	return a.change(ctx, func(tx *sql.Tx, now int64) error {
		const replace = "REPLACE INTO heartbeats (id, kind, renewed, lifetime, detail) VALUES (?, ?, ?, ?, ?)"
		_, err := tx.Exec(replace, beat.ID, beat.Kind, now, beat.Lifetime.Milliseconds(), beat.Detail)
		return err
	})
}

// Heartbeats returns the Detail of each fresh heartbeat of a kind.
func (a *Approvals) Heartbeats(ctx context.Context, kind string) (details [][]byte, err error) {
	err = a.query(ctx, func(tx *sql.Tx, now int64) error {
		query := "SELECT detail FROM heartbeats WHERE kind = ?2 AND " + heartbeatIsFresh
		details, err = readColumn[[]byte](tx, query, now, kind)
		return err
	})
	return details, err
}

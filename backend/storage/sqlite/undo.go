package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

var journalMigrations = []string{`
CREATE TABLE writes (
	id            INTEGER PRIMARY KEY AUTOINCREMENT,
	time          INTEGER NOT NULL,
	connection_id TEXT NOT NULL,
	connection    TEXT NOT NULL,
	place         TEXT NOT NULL,
	tool          TEXT NOT NULL,
	sql           TEXT NOT NULL,
	rows          INTEGER NOT NULL,
	obstacle      TEXT NOT NULL,
	undone        INTEGER NOT NULL DEFAULT 0,
	images        BLOB
);
CREATE INDEX writes_time ON writes (time);`, `
ALTER TABLE writes ADD COLUMN identity TEXT NOT NULL DEFAULT '';
CREATE TABLE unapproved (
	write_id      INTEGER PRIMARY KEY,
	time          INTEGER NOT NULL,
	connection_id TEXT NOT NULL,
	identity      TEXT NOT NULL,
	rows          INTEGER NOT NULL
);`}

// Journal is undo.db.
type Journal struct {
	path string
	now  func() time.Time

	mutex sync.Mutex
	file  *file
	sweep *time.Timer
}

// NewJournal opens the file when it is first needed. While a process runs, it wipes what has expired.
func NewJournal(path string) *Journal {
	j := &Journal{path: path, now: time.Now}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.sweep = time.AfterFunc(3*time.Second, j.wipeHourly)
	return j
}

func (j *Journal) wipeHourly() {
	if _, err := os.Stat(j.path); err == nil {
		// A reader, or a crash, may have kept an earlier wipe from the write-ahead log.
		err := j.use(context.Background(), func(context.Context, *sql.DB) error {
			j.file.emptyWAL()
			return nil
		})
		if err != nil {
			slog.Warn("expired undo images could not be wiped", "error", err)
		}
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.sweep != nil {
		j.sweep.Reset(time.Hour)
	}
}

func (j *Journal) open() (f *file, err error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.file == nil {
		if j.file, err = openFile(j.path, "undo journal", journalMigrations, "synchronous(FULL)"); err != nil {
			return nil, err
		}
		j.file.db.SetMaxOpenConns(1)
	}
	return j.file, nil
}

// use does some work on the file, once nothing expired is left in it.
func (j *Journal) use(ctx context.Context, work func(context.Context, *sql.DB) error) error {
	f, err := j.open()
	if err != nil {
		return err
	}
	var expired bool
	oldest := j.now().Add(-storage.UndoRetention).UnixMilli()
	err = f.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM writes WHERE time < ?)", oldest).Scan(&expired)
	if err == nil && expired {
		err = j.wipe(ctx, "DELETE FROM writes WHERE time < ?", oldest)
	}
	if err == nil {
		err = work(ctx, f.db)
	}
	return f.explain(err)
}

// wipe runs a statement that removes images, and then clears them from the write-ahead log too.
func (j *Journal) wipe(ctx context.Context, statement string, args ...any) error {
	_, err := j.file.db.ExecContext(ctx, statement, args...)
	if err == nil {
		j.file.emptyWAL() // or else the hourly sweep does
	}
	return err
}

const journalUsageQuery = `SELECT
	(SELECT coalesce(sum(rows), 0) FROM unapproved WHERE connection_id = ? AND identity = ? AND time >= ?),
	(page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`

func (j *Journal) windowStart() int64 { return j.now().Add(-storage.UpdateWindow).UnixMilli() }

// Usage returns what an identity's next write on a connection starts from.
func (j *Journal) Usage(ctx context.Context, connectionID, identity string) (usage storage.JournalUsage, err error) {
	err = j.use(ctx, func(ctx context.Context, db *sql.DB) error {
		row := db.QueryRowContext(ctx, journalUsageQuery, connectionID, identity, j.windowStart())
		return row.Scan(&usage.UnapprovedRows, &usage.Bytes)
	})
	return usage, err
}

// Save stores a write durably and gives it its ID, unless that would pass a limit.
func (j *Journal) Save(ctx context.Context, write *storage.Write, charge storage.WriteCharge) error {
	return j.use(ctx, func(ctx context.Context, db *sql.DB) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		id, err := j.insert(tx, write, charge)
		if err == nil {
			err = tx.Commit()
		}
		if err == nil {
			write.ID = id
		}
		return err
	})
}

func (j *Journal) insert(tx *sql.Tx, w *storage.Write, charge storage.WriteCharge) (id int64, err error) {
	_, err = tx.Exec("DELETE FROM unapproved WHERE time < ? OR ? AND connection_id = ? AND identity = ?",
		j.windowStart(), charge.Approved, w.ConnectionID, w.Identity)
	if err != nil {
		return 0, err
	}
	var usage storage.JournalUsage
	row := tx.QueryRow(journalUsageQuery, w.ConnectionID, w.Identity, j.windowStart())
	if err := row.Scan(&usage.UnapprovedRows, &usage.Bytes); err != nil {
		return 0, err
	}
	counts := !charge.Approved && charge.Rows > 0
	tooManyRows := counts && usage.UnapprovedRows+charge.Rows > charge.MaxRows
	if tooManyRows || w.Images != nil && usage.Bytes >= charge.MaxBytes {
		return 0, storage.ErrJournalLimit
	}
	row = tx.QueryRow(`INSERT INTO writes (time, connection_id, connection, identity, place, tool, sql, rows, obstacle,
		images) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
		w.Time.UnixMilli(), w.ConnectionID, w.Connection, w.Identity, w.Place, w.Tool, w.SQL, w.Rows, w.Obstacle,
		w.Images)
	if err := row.Scan(&id); err != nil || !counts {
		return id, err
	}
	_, err = tx.Exec("INSERT INTO unapproved VALUES (?, ?, ?, ?, ?)",
		id, w.Time.UnixMilli(), w.ConnectionID, w.Identity, charge.Rows)
	return id, err
}

// writeColumns are what scanWrite reads, but for the images. A write that is marked undone and still has its images
// was only set aside.
const writeColumns = `id, time, connection_id, connection, identity, place, tool, sql, rows, obstacle,
	CASE WHEN NOT undone THEN 0 WHEN typeof(images) = 'null' THEN 2 ELSE 1 END`

func scanWrite(row interface{ Scan(...any) error }) (*storage.Write, error) {
	var w storage.Write
	var millis int64
	err := row.Scan(&w.ID, &millis, &w.ConnectionID, &w.Connection, &w.Identity, &w.Place, &w.Tool, &w.SQL, &w.Rows,
		&w.Obstacle, &w.State, &w.Images)
	w.Time = time.UnixMilli(millis)
	return &w, err
}

// Load returns the write with that ID.
func (j *Journal) Load(ctx context.Context, id int64) (write *storage.Write, err error) {
	err = j.use(ctx, func(ctx context.Context, db *sql.DB) error {
		write, err = scanWrite(db.QueryRowContext(ctx, "SELECT "+writeColumns+", images FROM writes WHERE id = ?", id))
		if errors.Is(err, sql.ErrNoRows) {
			return fault.New(fault.Invalid, "there is no write with the undo number %d", id).
				WithHint("Writes can be undone for seven days.").WithID("undo.unknownNumber")
		}
		return err
	})
	return write, err
}

// List returns the writes of one connection, or of all for an empty ID, newest first and without their images.
func (j *Journal) List(ctx context.Context, connectionID string) (writes []*storage.Write, err error) {
	err = j.use(ctx, func(ctx context.Context, db *sql.DB) error {
		query := "SELECT " + writeColumns + ", NULL FROM writes WHERE ? IN ('', connection_id) ORDER BY id DESC"
		rows, err := db.QueryContext(ctx, query, connectionID)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			write, err := scanWrite(rows)
			if err != nil {
				return err
			}
			writes = append(writes, write)
		}
		return rows.Err()
	})
	return writes, err
}

// MarkUndone wipes the images of a write that was undone.
func (j *Journal) MarkUndone(ctx context.Context, id int64) error {
	return j.use(ctx, func(ctx context.Context, _ *sql.DB) error {
		return j.wipe(ctx, "UPDATE writes SET undone = 1, images = NULL WHERE id = ?", id)
	})
}

// Discard forgets a write that never took effect, and takes its rows off the count.
func (j *Journal) Discard(ctx context.Context, id int64) error {
	return j.use(ctx, func(ctx context.Context, db *sql.DB) error {
		if _, err := db.ExecContext(ctx, "DELETE FROM unapproved WHERE write_id = ?", id); err != nil {
			return err
		}
		return j.wipe(ctx, "DELETE FROM writes WHERE id = ?", id)
	})
}

// SetAside marks a write if no later one of its connection stands, and reports whether it did.
func (j *Journal) SetAside(ctx context.Context, id int64) (marked bool, err error) {
	err = j.use(ctx, func(ctx context.Context, db *sql.DB) error {
		result, err := db.ExecContext(ctx, `UPDATE writes SET undone = 1 WHERE id = ? AND NOT EXISTS (SELECT 1
			FROM writes later WHERE later.id > writes.id AND later.connection_id = writes.connection_id
			AND NOT later.undone)`, id)
		if err != nil {
			return err
		}
		count, err := result.RowsAffected()
		marked = count > 0
		return err
	})
	return marked, err
}

// Close closes the file.
func (j *Journal) Close() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.sweep != nil {
		j.sweep.Stop()
		j.sweep = nil
	}
	if j.file == nil {
		return nil
	}
	return j.file.close()
}

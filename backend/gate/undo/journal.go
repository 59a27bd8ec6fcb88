// Package undo keeps the images of writes for a time, and takes writes back.
package undo

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/gob"
	"errors"
	"os"
	"sync"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Keep is how long a write can be undone.
const Keep = 7 * 24 * time.Hour

var migrations = []string{`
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
CREATE INDEX writes_time ON writes (time);`}

// Entry is one write.
type Entry struct {
	ID           int64
	Time         time.Time
	ConnectionID string
	Connection   string
	// Place is where the connection led at the time.
	Place     string
	Tool, SQL string
	Rows      int64
	// Obstacle says why it cannot be undone. It is empty when it can.
	Obstacle string
	Undone   bool
	Tables   []*change.Table
}

// storedTable and storedRow are the format of an entry's images. Gob keeps text that is not UTF-8.
type storedTable struct {
	Schema, Name             string
	Columns, Key, Maintained []string
	Rows                     []storedRow
}

type storedRow struct {
	Before, After []string
	Depth         int
	Follows       bool
}

// Journal is undo.db.
type Journal struct {
	// Now is the clock.
	Now func() time.Time

	path  string
	mutex sync.Mutex
	db    *sql.DB
	sweep *time.Timer
}

// NewJournal opens the file when it is first needed. While a process runs, it wipes what has expired.
func NewJournal(path string) *Journal {
	j := &Journal{Now: time.Now, path: path}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.sweep = time.AfterFunc(3*time.Second, j.wipeHourly)
	return j
}

func (j *Journal) wipeHourly() {
	if _, err := os.Stat(j.path); err == nil {
		if db, err := j.open(); err == nil { // whoever next uses the journal is told of a failure
			_, _ = db.Exec(emptyLog) // a reader, or a crash, may have kept an earlier wipe from it
		}
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.sweep != nil {
		j.sweep.Reset(time.Hour)
	}
}

// open returns the file with nothing expired in it.
func (j *Journal) open() (*sql.DB, error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.db == nil {
		db, err := storage.OpenFile(j.path, "undo journal", migrations)
		if err != nil {
			return nil, err
		}
		db.SetMaxOpenConns(1)
		j.db = db
	}
	if _, err := j.db.Exec("PRAGMA secure_delete = ON; PRAGMA synchronous = FULL"); err != nil {
		return nil, j.failed(err)
	}
	return j.db, j.wipe("DELETE FROM writes WHERE time < ?", j.Now().Add(-Keep).UnixMilli())
}

const emptyLog = "PRAGMA wal_checkpoint(TRUNCATE)"

// wipe removes images from the file and from its write-ahead log.
func (j *Journal) wipe(statement string, args ...any) error {
	result, err := j.db.Exec(statement, args...)
	if err != nil {
		return j.failed(err)
	}
	if wiped, _ := result.RowsAffected(); wiped > 0 {
		_, err = j.db.Exec(emptyLog)
	}
	return j.failed(err)
}

func (j *Journal) failed(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Unavailable, "the undo store cannot be used: %v", err).
		WithHint("The operator should check that its disk has room and that undo.db is whole.")
}

// Save stores an entry durably, and gives it its number.
func (j *Journal) Save(ctx context.Context, entry *Entry) error {
	db, err := j.open()
	if err != nil {
		return err
	}
	tables := make([]storedTable, len(entry.Tables))
	for i, t := range entry.Tables {
		tables[i] = storedTable{Schema: t.Object.Schema, Name: t.Object.Name, Columns: t.Columns, Key: t.Key, Maintained: t.Maintained}
		for _, row := range t.Rows {
			tables[i].Rows = append(tables[i].Rows, storedRow{row.Before, row.After, row.Depth, row.Follows})
		}
	}
	var images bytes.Buffer
	if err := gob.NewEncoder(&images).Encode(tables); err != nil {
		return err
	}
	entry.Time = j.Now()
	return j.failed(db.QueryRow(`INSERT INTO writes (time, connection_id, connection, place, tool, sql, rows, obstacle, images)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`, entry.Time.UnixMilli(), entry.ConnectionID, entry.Connection, entry.Place,
		entry.Tool, entry.SQL, entry.Rows, entry.Obstacle, images.Bytes()).Scan(&entry.ID))
}

// Last stands for the newest write that has not been undone or set aside.
const Last = 0

// Load returns the entry with that number.
func (j *Journal) Load(ctx context.Context, id int64) (*Entry, error) {
	db, err := j.open()
	if err != nil {
		return nil, err
	}
	var (
		entry  Entry
		millis int64
		images []byte
	)
	err = db.QueryRow(`SELECT id, time, connection_id, connection, place, tool, sql, rows, obstacle, images IS NULL, images FROM writes
		WHERE id = coalesce(nullif(?, 0), (SELECT max(id) FROM writes WHERE NOT undone))`, id).Scan(&entry.ID, &millis,
		&entry.ConnectionID, &entry.Connection, &entry.Place, &entry.Tool, &entry.SQL, &entry.Rows, &entry.Obstacle, &entry.Undone, &images)
	switch {
	case errors.Is(err, sql.ErrNoRows) && id == Last:
		return nil, fault.New(fault.Invalid, "there is no write to undo").WithHint("Writes can be undone for seven days.")
	case errors.Is(err, sql.ErrNoRows):
		return nil, fault.New(fault.Invalid, "there is no write with the undo number %d", id).WithHint("Writes can be undone for seven days.")
	case err != nil:
		return nil, j.failed(err)
	}
	entry.Time = time.UnixMilli(millis)
	var tables []storedTable
	if !entry.Undone {
		err = gob.NewDecoder(bytes.NewReader(images)).Decode(&tables)
	}
	for _, stored := range tables {
		object := policy.Object{Kind: policy.Table, Schema: stored.Schema, Name: stored.Name}
		t := &change.Table{Object: object, Columns: stored.Columns, Key: stored.Key, Maintained: stored.Maintained}
		for _, row := range stored.Rows {
			t.Rows = append(t.Rows, &change.Row{Before: row.Before, After: row.After, Depth: row.Depth, Follows: row.Follows})
		}
		entry.Tables = append(entry.Tables, t)
	}
	return &entry, j.failed(err)
}

// Retire wipes the images of a write that was undone, or that never committed.
func (j *Journal) Retire(ctx context.Context, id int64) error {
	if _, err := j.open(); err != nil {
		return err
	}
	return j.wipe("UPDATE writes SET undone = 1, images = NULL WHERE id = ?", id)
}

// SetAside has Last pass over the newest write, and reports whether that is this one. Its images stay until they
// expire, as a write that seems never to have committed may be about to.
func (j *Journal) SetAside(ctx context.Context, id int64) (newest bool, err error) {
	db, err := j.open()
	if err != nil {
		return false, err
	}
	result, err := db.Exec("UPDATE writes SET undone = 1 WHERE id = ? AND id >= (SELECT coalesce(max(id), 0) FROM writes WHERE NOT undone)", id)
	if err != nil {
		return false, j.failed(err)
	}
	count, err := result.RowsAffected()
	return count > 0, j.failed(err)
}

// Close closes the file.
func (j *Journal) Close() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.sweep != nil {
		j.sweep.Stop()
		j.sweep = nil
	}
	if j.db == nil {
		return nil
	}
	return j.db.Close()
}

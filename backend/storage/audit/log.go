// Package audit keeps the hash-chained record of every call and every change.
package audit

import (
	"context"
	"errors"
	"sync"
	"time"

	"drawbridge/backend/storage"
)

// An index would add a page to every append. In its place, each full block of records gets a few summary rows,
// which answer counts and tell a search which blocks to skip.
var migrations = []string{`
	CREATE TABLE records (
		id          INTEGER PRIMARY KEY,
		time        INTEGER NOT NULL, -- Unix microseconds
		connection  TEXT NOT NULL,
		tool        TEXT NOT NULL,
		outcome     TEXT NOT NULL,
		client      TEXT NOT NULL,
		identity    TEXT NOT NULL,
		role        TEXT NOT NULL,
		row_count   INTEGER NOT NULL,
		duration_ms REAL NOT NULL,
		follows     INTEGER NOT NULL,
		undo        INTEGER NOT NULL,
		hash        TEXT NOT NULL,
		objects     TEXT NOT NULL,
		detail      TEXT NOT NULL,
		sql         TEXT NOT NULL
	) STRICT;
	CREATE TABLE summaries (
		block      INTEGER NOT NULL,
		connection TEXT NOT NULL,
		tool       TEXT NOT NULL,
		outcome    TEXT NOT NULL,
		records    INTEGER NOT NULL,
		earliest   INTEGER NOT NULL,
		latest     INTEGER NOT NULL,
		PRIMARY KEY (block, connection, tool, outcome)
	) STRICT, WITHOUT ROWID`,
}

// blockSize is part of the format: block b holds the records after b*blockSize, up to (b+1)*blockSize.
const blockSize = 512

func blockOf(id int64) int64 { return (id - 1) / blockSize }

// Log is audit.db. It is safe for concurrent use, and several processes can append at once.
type Log struct {
	file *storage.File

	mu     sync.Mutex // keeps Close from the writer
	writer *storage.Held
	// head is the last record, for as long as the stamp shows that nobody else has committed.
	head  Head
	stamp storage.Stamp
}

// Open opens the log, creating it if need be.
func Open(path string) (*Log, error) {
	file, err := storage.NewFile(path, "audit log", migrations)
	if err != nil {
		return nil, err
	}
	l := &Log{file: file}
	if l.writer, err = file.Hold(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if err := l.writer.Script(quickCommits + writerSettings); err != nil {
		return nil, errors.Join(file.Explain(err), l.Close())
	}
	return l, nil
}

// Close closes the log.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writer.Close()
	return l.file.Close()
}

const (
	// An append touches only the last pages, so a larger cache would fill with ones that are never read again.
	writerSettings = "; PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = 128"
	quickCommits   = "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = 0"
	durableCommits = "PRAGMA synchronous = FULL; PRAGMA fullfsync = 1"
)

// Append adds a record, and sets its ID, its Hash and, unless it has one, its Time. When it returns, the record
// survives the death of this process, though not yet a power cut.
func (l *Log) Append(ctx context.Context, record *Record) error { return l.append(false, record) }

// AppendDurably is Append that also waits for the disk.
func (l *Log) AppendDurably(ctx context.Context, record *Record) error { return l.append(true, record) }

func (l *Log) append(durable bool, record *Record) error {
	return l.write(durable, func() error {
		insert := func() error { return l.insert(record) }
		if l.writer.Moved(&l.stamp) || (l.head.ID+1)%blockSize == 0 {
			return l.transact(insert)
		}
		return insert() // with the format and the head known and no summary due, it is one statement
	})
}

func (l *Log) write(durable bool, change func() error) error {
	unlock, err := l.file.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.file.Check(); err != nil {
		return err
	}
	if durable {
		if err := l.writer.Script(durableCommits); err != nil {
			return l.file.Explain(err)
		}
		defer func() { _ = l.writer.Script(quickCommits) }()
	}
	err = change()
	if l.writer.Moved(&l.stamp); err != nil {
		_ = l.writer.Run("ROLLBACK")
		l.stamp = storage.Stamp{}
	}
	return l.file.Explain(err)
}

func (l *Log) transact(change func() error) error {
	var format int64
	if err := l.writer.Run("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	if err := l.writer.Run("PRAGMA user_version", &format); err != nil {
		return err
	}
	if err := l.file.CheckFormat(format); err != nil {
		return err
	}
	l.head = Head{}
	if err := l.writer.Run(headQuery, &l.head.ID, &l.head.Hash); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return l.writer.Run("COMMIT")
}

func (l *Log) insert(record *Record) error {
	if record.Time.IsZero() {
		record.Time = time.Now()
	}
	r, err := rowOf(record)
	if err != nil {
		return err
	}
	r.ID = l.head.ID + 1
	r.Hash = r.hashAfter(l.head.Hash)
	err = l.writer.Run("INSERT INTO records ("+columns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", r.values()...)
	if err == nil && r.ID%blockSize == 0 {
		err = l.summarise(blockOf(r.ID))
	}
	if err == nil {
		record.ID, record.Hash, l.head = r.ID, r.Hash, Head{r.ID, r.Hash}
	}
	return err
}

const headQuery = "SELECT id, hash FROM records ORDER BY id DESC LIMIT 1"

// summarise does nothing for a block that is not full.
func (l *Log) summarise(block int64) error {
	return l.writer.Run(`REPLACE INTO summaries SELECT ?1, connection, tool, outcome, count(*), min(time), max(time)
		FROM records WHERE id > ?2 AND id <= ?3 AND ?3 <= (SELECT max(id) FROM records) GROUP BY connection, tool, outcome`,
		block, block*blockSize, (block+1)*blockSize)
}

package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"drawbridge/backend/storage/audit"
)

// blockSize is part of the format: block b holds the records after b*blockSize, up to (b+1)*blockSize.
const blockSize = 512

func blockOf(id int64) int64 { return (id - 1) / blockSize }

// Log is audit.db. It is safe for concurrent use, and several processes can append at once.
type Log struct {
	file *file

	mu     sync.Mutex // guards what follows
	writer *dedicatedConn
	// head is the last record, for as long as the writer's data version stays at headVersion.
	head        audit.Head
	headVersion int64
}

const unknownVersion = -1

const (
	// An append touches only the last pages, so a larger cache would fill with ones that are never read again.
	writerSettings = "PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = 128; "
	quickCommits   = "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = 0"
	durableCommits = "PRAGMA synchronous = FULL; PRAGMA fullfsync = 1"
)

// OpenLog opens the log, creating it if need be.
func OpenLog(path string) (*Log, error) {
	f, writer, err := openWithConn(path, "audit log", logMigrations)
	if err != nil {
		return nil, err
	}
	l := &Log{file: f, writer: writer, headVersion: unknownVersion}
	if err := writer.script(writerSettings + quickCommits); err != nil {
		return nil, errors.Join(f.explain(err), l.Close())
	}
	return l, nil
}

// Close closes the log.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writer.close()
	return l.file.close()
}

// Append adds a record, and sets its ID, its Hash and, unless it has one, its Time. When it returns, the record
// survives the death of this process, though not yet a power cut. It waits for at most lockTimeout, whatever the
// context says.
func (l *Log) Append(_ context.Context, record *audit.Record) error {
	return l.write(func() error { return l.append(record) })
}

// AppendDurably is Append that also waits for the disk.
func (l *Log) AppendDurably(_ context.Context, record *audit.Record) error {
	return l.writeDurably(func() error { return l.append(record) })
}

func (l *Log) append(record *audit.Record) error {
	version, err := l.writer.dataVersion()
	if err != nil {
		return err
	}
	if version == l.headVersion && (l.head.ID+1)%blockSize != 0 {
		return l.insert(record) // the format and the head are known, and no summary is due
	}
	l.headVersion = version
	return l.transact(func() error { return l.insert(record) })
}

func (l *Log) write(change func() error) error {
	unlock, err := l.file.lock()
	if err != nil {
		return err
	}
	defer unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.file.check(); err != nil {
		return err
	}
	if err = change(); err != nil {
		l.headVersion = unknownVersion
	}
	return l.file.explain(err)
}

func (l *Log) writeDurably(change func() error) error {
	return l.write(func() error {
		if err := l.writer.script(durableCommits); err != nil {
			return err
		}
		defer func() { _ = l.writer.script(quickCommits) }()
		return change()
	})
}

// transact runs change in a transaction, after checking the format and reading the head.
func (l *Log) transact(change func() error) (err error) {
	if err := l.writer.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = l.writer.exec("ROLLBACK")
		}
	}()
	var format int64
	if err := l.writer.scan("PRAGMA user_version", &format); err != nil {
		return err
	}
	if err := l.file.checkFormat(format); err != nil {
		return err
	}
	l.head = audit.Head{}
	if err := l.writer.scan(headQuery, &l.head.ID, &l.head.Hash); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return l.writer.exec("COMMIT")
}

const (
	headQuery     = "SELECT id, hash FROM records ORDER BY id DESC LIMIT 1"
	recordColumns = "id, time, connection, connection_id, tool, outcome, client, identity, role, row_count, " +
		"duration_ms, follows, undo, hash, objects, detail, sql"
)

func recordTargets(r *audit.Row) []any {
	return []any{
		&r.ID, &r.Micros, &r.Connection, &r.ConnectionID, &r.Tool, &r.Outcome, &r.Client, &r.Identity, &r.Role, &r.Rows,
		&r.DurationMS, &r.Follows, &r.Undo, &r.Hash, &r.ObjectsJSON, &r.Detail, &r.SQL,
	}
}

func (l *Log) insert(record *audit.Record) error {
	r, err := audit.NewRow(record, l.head)
	if err != nil {
		return err
	}
	const query = "INSERT INTO records (" + recordColumns + ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"
	err = l.writer.exec(query,
		r.ID, r.Micros, r.Connection, r.ConnectionID, r.Tool, r.Outcome, r.Client, r.Identity, r.Role, r.Rows,
		r.DurationMS, r.Follows, r.Undo, r.Hash, r.ObjectsJSON, r.Detail, r.SQL)
	if err == nil && r.ID%blockSize == 0 {
		err = l.summarise(blockOf(r.ID))
	}
	if err != nil {
		return err
	}
	record.ID, record.Hash = r.ID, r.Hash
	l.head = r.Head()
	return nil
}

// summarise does nothing for a block that is not full.
func (l *Log) summarise(block int64) error {
	return l.writer.exec(`REPLACE INTO summaries
		SELECT ?1, connection, connection_id, tool, outcome, count(*), min(time), max(time) FROM records
		WHERE id > ?2 AND id <= ?3 AND ?3 <= (SELECT max(id) FROM records)
		GROUP BY connection, connection_id, tool, outcome`,
		block, block*blockSize, (block+1)*blockSize)
}

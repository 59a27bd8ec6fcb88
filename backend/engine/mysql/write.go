package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/fault"
)

// transaction is a session whose connection may write until it ends.
type transaction struct {
	*session
	mode           grammar.Mode // the session's just now
	effectsChecked int          // how many of the facts behind Effects were checked already
}

// Write implements engine.Engine.
func (e *Engine) Write(ctx context.Context) (engine.Transaction, error) {
	s, err := e.startSession(ctx)
	if err != nil {
		return nil, err
	}
	s.writing, s.begun = true, true
	t := &transaction{session: s, mode: s.server.mode}
	// DDL commits, and then runs under the session's setting, so that is the one to change.
	definitionWait := wholeSeconds(engine.LockTimeout)
	rowWait := definitionWait
	if s.server.mariaDB && !s.server.rollsBackOnTimeout { // see retryWhileLocked
		rowWait = 0
	}
	limits := waitLimits(definitionWait, rowWait, engine.SilenceTimeout)
	_, err = s.ask(ctx, "SET SESSION TRANSACTION READ WRITE", "SET "+limits, "START TRANSACTION")
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close implements engine.Session. It pins the settings again, as a trusted trigger may have changed any.
func (t *transaction) Close() {
	if c := t.conn; !t.closed && !t.lost && !c.busy {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		defer cancel()
		// Waiting for these shows that the locks are gone, and that no read can follow on a writable session.
		reset := append(c.rollback(), t.engine.settings(t.server), "SET SESSION TRANSACTION READ ONLY")
		_, err := t.ask(ctx, reset...)
		c.broken = c.broken || err != nil
		c.noteRollback()
	}
	t.session.Close()
}

// retryWhileLocked repeats a statement that gives up at once on a locked row, for engine.LockTimeout. A transaction
// that never waits in a lock's queue cannot be part of a deadlock, in which the server might roll back the
// application's transaction and not ours.
func retryWhileLocked(attempt func() (mayRetry bool, err error)) error {
	deadline := time.Now().Add(engine.LockTimeout)
	for pause := time.Millisecond; ; pause = min(2*pause, 16*time.Millisecond) {
		mayRetry, err := attempt()
		if !mayRetry || !asServerError(err).is(erLockWaitTimeout, erLockNoWait) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// write runs a statement under an sql_mode. Send is conn.exec, or conn.fetch for a statement with rows.
//
// The catalogue is locked and checked first. What no lock holds still is checked again behind the statement.
func (t *transaction) write(ctx context.Context, mode grammar.Mode, st statement, send sender) (a answer, err error) {
	var behind []fact
	if !isDDL(st.sql) { // which makes its own "no such object" untrue, and cannot be rolled back
		behind = append(t.unlockedFacts(), t.effects[t.effectsChecked:]...)
	}
	err = t.exchange(ctx, func(c *conn) error {
		var settings []string
		if mode != t.mode {
			settings = []string{"SET sql_mode = '" + string(mode) + "'"}
		}
		if err := t.lockAndVerify(settings...); err != nil {
			return err
		}
		t.mode = mode
		wrapped, err := t.complete(st)
		if err != nil {
			return err
		}
		failed := retryWhileLocked(func() (mayRetry bool, err error) {
			a, err = send(c, wrapped)
			return !t.server.rollsBackOnTimeout && !t.touchesNonTransactional(), err
		})
		if c.broken {
			return failed
		}
		err = t.checkFacts(c.ask, behind)
		if errors.Is(err, engine.ErrStale) && t.touchesNonTransactional() {
			return fault.New(fault.Changed,
				"a table's definition changed during the write, and part of the write cannot be rolled back")
		}
		return cmp.Or(err, failed)
	})
	if err == nil {
		t.effectsChecked = len(t.effects)
	}
	return a, err
}

type sender func(*conn, statement) (answer, error)

// complete writes a statement's secrets and instants.
func (t *transaction) complete(st statement) (statement, error) {
	st, err := t.writeSecrets(st)
	if err != nil {
		return st, err
	}
	sql, prelude, err := storeInstants(t.server, st.sql)
	if err != nil || prelude == "" {
		return statement{sql: sql}, err
	}
	return statement{sql: "BEGIN NOT ATOMIC " + prelude + sql + "\n; END"}, t.conn.checkSingle(st.sql)
}

func isDDL(sql string) bool {
	verb, _, _ := strings.Cut(sql, " ")
	return verb == "CREATE" || verb == "GRANT" || verb == "REVOKE"
}

func (t *transaction) touchesNonTransactional() bool {
	return t.usesAny(func(e *entry) bool { return e.relation != nil && e.relation.NonTransactional })
}

// restoring lets an undo write back what was stored under a laxer sql_mode.
const restoring grammar.Mode = ",NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES"

// Exec implements engine.Transaction.
func (t *transaction) Exec(ctx context.Context, query engine.Query) (int64, error) {
	st, err := t.bind(query)
	if err != nil {
		return 0, err
	}
	mode := t.server.mode
	if query.Restores {
		mode += restoring
	} else if !strings.Contains(query.SQL, "-00") { // a row's key may hold a zero date that the server now refuses
		mode += t.server.zeroDates
	}
	if t.server.mariaDB && !isDDL(st.sql) { // SET a = b, b = a swaps, as in standard SQL
		mode += ",SIMULTANEOUS_ASSIGNMENT"
	}
	written, err := t.write(ctx, mode, st, (*conn).exec)
	if fault.Is(err, fault.Unavailable) && isDDL(st.sql) {
		return 0, engine.BrokenCommit(err)
	}
	return written.affected, err
}

// TracksInsert implements engine.Catalog. MySQL has no RETURNING, so there each part of the key must be given,
// or be the table's identity.
func (s *session) TracksInsert(table *engine.Relation, columns []string, fromQuery bool) bool {
	if len(table.Key) == 0 || table.NonTransactional {
		return false
	} else if s.server.mariaDB {
		return true
	}
	return !fromQuery && !slices.ContainsFunc(table.Key, func(part string) bool {
		return indexFold(columns, part) < 0 && !table.Column(part).Identity
	})
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// Insert implements engine.Transaction.
func (t *transaction) Insert(ctx context.Context, insertion engine.Insertion) (int64, [][]string, error) {
	table, source := insertion.Table, insertion.Source
	if source == "" {
		source = "VALUES ()"
	}
	sql := engine.InsertInto(t.engine, table, insertion.Columns) + source
	st, err := t.bind(engine.Query{SQL: sql, Args: insertion.Args})
	if err != nil {
		return 0, nil, err
	}
	mode := t.server.mode + t.server.zeroDates
	switch {
	case !t.TracksInsert(table, insertion.Columns, insertion.FromQuery):
		written, err := t.write(ctx, mode, st, (*conn).exec)
		return written.affected, nil, err
	case !t.server.mariaDB:
		return t.insertAndFind(ctx, insertion, mode, st)
	}
	st.sql += "\nRETURNING " + engine.KeyLiterals(t.engine, table)
	written, err := t.write(ctx, mode, st, (*conn).fetch)
	return int64(len(written.rows)), written.rows, err
}

// insertAndFind works out the new keys from the given values and the identity, and reads them back.
func (t *transaction) insertAndFind(
	ctx context.Context, insertion engine.Insertion, mode grammar.Mode, whole statement,
) (int64, [][]string, error) {
	table := insertion.Table
	rows := [][]string{{}}
	if width := len(insertion.Columns); width > 0 {
		literals := make([]string, len(insertion.Args))
		for i, value := range insertion.Args {
			literals[i], _ = formatValue(value) // bind has accepted it
		}
		rows = slices.Collect(slices.Chunk(literals, width))
	}
	keys, generated := givenKeys(table, insertion.Columns, rows)
	find := func(keys [][]string) string {
		return "SELECT " + engine.KeyLiterals(t.engine, table) + " FROM " + engine.Qualified(t.engine, table.Object) +
			" WHERE " + t.engine.KeyIn(engine.QuoteAll(t.engine, table.Key), keys)
	}
	given := slices.DeleteFunc(slices.Clone(keys), func(key []string) bool { return slices.Contains(key, "") })
	before, err := t.must(ctx, find(given), "SELECT @@auto_increment_increment LIMIT 1")
	if err != nil {
		return 0, nil, err
	}
	step, _ := strconv.ParseUint(before[1].cell(0, 0), 10, 64)
	// One statement's identities are consecutive only when the server makes them all.
	rowByRow := generated > 0 && generated < len(rows)
	var id uint64
	for i, key := range keys {
		id += step
		if st := whole; rowByRow || i == 0 {
			if rowByRow {
				st = statement{sql: engine.InsertInto(t.engine, table, insertion.Columns) + engine.Values(rows[i:i+1])}
			}
			written, err := t.write(ctx, mode, st, (*conn).exec)
			if err != nil {
				return 0, nil, err
			}
			id = written.insertID
		}
		if part := slices.Index(key, ""); part >= 0 {
			key[part] = strconv.FormatUint(id, 10)
		}
	}
	found, err := t.must(ctx, find(keys))
	if err != nil {
		return 0, nil, err
	}
	if len(before[0].rows) > 0 || len(found[0].rows) != len(rows) {
		return 0, nil, fault.New(fault.Refused,
			"the database changed the keys of the new rows, so the insert could not be undone").
			WithHint("Give each key exactly as it will be stored, or leave out one that a trigger sets.")
	}
	return int64(len(rows)), found[0].rows, nil
}

// givenKeys has the empty string for an identity that the server will make, and counts those.
func givenKeys(table *engine.Relation, columns []string, rows [][]string) (keys [][]string, generated int) {
	for _, row := range rows {
		key := make([]string, len(table.Key))
		for i, part := range table.Key {
			column := table.Column(part)
			if at := indexFold(columns, part); at >= 0 {
				key[i] = row[at]
			}
			switch {
			case column.Identity && slices.Contains([]string{"", "NULL", "0", "'0'", "false"}, key[i]):
				key[i] = ""
				generated++
			case column.Class == engine.TextClass && key[i][0] != '\'' && !strings.HasPrefix(column.Type, "enum"):
				key[i] = "CONCAT(" + key[i] + ")" // or the texts would be compared as numbers
			}
		}
		keys = append(keys, key)
	}
	return keys, generated
}

// Restore implements engine.Transaction.
func (t *transaction) Restore(ctx context.Context, table *engine.Relation, columns []string, rows [][]string) error {
	for values := range engine.ValuesInBatches(rows, len(rows), min(t.server.maxPacket/2, 1<<20)) {
		sql := engine.InsertInto(t.engine, table, columns) + values
		if len(sql) >= t.server.maxPacket {
			return errTooLarge(t.server.maxPacket)
		}
		if _, err := t.write(ctx, t.server.mode+restoring, statement{sql: sql}, (*conn).exec); err != nil {
			return err
		}
	}
	return nil
}

// Commit implements engine.Transaction.
func (t *transaction) Commit(ctx context.Context) error {
	return engine.Commit(ctx, t.lost || t.closed, func() error {
		_, err := t.ask(ctx, "COMMIT")
		return err
	})
}

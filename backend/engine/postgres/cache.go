package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/fault"
)

// The cache is a set of facts, each the answer to one question about the catalogue, with a stamp that changes
// when the answer does. A stamp is taken before its answer is read, so a change between the two shows as staleness.

type factKey struct {
	kind         factKind
	schema, name string
}

func keyOf(kind factKind, id oid.OID) factKey { return factKey{kind: kind, name: id.String()} }

type fact struct {
	stamp string
	// heldAt is the server's snapshot at which the stamp was last found to hold, or nil.
	heldAt atomic.Pointer[string]

	json    string // empty for "no such object"
	decoded sync.Once
	value   any
	err     error
}

// stale empties the cache for the call's next attempt.
func (s *session) stale() error {
	s.database.cache.Clear()
	return engine.ErrStale
}

// pinPath keeps users' functions and operators out of our queries, and makes the server qualify every name
// that it prints.
var pinPath = statement{"drawbridge_path", "SET LOCAL search_path = pg_catalog, pg_temp"}

// load puts the facts in the cache, in one round trip if any is missing.
func (s *session) load(ctx context.Context, keys ...factKey) error {
	missing := s.facts.Missing(keys)
	if len(missing) == 0 {
		return nil
	}
	facts, err := s.fetch(ctx, missing)
	for i, fact := range facts {
		s.facts.Add(missing[i], fact)
	}
	return err
}

// fetch reads facts from the server, whatever the cache holds.
func (s *session) fetch(ctx context.Context, keys []factKey) ([]*fact, error) {
	facts := make([]*fact, len(keys))
	for i := range facts {
		facts[i] = &fact{}
	}
	var stamps engine.Strings
	err := s.runInternal(ctx, func(b *batch) {
		asked := newStampQuestion(len(keys))
		for _, key := range keys {
			asked.add(key)
		}
		b.run(asked.statement(), &stamps, asked.arguments(nil, nil)...)
		readAnswers(b, keys, facts, func(i int) bool { return !keys[i].kind.queries().rare })
	})
	if err != nil {
		return nil, err
	}
	if len(stamps.Rows) != len(keys) {
		return nil, s.translate(errBadRow)
	}
	heldAt := s.shareable(stamps.Rows[0][0])
	isPending := func(i int) bool { return keys[i].kind.queries().rare && facts[i].stamp != "" }
	anyPending := false
	for i, row := range stamps.Rows {
		facts[i].stamp = row[1]
		facts[i].heldAt.Store(heldAt)
		if keys[i].kind.queries().answer == "" {
			facts[i].json = row[1]
		}
		anyPending = anyPending || isPending(i)
	}
	if anyPending {
		if err := s.runInternal(ctx, func(b *batch) { readAnswers(b, keys, facts, isPending) }); err != nil {
			return nil, err
		}
	}
	return facts, nil
}

// shareable returns the snapshot if other sessions can rely on it. A write's own changes do not show in its snapshot.
func (s *session) shareable(snapshot string) *string {
	if snapshot == "" || s.begun {
		return nil
	}
	return &snapshot
}

func readAnswers(b *batch, keys []factKey, facts []*fact, wanted func(int) bool) {
	pinned := false
	for kind := range factKinds {
		var schemas, names []string
		into := &answers{}
		for i, key := range keys {
			if key.kind == kind && kind.queries().answer != "" && wanted(i) {
				schemas = append(schemas, key.schema)
				names = append(names, key.name)
				into.facts = append(into.facts, facts[i])
			}
		}
		if len(names) == 0 {
			continue
		}
		if !pinned {
			b.run(pinPath, nil)
			pinned = true
		}
		sql := "SELECT (" + kind.queries().answer + ") " +
			"FROM unnest((SELECT $1::text[]), (SELECT $2::text[])) AS k (schema, name)"
		b.run(statement{fmt.Sprint("drawbridge_answer_", kind), sql}, into, textArray(schemas), textArray(names))
	}
}

// answers is the sink that fills facts, one for each row.
type answers struct{ facts []*fact }

func (*answers) Columns([]string) {}

func (a *answers) Row(cells []engine.Cell) bool {
	a.facts[0].json = string(cells[0].Bytes)
	a.facts = a.facts[1:]
	return true
}

// use returns a fact, and has the session's checks cover it. It is nil for "no such object".
func use[T any](ctx context.Context, s *session, key factKey) (*T, error) {
	f, found := s.facts.Use(key)
	if !found {
		if err := s.load(ctx, key); err != nil {
			return nil, err
		}
		f, _ = s.facts.Use(key)
	}
	return decode[T](f)
}

func decode[T any](f *fact) (*T, error) {
	f.decoded.Do(func() {
		if f.json != "" {
			f.value = new(T)
			f.err = json.Unmarshal([]byte(f.json), f.value)
			f.json = ""
		}
	})
	if f.err != nil {
		return nil, fault.From(f.err)
	}
	value, _ := f.value.(*T)
	return value, nil
}

// check is the sink of a statement that fails unless the facts that a session has used still hold.
type check struct {
	session  *session
	ran      bool
	snapshot string
}

// check adds the statement. While the server's snapshot is the one at which all the facts last held, nothing
// has committed, and it looks at no catalogue.
func (s *session) check(b *batch, role stepRole) *check {
	c := &check{session: s}
	count := s.facts.UsedCount()
	if count == 0 {
		return c
	}
	asked := newStampQuestion(count)
	stamps := make(arrayText, 0, 256+8*count)
	var snapshot []byte
	allHeld := true
	for key, fact := range s.facts.Used() {
		asked.add(key)
		stamps = stamps.add(fact.stamp)
		heldAt := fact.heldAt.Load()
		if heldAt != nil && snapshot == nil {
			snapshot = []byte(*heldAt)
		}
		allHeld = allHeld && heldAt != nil && *heldAt == string(snapshot)
	}
	if !allHeld {
		snapshot = nil
	}
	b.run(asked.statement(), c, asked.arguments(stamps.end(), snapshot)...).role = role
	return c
}

func (*check) Columns([]string) {}

func (c *check) Row(cells []engine.Cell) bool {
	if !c.ran {
		c.ran = true
		c.snapshot = string(cells[0].Bytes)
	}
	return true
}

// recordSuccess lets later checks skip the catalogue while the snapshot stays the same.
func (c *check) recordSuccess() {
	if heldAt := c.session.shareable(c.snapshot); heldAt != nil {
		for _, fact := range c.session.facts.Used() {
			fact.heldAt.Store(heldAt)
		}
	}
}

// stampTemplate gives the snapshot and a stamp for each key. It gives nothing if the snapshot is $5, and fails
// if a stamp is not the one in $4: plain SQL has no way to raise an error but a bad cast. A standby's snapshot
// does not list the transactions in progress, so it proves nothing. The arrays are in subqueries to hide their
// sizes from the planner, which then settles on one plan.
const stampTemplate = `SELECT snapshot, stamp,
  (CASE WHEN stamp <> expected THEN 'the catalogue has changed, and Drawbridge will read it again' END)::@int4
FROM (
  SELECT (SELECT ` + snapshotText + `) AS snapshot, k.expected, coalesce(CASE %s END, '') AS stamp
  FROM ROWS FROM (@unnest((SELECT $1::@text[])), @unnest((SELECT $2::@text[])), @unnest((SELECT $3::@text[])),
    @unnest((SELECT $4::@text[]))) AS k (kind, schema, name, expected)
  WHERE (SELECT coalesce(` + snapshotText + ` <> $5::@text, true))
  OFFSET 0) AS stamps`

const snapshotText = `CASE WHEN NOT @pg_is_in_recovery()
  THEN @concat(@txid_current_snapshot(), @pg_postmaster_start_time(), @current_schemas(true)) END`

// qualify adds the schema to each @name and comparison in SQL of ours that runs under the session's search path.
var qualify = strings.NewReplacer("@", "pg_catalog.", " = ", " OPERATOR(pg_catalog.=) ",
	" <> ", " OPERATOR(pg_catalog.<>) ", " >= ", " OPERATOR(pg_catalog.>=) ").Replace

var stampStatements sync.Map // by the set of kinds

// stampQuestion gathers the keys whose stamps one statement takes.
type stampQuestion struct {
	set                   uint // of the kinds
	kinds, schemas, names arrayText
}

func newStampQuestion(keys int) stampQuestion {
	return stampQuestion{
		kinds: make(arrayText, 0, 5*keys+2), schemas: make(arrayText, 0, 12*keys), names: make(arrayText, 0, 12*keys),
	}
}

func (q *stampQuestion) add(key factKey) {
	q.set |= 1 << key.kind
	q.kinds = q.kinds.add(strconv.Itoa(int(key.kind)))
	q.schemas = q.schemas.add(key.schema)
	q.names = q.names.add(key.name)
}

func (q *stampQuestion) arguments(expected, snapshot []byte) [][]byte {
	return [][]byte{q.kinds.end(), q.schemas.end(), q.names.end(), expected, snapshot}
}

// statement has a branch for just these kinds, as each costs time to start even when it is not taken.
func (q *stampQuestion) statement() statement {
	if known, ok := stampStatements.Load(q.set); ok {
		return known.(statement)
	}
	var branches strings.Builder
	for kind := range factKinds {
		if q.set&(1<<kind) != 0 {
			fmt.Fprintf(&branches, "WHEN k.kind = '%d' THEN (%s)::@text\n", kind, kind.queries().stamp)
		}
	}
	sql := qualify(fmt.Sprintf(stampTemplate, branches.String()))
	made := statement{fmt.Sprint("drawbridge_stamp_", q.set), sql}
	stampStatements.Store(q.set, made)
	return made
}

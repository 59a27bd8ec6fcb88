package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// The cache is a set of facts, each the answer to one question about the catalogue, with a stamp that changes
// when the answer does. A stamp is taken before its answer is read, so a change between the two shows as
// staleness. Each connection has its own cache, which therefore never outlives a server.

const (
	maxFacts = 20_000
	// mostSpare is the largest set of facts whose room is used again. Walking a map costs as much as it ever held.
	mostSpare = 100
)

type factKey struct {
	kind         factKind
	schema, name string
}

func keyOf(kind factKind, id oid) factKey {
	return factKey{kind: kind, name: id.String()}
}

type fact struct {
	stamp string
	epoch uint64 // when the stamp was last found to hold
	json  string // empty for "no such object"
	value any    // json, once it has been decoded
}

// stale forgets everything, on every connection.
func (s *session) stale() error {
	clear(s.conn.facts)
	s.conn.generation = s.pool.generation.Add(1)
	return engine.ErrStale
}

func (c *conn) observe(snapshot string) {
	if snapshot != c.snapshot || snapshot == "" {
		c.snapshot = snapshot
		c.epoch++
	}
}

// pinPath keeps users' functions and operators out of our queries, and makes the server qualify every name
// that it prints.
var pinPath = statement{"drawbridge_path", "SET LOCAL search_path = pg_catalog, pg_temp"}

// load puts the facts in the cache, in one round trip if any is missing.
func (s *session) load(ctx context.Context, keys ...factKey) error {
	var missing []factKey
	var seen map[factKey]bool
	for _, key := range keys {
		if s.used[key] != nil || s.conn.facts[key] != nil || seen[key] {
			continue
		}
		if seen == nil {
			seen = map[factKey]bool{}
		}
		seen[key], missing = true, append(missing, key)
	}
	if len(missing) == 0 {
		return nil
	}
	facts, err := s.fetch(ctx, missing...)
	for i, fact := range facts {
		s.conn.facts[missing[i]] = fact
	}
	return err
}

// fetch reads facts from the server, whatever the cache holds.
func (s *session) fetch(ctx context.Context, keys ...factKey) ([]*fact, error) {
	facts := make([]*fact, len(keys))
	for i := range facts {
		facts[i] = &fact{}
	}
	var stamps engine.Strings
	err := s.aside(ctx, func(b *batch) {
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
		return nil, s.failure(errBadRow)
	}
	s.conn.observe(stamps.Rows[0][0])
	for i, row := range stamps.Rows {
		facts[i].stamp, facts[i].epoch = row[1], s.conn.epoch
		if keys[i].kind.queries().answer == "" {
			facts[i].json = row[1]
		}
	}
	pending := func(i int) bool { return keys[i].kind.queries().rare && facts[i].stamp != "" }
	for i := range keys {
		if pending(i) {
			if err := s.aside(ctx, func(b *batch) { readAnswers(b, keys, facts, pending) }); err != nil {
				return nil, err
			}
			break
		}
	}
	return facts, nil
}

func readAnswers(b *batch, keys []factKey, facts []*fact, wanted func(int) bool) {
	pinned := false
	for kind := range factKinds {
		var schemas, names []string
		into := &answers{}
		for i, key := range keys {
			if key.kind == kind && kind.queries().answer != "" && wanted(i) {
				schemas, names, into.facts = append(schemas, key.schema), append(names, key.name), append(into.facts, facts[i])
			}
		}
		if len(names) == 0 {
			continue
		}
		if !pinned {
			b.run(pinPath, nil)
			pinned = true
		}
		b.run(statement{
			fmt.Sprint("drawbridge_answer_", kind),
			"SELECT (" + kind.queries().answer + ") FROM unnest((SELECT $1::text[]), (SELECT $2::text[])) AS k (schema, name)",
		}, into, textArray(schemas), textArray(names))
	}
}

// answers is the sink that fills facts, one for each row.
type answers struct{ facts []*fact }

func (*answers) Columns([]string) {}

func (a *answers) Row(cells []engine.Cell) bool {
	a.facts[0].json, a.facts = string(cells[0].Bytes), a.facts[1:]
	return true
}

// use returns a fact, and has the session's checks cover it. It is nil for "no such object".
func use[T any](ctx context.Context, s *session, key factKey) (*T, error) {
	f := s.used[key]
	if f == nil {
		if f = s.conn.facts[key]; f == nil {
			if err := s.load(ctx, key); err != nil {
				return nil, err
			}
			f = s.conn.facts[key]
		}
		s.used[key] = f
	}
	return decode[T](f)
}

func decode[T any](f *fact) (*T, error) {
	if f.json != "" {
		value := new(T)
		if err := json.Unmarshal([]byte(f.json), value); err != nil {
			return nil, fault.From(err)
		}
		f.value, f.json = value, ""
	}
	value, _ := f.value.(*T)
	return value, nil
}

// UnmarshalJSON reads a number, which the server puts in quotes.
func (o *oid) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	number, err := strconv.ParseUint(strings.Trim(string(text), `"`), 10, 32)
	*o = oid(number)
	return err
}

// check is the sink of a statement that fails unless the facts that a session has used still hold.
type check struct {
	session  *session
	ran      bool
	snapshot string
}

// check adds the statement. While the server's snapshot is the one at which all the facts last held, nothing
// has committed, and it looks at no catalogue.
func (s *session) check(b *batch) *check {
	c := &check{session: s}
	if len(s.used) == 0 {
		return c
	}
	asked, stamps := newStampQuestion(len(s.used)), make(arrayText, 0, 256+8*len(s.used))
	snapshot := b.conn.snapshot
	for key, fact := range s.used {
		asked.add(key)
		stamps = stamps.add(fact.stamp)
		if fact.epoch != b.conn.epoch {
			snapshot = ""
		}
	}
	var held []byte
	if snapshot != "" {
		held = []byte(snapshot)
	}
	b.run(asked.statement(), c, asked.arguments(stamps.end(), held)...).role = checking
	return c
}

func (*check) Columns([]string) {}

func (c *check) Row(cells []engine.Cell) bool {
	if !c.ran {
		c.ran, c.snapshot = true, string(cells[0].Bytes)
	}
	return true
}

func (c *check) passed() {
	if !c.ran {
		return
	}
	c.session.conn.observe(c.snapshot)
	for _, fact := range c.session.used {
		fact.epoch = c.session.conn.epoch
	}
}

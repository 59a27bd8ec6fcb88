package postgres

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/testkit/testdb"
)

func startRead(t *testing.T, e engine.Engine) engine.Session {
	t.Helper()
	s, err := e.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func resolveOne(t *testing.T, s engine.Session, schema, name string) *engine.Relation {
	t.Helper()
	ref := engine.RelationRef{Name: engine.Name{Schema: schema, Object: name}}
	resolved, err := s.Resolve(t.Context(), &engine.Names{Relations: []engine.RelationRef{ref}},
		engine.ResolveOptions{})
	if err != nil || resolved.Relations[0] == nil {
		t.Fatalf("%s.%s: got %v, %v", schema, name, resolved, err)
	}
	return resolved.Relations[0]
}

func TestSurveyAgreesWithResolve(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE SCHEMA "Odd one"; CREATE SCHEMA unwanted; CREATE TABLE unwanted.t ();
CREATE TYPE mood AS ENUM ('fine'); CREATE TYPE pair AS (a int); CREATE SEQUENCE counter;
CREATE TABLE "Odd one"."a.b" (gone int, b varchar(9), a mood[], PRIMARY KEY (a, b));
ALTER TABLE "Odd one"."a.b" DROP gone;
CREATE TABLE bare (); CREATE TABLE mother (m int); CREATE TABLE child () INHERITS (mother, bare);
CREATE TABLE leaf (n int, id int NOT NULL); CREATE TABLE whole (id int, n int) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF whole DEFAULT PARTITION BY LIST (n); ALTER TABLE part ATTACH PARTITION leaf DEFAULT;
CREATE FOREIGN DATA WRAPPER wrapper; CREATE SERVER remote FOREIGN DATA WRAPPER wrapper;
CREATE FOREIGN TABLE far PARTITION OF whole FOR VALUES IN (1) SERVER remote;
CREATE VIEW plain AS SELECT m FROM mother; CREATE MATERIALIZED VIEW stored AS SELECT 1.5::numeric(3, 1) AS x;
CREATE TABLE unwanted.piece PARTITION OF whole FOR VALUES IN (2); CREATE EXTENSION pg_buffercache;
CREATE TABLE owned (id int); ALTER EXTENSION plpgsql ADD TABLE owned`)
	s := startRead(t, open(t, db.Config))
	surveyed, err := s.Survey(t.Context(), func(schema string) bool { return schema != "unwanted" })
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, got := range surveyed {
		names = append(names, got.Object.Name)
		full := resolveOne(t, s, got.Object.Schema, got.Object.Name)
		want := &engine.Relation{Object: full.Object, ID: full.ID, Ancestors: full.Ancestors, Key: full.Key}
		for _, column := range full.Columns {
			want.Columns = append(want.Columns, engine.Column{Name: column.Name, ID: column.ID, Type: column.Type})
		}
		if got.ID == "" || !reflect.DeepEqual(got, want) {
			t.Errorf("surveyed %+v, resolved %+v", got, want)
		}
	}
	want := strings.Fields("a.b bare child far leaf mother owned part plain stored whole piece")
	if !slices.Equal(names, want) {
		t.Fatalf("got %v", names)
	}
	if odd := surveyed[0]; odd.Columns[0].ID != 2 || !slices.Equal(odd.Key, []string{"a", "b"}) {
		t.Errorf("got %+v", odd)
	}
	if leaf := surveyed[4]; len(leaf.Ancestors) != 2 {
		t.Errorf("got %+v", leaf)
	}
}

func TestVerifyNoticesAChangedIdentity(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE TABLE t (a int, b int); CREATE TABLE twin (a int, b int); CREATE TABLE bare ()")
	e := open(t, db.Config)
	for _, change := range []string{
		"ALTER TABLE t RENAME TO old; ALTER TABLE twin RENAME TO t",
		"DROP TABLE t; CREATE TABLE t (a int, b int)",
		"ALTER TABLE t DROP b, ADD b int",
		"ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME c TO b",
		"ALTER TABLE t INHERIT bare",
		"ALTER TABLE bare RENAME TO parent",
		"ALTER TABLE t NO INHERIT parent",
	} {
		s := startRead(t, e)
		before := resolveOne(t, s, "public", "t")
		db.Exec(t, change)
		if err := s.Verify(t.Context()); !errors.Is(err, engine.ErrStale) {
			t.Errorf("%s: got %v", change, err)
		}
		s.Close()
		s = startRead(t, e)
		if after := resolveOne(t, s, "public", "t"); reflect.DeepEqual(before, after) {
			t.Errorf("%s: still %+v", change, after)
		}
		s.Close()
	}
}

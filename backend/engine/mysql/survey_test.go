package mysql

import (
	"fmt"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

const surveyed = `
	CREATE TABLE plain (b int, a varchar(9), PRIMARY KEY (b, a)); CREATE TABLE Plain (other json);
	CREATE VIEW PLAIN AS SELECT 1;
	CREATE TABLE wide (c1 int, c2 enum('é', 'it''s'), c3 int INVISIBLE, c4 int AS (c1 + 1), c5 bit(3), c6 float,
	c7 blob,
		c8 decimal(5, 2) unsigned, c9 point, c10 set('😀'), c11 timestamp(3) NULL, KEY (c1));
	CREATE TABLE parts (n int) PARTITION BY HASH (n) PARTITIONS 2; CREATE TABLE ` + "`odd-name é`" + ` (n int);
	CREATE TABLE m1 (n int) ENGINE = MyISAM; CREATE TABLE merged (n int) ENGINE = MERGE UNION = (m1);
	CREATE VIEW named (x, y) AS SELECT b, concat(a, 'x') FROM plain; CREATE VIEW stacked AS SELECT y, 1.5 FROM named;
	CREATE TABLE gone (n int); CREATE VIEW broken AS SELECT n FROM gone; DROP TABLE gone`

const surveyedOnMariaDB = `
	CREATE SEQUENCE counter; CREATE TABLE versioned (id int PRIMARY KEY) WITH SYSTEM VERSIONING;
	CREATE TABLE dated (id int PRIMARY KEY, s timestamp(6) AS ROW START, e timestamp(6) AS ROW END,
		PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING;
	CREATE TABLE hashed (body text UNIQUE)`

func outline(r *engine.Relation) string {
	if r == nil {
		return "none"
	}
	text := fmt.Sprintf("%#v", r.Object)
	if r.Object.Kind == policy.View {
		return text
	}
	for _, column := range r.Columns {
		text += ", " + column.Name + " " + column.Type
	}
	return text
}

func TestSurveyAgreesWithResolve(t *testing.T) {
	f := newFixture(t, surveyed)
	if f.isMariaDB() {
		f.db.Exec(t, surveyedOnMariaDB)
	}
	schema := f.db.Schema
	f.db.Exec(t, "CREATE DATABASE "+strings.ToUpper(schema)+"; CREATE TABLE "+strings.ToUpper(schema)+".plain (z int)")
	var names []string
	for row := range strings.SplitSeq(strings.Trim(f.rows("SHOW TABLES"), `["]`), `"],["`) {
		names = append(names, row)
	}
	accounts := map[string]fixture{
		"everything": f,
		"reader":     fixtureOn(t, f.db.Narrow(t, "SELECT ON "+schema+".*")),
		"narrow": fixtureOn(t, f.db.Narrow(t, "SELECT (c4, c1) ON "+schema+".wide", "INSERT ON "+schema+".plain",
			"DELETE ON "+schema+".parts", "SELECT ON "+schema+".stacked")),
	}
	for account, f := range accounts {
		s := f.read()
		relations, err := s.Survey(t.Context(), func(name string) bool { return name == schema })
		must(t, err)
		found := map[string]*engine.Relation{}
		for _, relation := range relations {
			found[relation.Object.Name] = relation
		}
		if len(found) != len(relations) || len(found) < 4 {
			t.Errorf("%s: %d relations under %d names", account, len(relations), len(found))
		}
		same(t, found["plain"].Key, "[b a]")
		for _, name := range names {
			if got, want := outline(found[name]), outline(f.relation(s, quote(name))); got != want {
				t.Errorf("%s, %s:\nSurvey  %s\nResolve %s", account, name, got, want)
			}
		}
	}
}

func TestSurveyLeavesOutTheSystem(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (n int)")
	relations, err := f.read().Survey(t.Context(), func(string) bool { return true })
	must(t, err)
	if len(relations) == 0 {
		t.Error("nothing is listed")
	}
	for _, relation := range relations {
		if relation.Object.Reserve != 0 {
			t.Errorf("%s is listed", relation.Object)
		}
	}
}

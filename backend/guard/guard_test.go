package guard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

const clinic = `
CREATE TABLE people (id int PRIMARY KEY, name text, mail text, secret text, ward int,
	shout text AS (upper(mail)), hint text AS (substr(secret, 1, 1)));
CREATE TABLE wards (id int PRIMARY KEY, title text);
INSERT INTO people VALUES (1, 'Ann', 'PRIVATE-a', 'PRIVATE-1', 1), (2, 'Bo', NULL, 'PRIVATE-2', 1),
	(3, 'PRIVATE', 'PRIVATE-c', 'PRIVATE-3', 2);
INSERT INTO wards VALUES (1, 'east'), (2, 'west');
CREATE VIEW names AS SELECT p.name, title FROM people p JOIN wards ON wards.id = ward;`

var shields = []policy.Shield{
	{Treatment: policy.Hide, Schema: "main", Table: "people", Column: "secret"},
	{Treatment: policy.Mask, Schema: "main", Table: "people", Column: "mail", Style: policy.Redact},
	{Treatment: policy.Filter, Schema: "main", Table: "people", Predicate: "ward = 1"},
}

type rig struct {
	engine.Engine
	rules   *policy.Set
	filters guard.FilterCache
}

func newRig(t testing.TB, script string, shields ...policy.Shield) *rig {
	t.Helper()
	database := testdb.SQLite(t)
	database.Exec(t, script)
	opened, err := sqlite.Open(database.Config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.Close)
	var rules []policy.Rule
	for _, kind := range []policy.Kind{policy.Table, policy.View} {
		rule := policy.Rule{Effect: policy.Allow, Kind: kind, Schema: "*", Name: "*", Actions: policy.Select}
		rules = append(rules, rule)
	}
	return &rig{Engine: opened, rules: policy.Compile(rules, shields, nil)}
}

// read judges a statement, and runs it if the guard allows.
func (r *rig) read(t testing.TB, sql string) (read guard.Read, decision guard.Decision, rows string, err error) {
	t.Helper()
	session, err := r.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	g := guard.Guard{Dialect: r, Session: session, Rules: r.rules, Filters: &r.filters}
	g.Report = func(reported guard.Decision) { decision = reported }
	if read, err = g.Read(t.Context(), sql, nil, false); err != nil {
		return read, decision, "", err
	}
	var result engine.Strings
	executor := guard.Executor{Session: session}
	sink := engine.EachRow(func(cells []engine.Cell) bool { return result.Row(cells) && len(result.Rows) < 100 })
	err = executor.Query(t.Context(), read.Statement, guard.Limits{MaxRows: 100}, sink)
	return read, decision, fmt.Sprint(result.Rows), err
}

func TestComparisonsGoInsideTheFenceOnlyWhereThatChangesNothing(t *testing.T) {
	r := newRig(t, clinic, shields...)
	for sql, want := range map[string]string{
		"SELECT 1 FROM people WHERE id = 2": ` AND "id" = 2`,
		"SELECT 1 FROM people p WHERE (p.id BETWEEN 1 AND 2 AND name IN ('a','b'))": ` AND "id" BETWEEN 1 AND 2` +
			` AND "name" IN ('a','b')`,
		"SELECT 1 FROM people AS p JOIN wards w ON 1 WHERE w.id = 2 AND p.id >= -1": ` AND "id" >= -1`,
		"SELECT 1 FROM people WHERE id = 2 ORDER BY name":                           ` AND "id" = 2`,
		"SELECT 1 FROM people WHERE id = 2 AND ward = 1 OR 1":                       "",
		"SELECT 1 FROM people WHERE id = 2 + 1":                                     "",
		"SELECT 1 FROM people WHERE NOT id = 2":                                     "",
		"SELECT 1 FROM people WHERE (id = 2) IS FALSE":                              "",
		"SELECT 1 FROM people WHERE ward BETWEEN abs(0) AND id = 2":                 "",
		"SELECT 1 FROM people WHERE CASE WHEN 0 AND id = 2 AND 1 THEN 0 ELSE 1 END": "",
		"SELECT 1 FROM people WHERE name = 5":                                       "",
		"SELECT 1 FROM people WHERE mail = 'x'":                                     "",
		"SELECT 1 FROM people UNION SELECT 1 FROM wards WHERE id = 2":               "",
		"SELECT (SELECT count(*) FROM people) FROM wards WHERE id = 2":              "",
	} {
		read, _, _, err := r.read(t, sql)
		if err != nil {
			t.Errorf("%s: %v", sql, err)
			continue
		}
		if !strings.Contains(read.SQL(), "WHERE (ward = 1)"+want+")") {
			t.Errorf("%s\nbecame %s\nwant %q inside the fence", sql, read.SQL(), want)
		}
	}
}

func TestComputedColumnsInheritShields(t *testing.T) {
	_, g, rows, err := newRig(t, clinic, shields...).read(t, "SELECT * FROM people ORDER BY id")
	const want = "[[1 Ann *** 1 ***] [2 Bo  1 ]]"
	if err != nil || rows != want || !slices.Equal(g.Masked(), []string{"mail", "shout"}) {
		t.Errorf("got %s masking %v, %v; want %s", rows, g.Masked(), err, want)
	}
}

func TestOnlyTheMasksThatAStatementReadsAreListed(t *testing.T) {
	r := newRig(t, clinic, shields...)
	for sql, want := range map[string]string{
		"SELECT count(*) FROM people":         "",
		"SELECT upper(mail) AS m FROM people": "mail",
		"SELECT * FROM names":                 "",
	} {
		if _, g, _, err := r.read(t, sql); err != nil || strings.Join(g.Masked(), ",") != want {
			t.Errorf("%s: got %v, %v", sql, g.Masked(), err)
		}
	}
}

func TestABrokenShieldBlocksItsTable(t *testing.T) {
	for _, shield := range []policy.Shield{
		{Treatment: policy.Hide, Column: "renamed"},
		{Treatment: policy.Filter, Predicate: "title = 'east'"}, // the client's own query has this column
		{Treatment: policy.Filter, Predicate: "ward IN (SELECT id FROM gone)"},
		{Treatment: policy.Filter, Predicate: "1) OR (1"},
	} {
		shield.Schema, shield.Table = "main", "people"
		_, g, rows, err := newRig(t, clinic, shield).read(t, "SELECT (SELECT max(name) FROM people) FROM wards")
		explained := slices.ContainsFunc(g.Findings(), func(f guard.Finding) bool {
			return strings.Contains(f.Problem, shield.String())
		})
		if !fault.Is(err, fault.Refused) || !explained {
			t.Errorf("%s: got %s, %v, %+v", &shield, rows, err, g.Findings())
		}
	}
}

func TestWarnings(t *testing.T) {
	r := newRig(t, clinic, shields...)
	for sql, want := range map[string]string{
		"SELECT 1 FROM people WHERE mail LIKE 'a%'":            "mail is masked",
		"SELECT 1 FROM people a JOIN people b USING (mail)":    "mail is masked",
		"SELECT 1 FROM wards WHERE title <> NULL":              "IS NULL",
		"SELECT 1 FROM wards a, wards b":                       "no condition",
		"SELECT 1 FROM wards a JOIN wards b":                   "no condition",
		"SELECT id FROM wards LIMIT 1 OFFSET 1":                "ORDER BY",
		"SELECT mail, '= NULL' FROM people WHERE mail IS NULL": "",
		"SELECT 1 FROM wards a, wards b WHERE a.id = b.id":     "",
		"SELECT 1 FROM wards a CROSS JOIN wards b":             "",
		"SELECT id FROM wards ORDER BY id LIMIT 1 OFFSET 1":    "",
	} {
		read, _, _, err := r.read(t, sql)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(read.Warnings(false), " "); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

// diamonds makes views of which each reads the one before twice.
func diamonds(depth int) string {
	script := clinic + "CREATE VIEW d0 AS SELECT id FROM people;"
	for i := range depth {
		script += fmt.Sprintf("CREATE VIEW d%d AS SELECT id FROM d%d UNION SELECT id FROM d%d;", i+1, i, i)
	}
	return script
}

func TestADiamondOfViewsIsWalkedOnce(t *testing.T) {
	for _, c := range []struct {
		shields []policy.Shield
		refused bool
	}{{nil, false}, {shields, true}} {
		r := newRig(t, diamonds(15), c.shields...)
		session, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		judge := guard.Guard{Dialect: r, Session: session, Rules: r.rules, Filters: &r.filters}
		g, err := judge.Check(t.Context(), "SELECT * FROM d15")
		session.Close()
		if len(g.Findings()) != 17 || fault.Is(err, fault.Refused) != c.refused {
			t.Errorf("with %d shields: %d findings, %v", len(c.shields), len(g.Findings()), err)
		}
	}
}

func FuzzSplicingLeaksNothing(f *testing.F) {
	for _, sql := range []string{
		"SELECT * FROM people", "SELECT main.people.mail FROM main.people",
		"SELECT * FROM names, people AS p WHERE p.id = 3",
		"WITH wards AS (SELECT 2 id, 1 title) SELECT * FROM names",
		"SELECT json(name) FROM people NOT INDEXED",
		"SELECT 'é', max(shout) FROM [people]",
	} {
		f.Add(sql)
	}
	r := newRig(f, clinic, shields...)
	f.Fuzz(func(t *testing.T, sql string) {
		if upper := strings.ToUpper(sql); strings.Contains(upper, "PRIV") || strings.Contains(upper, "RECURSIVE") {
			return
		}
		if _, _, rows, err := r.read(t, sql); strings.Contains(fmt.Sprint(rows, err), "PRIVATE") {
			t.Errorf("%s gave %s, %v", sql, rows, err)
		}
	})
}

package mysql

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

const threeTables = `
	CREATE TABLE a (id int PRIMARY KEY, n int DEFAULT 0, s varchar(20), d date, FULLTEXT (s));
	CREATE TABLE b LIKE a; CREATE TABLE c LIKE a;`

type statementCase struct{ server, sql, want string }

func statementCases(t testing.TB) (cases []statementCase) {
	text, err := os.ReadFile("testdata/statements.txt")
	must(t, err)
	for line := range strings.Lines(string(text)) {
		sql, want, found := strings.Cut(line, " =>")
		if !found || line[0] == '#' {
			continue
		}
		c := statementCase{sql: sql, want: strings.TrimSpace(want)}
		if server, rest, _ := strings.Cut(sql, " "); server == "mysql" || server == "mariadb" {
			c.server, c.sql = server, rest
		}
		cases = append(cases, c)
	}
	return cases
}

func offline(mariaDB bool) *dialect {
	d := &dialect{}
	d.server.Store(&server{version: "1", mariaDB: mariaDB})
	return d
}

func TestParse(t *testing.T) {
	kinds := map[engine.StatementKind]string{
		engine.OtherStatement: "other", engine.ExplainStatement: "explain", engine.WriteStatement: "write",
		engine.ShowStatement: "show",
	}
	for _, c := range statementCases(t) {
		statement, err := offline(c.server == "mariadb").Parse(c.sql)
		var got string
		if err != nil {
			got = string(fault.From(err).Code)
		} else if got = kinds[statement.Kind]; statement.Kind != engine.OtherStatement {
			got = strings.TrimSpace(got + " " + summary(statement.Names))
		}
		if got != c.want {
			t.Errorf("%s\ngot %q (%v), want %q", c.sql, got, err, c.want)
		}
	}
}

// Each read runs, calls only allowed built-ins, and is read alike once the server has printed it as a view.
func TestReadsOnTheServer(t *testing.T) {
	f := newFixture(t, threeTables)
	if f.isMariaDB() {
		f.db.Exec(t, "CREATE TABLE versioned (id int) WITH SYSTEM VERSIONING; CREATE SEQUENCE tickets")
	}
	expectAllowed := func(s engine.Catalog, sql string) {
		for n, callees := range f.resolve(s, sql).Calls {
			if callees.Builtin != engine.AllowedBuiltin {
				t.Errorf("%s\ncall %d is not allowed", sql, n+1)
			}
		}
	}
	views := 0
	for i, c := range statementCases(t) {
		statement, err := f.Parse(c.sql)
		if err != nil || statement.Kind != engine.ReadStatement ||
			c.server != "" && (c.server == "mariadb") != f.isMariaDB() || c.want == "nextval()" {
			continue
		}
		s := f.read()
		expectAllowed(s, c.sql)
		if _, err := pageOf(t, s, engine.Query{SQL: c.sql}); err != nil {
			t.Errorf("%s\n%v", c.sql, err)
		}
		if name := fmt.Sprint("v", i); f.db.Try("CREATE VIEW "+name+" AS "+c.sql) == nil {
			views++
			definition := f.relation(s, name).Definition
			if _, err := f.Parse(definition.Text); !definition.Inlinable {
				t.Errorf("%s\n%v", definition.Text, err)
			} else {
				expectAllowed(s, definition.Text)
			}
		}
		s.Close()
	}
	if views < 25 {
		t.Errorf("only %d of the reads became views", views)
	}
}

func TestNoCallPassesForSyntax(t *testing.T) {
	f := newFixture(t, "")
	s := f.read()
	for word := range strings.FieldsSeq(grammar.SyntaxWords) {
		answers, err := s.ask(t.Context(), originQuestion(word, grammar.Tight), originQuestion(word, grammar.Spaced))
		must(t, err)
		if loadOrigin("", answers[0]).origin != native || loadOrigin("", answers[1]).origin != native {
			t.Errorf("%s can name a function", word)
		}
	}
	statement, err := f.Parse("SELECT cube(1), rollup(2), of(3), escape(4), over()," +
		" against(1 IN (f())), json_value(returning + g(), '$')")
	must(t, err)
	same(t, summary(statement.Names), "cube() rollup() of() escape() over() against() f() json_value() g()")
}

func TestPlaces(t *testing.T) {
	const sql = "SELECT 'é😀' FROM `x y` . `a``b` AS p USE INDEX (i) FORCE KEY FOR JOIN (j), b, c PARTITION (p0)" +
		" WHERE 1 IN (TABLE /**/ d)"
	statement, err := offline(false).Parse(sql)
	must(t, err)
	var got []string
	for _, ref := range statement.Relations {
		got = append(got, fmt.Sprintf("%s|%s|%s|%d", ref.Name, ref.Span.In(sql), ref.Alias, ref.Place))
		for _, hint := range ref.Hints {
			got = append(got, hint.In(sql))
		}
	}
	same(t, got, []string{
		fmt.Sprint("x y.a`b|`x y` . `a``b`|p|", engine.Aliased), "USE INDEX (i)", "FORCE KEY FOR JOIN (j)",
		fmt.Sprint("b|b||", engine.Bare), fmt.Sprint("c|c||", engine.Fixed),
		fmt.Sprint("d|TABLE /**/ d||", engine.TableCommand),
	})
}

func TestSyntaxErrorsHaveAPosition(t *testing.T) {
	_, err := offline(false).Parse("SELECT cast(x AS char)\nFROM a WHERE AND b")
	if err == nil || !strings.Contains(err.Error(), "line 2, column 14") {
		t.Errorf("got %v", err)
	}
}

func TestShapesThatBacktrackAreRefused(t *testing.T) {
	for _, shape := range [][2]string{{"((SELECT ", ") UNION SELECT 1)"}, {"INTERVAL(", ", 1)"},
		{"INTERVAL ", " DAY"}} {
		_, err := offline(false).Parse("SELECT " + strings.Repeat(shape[0], 70) + "1" + strings.Repeat(shape[1], 70))
		if !fault.Is(err, fault.Refused) {
			t.Errorf("%v: got %v", shape, err)
		}
	}
	_, err := offline(false).Parse("SELECT " + strings.Repeat("(", 500) + "1" +
		strings.Repeat(" + INTERVAL 1 DAY)", 500) + strings.Repeat(" + 1", 20_000))
	must(t, err)
}

// generator writes queries whose CTEs take the names of tables. Every mention has an alias of its own, which
// ends in d where it is known to be no table's.
type generator struct {
	*rand.Rand
	aliases int
	// recursive are the CTEs whose mentions of themselves a plan shows as if they were tables.
	recursive string
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) query(depth int) string {
	with := ""
	if depth > 0 && g.IntN(2) == 0 {
		var ctes []string
		with = g.pick("WITH ", "WITH ", "WITH RECURSIVE ")
		for _, n := range g.Perm(3)[:1+g.IntN(2)] {
			name, recursive := g.pick("abc", "abc", "abc", "ABC")[n:n+1], g.recursive
			if with != "WITH " {
				g.recursive += name
			}
			ctes = append(ctes, name+" AS ("+g.query(depth-1)+")")
			g.recursive = recursive
		}
		with += strings.Join(ctes, ", ") + " "
	}
	switch g.IntN(10) {
	case 0:
		return with + g.block(depth) + " UNION " + g.block(depth)
	case 1:
		return with + "(" + g.query(depth-1) + ") UNION ALL (" + g.query(depth-1) + ")"
	case 2:
		return with + "(" + g.query(depth-1) + ")"
	case 3:
		return with + g.pick(g.block(0)+" UNION "+g.block(0), "("+g.query(depth-1)+" LIMIT 9)") + " ORDER BY (" +
			g.block(0) + " LIMIT 1) + id LIMIT 5"
	}
	return with + g.block(depth)
}

func (g *generator) block(depth int) string {
	from, alias := g.table(depth)
	if g.IntN(4) == 0 {
		other, _ := g.table(depth)
		from += g.pick(", ", " JOIN ", " STRAIGHT_JOIN ", "/**/CROSS JOIN#\n") + other
	}
	if depth > 0 && g.IntN(4) == 0 {
		from += " WHERE " + alias + ".id " + g.pick("IN", "NOT IN", "> ANY") + " (" + g.query(depth-1) + ")"
	}
	column := alias + ".id"
	if depth > 0 && g.IntN(6) == 0 {
		order := "ORDER BY " + column + " + (" + g.block(0) + " LIMIT 1))"
		column = g.pick("rank() OVER (", "group_concat("+column+" ") + order + " id"
	}
	return "SELECT " + column + " FROM " + from
}

func (g *generator) table(depth int) (sql, alias string) {
	g.aliases++
	alias = fmt.Sprint("t", g.aliases)
	if depth > 0 && g.IntN(3) == 0 {
		return "(" + g.query(depth-1) + ") " + alias + "d", alias + "d"
	}
	name := g.pick("a", "b", "c", "`a`")
	if strings.ContainsAny(name, g.recursive) {
		alias += "d"
	}
	return name + g.pick(" ", " AS ") + alias, alias
}

func TestEveryTableInThePlanIsNamed(t *testing.T) {
	f := newFixture(t, `CREATE TABLE a (id int); INSERT INTO a VALUES (1), (2), (3);
		CREATE TABLE b AS SELECT * FROM a; CREATE TABLE c AS SELECT * FROM a`)
	s := f.read()
	planned := 0
	for seed := range uint64(2500) {
		sql := (&generator{Rand: rand.New(rand.NewPCG(seed, 1))}).query(1 + int(seed%3))
		statement, refusal := f.Parse(sql)
		if len(sql) > 1500 || refusal != nil && strings.Contains(refusal.Error(), "can crash MariaDB") {
			continue
		}
		var plan engine.Strings
		err := s.Query(t.Context(), engine.Query{SQL: sql, Explain: engine.DiscreetPlan}, &plan)
		if fault.Is(err, fault.Unavailable) {
			t.Fatalf("%s\nthe server is gone", sql)
		} else if err != nil {
			continue
		}
		if planned++; refusal != nil {
			t.Errorf("%s\n%v", sql, refusal)
			continue
		}
		for _, row := range plan.Rows {
			alias := row[slices.Index(plan.Names, "table")]
			isTable := strings.HasPrefix(alias, "t") && !strings.HasSuffix(alias, "d")
			hasAlias := func(ref engine.RelationRef) bool { return ref.Alias == alias }
			if isTable && !slices.ContainsFunc(statement.Relations, hasAlias) {
				t.Errorf("%s\nthe plan reads %s", sql, alias)
			}
		}
	}
	if planned < 500 {
		t.Errorf("the server planned only %d queries", planned)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range statementCases(f) {
		f.Add(c.sql)
	}
	for _, c := range bodyCases() {
		f.Add("() " + c.body)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		d := offline(true)
		if _, err := grammar.Syntax.Scan(sql, sqltext.ClientLimits); err != nil {
			return
		}
		created, err := d.Create(engine.CreateSpec{Object: policy.Object{Kind: policy.Procedure}, Body: sql})
		if err == nil && !containsFold(created.SQL, "invoker") {
			t.Errorf("%q does not say whose rights it has", created.SQL)
		}
		statement, err := d.Parse(sql)
		if err != nil {
			return
		}
		for _, ref := range statement.Relations {
			if !strings.Contains(strings.ReplaceAll(ref.Span.In(sql), "``", "`"), ref.Name.Object) {
				t.Errorf("%q is not at %v", ref.Name, ref.Span)
			}
		}
	})
}

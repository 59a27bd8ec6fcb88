package sqlite

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/token"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func TestParseFindsNames(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT * FROM 'a', [b c], main."d""e", ` + "`f`":                          `a b c main.d"e f`,
		`SELECT 1 WHERE 1 IN a AND 2 NOT IN main.b`:                                "a main.b",
		`WITH a AS (SELECT * FROM b), B AS (SELECT * FROM c) SELECT 1 IN A`:        "c",
		`WITH a AS (SELECT * FROM a) SELECT * FROM main.a`:                         "main.a",
		`WITH é AS (SELECT 1) SELECT * FROM É`:                                     "É",
		`SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM a), a`:                  "a",
		`WITH a AS (SELECT 1) SELECT 1 UNION SELECT * FROM a LIMIT 1 IN a`:         "",
		`WITH a AS (SELECT 1) DELETE FROM a WHERE 1 IN a`:                          "a:select,delete",
		`SELECT * FROM json_each((SELECT x FROM a)), pragma_table_info('b'), d(1)`: "a pragma_table_info d json_each()",
		`SELECT x LIKE y, x NOT REGEXP y, x MATCH y, x GLOB y`:                     "like() regexp() match() glob()",
		`SELECT "Sum"(x ORDER BY 1 IN a) FILTER (WHERE 1 IN b) OVER (ROWS (1 IN c) PRECEDING)
			WINDOW w AS (PARTITION BY 1 IN d)`: "a b c d sum()",
		`SELECT * FROM (a JOIN (b, c) ON 1 IN d) LIMIT 1 OFFSET (SELECT 1 FROM e)`: "a b c d e",
		`EXPLAIN QUERY PLAN VALUES ((SELECT 1 FROM a)); -- done`:                   "a",
		`REPLACE INTO a SELECT * FROM b`:                                           "a:insert,delete b",
		`INSERT INTO a VALUES (1) ON CONFLICT DO UPDATE SET x = 1`:                 "a:select,insert,update(x)",
		`UPDATE OR REPLACE a SET (x, y) = (1, 2) FROM b RETURNING 1`:               "a:update,delete(x,y) b",
		`SELECT * FROM "".a`: `"".a`,
	} {
		equal(t, sql, formatNames(must(dialect{}.Parse(sql)).Names), want)
	}
}

func TestParseKinds(t *testing.T) {
	for kind, statements := range map[engine.StatementKind][]string{
		engine.ReadStatement:    {"VALUES (?)", "\ufeffSELECT 1;"},
		engine.ExplainStatement: {"EXPLAIN SELECT 1"},
		engine.ShowStatement:    {"PRAGMA table_info(a)", "show tables", "DESCRIBE a", ".tables"},
		engine.OtherStatement: {"EXPLAIN DELETE FROM a", "EXPLAIN PRAGMA query_only = 0", "VACUUM INTO 'x'",
			"ATTACH 'x' AS y", "BEGIN", "DROP TABLE a"},
	} {
		for _, sql := range statements {
			if got := must(dialect{}.Parse(sql)).Kind; got != kind {
				t.Errorf("%s: got kind %d, want %d", sql, got, kind)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct {
		sql      string
		code     fault.Code
		fragment string
	}{
		{"SELECT 1; SELECT 2", fault.Refused, "more than one"},
		{" -- nothing", fault.Invalid, "no statement"},
		{"SELECT 1\nFROM WHERE", fault.Invalid, "line 2, column 6"},
		{"SELECT 1 LIMIT:n", fault.Invalid, "not a parameter"},
		{"WITH a AS (SELECT 1) SELECT 'x' UNION SELECT 'y' ORDER BY 1 COLLATE nocase LIMIT (SELECT count(*) FROM a)",
			fault.Refused, "loses sight"},
	} {
		_, err := dialect{}.Parse(c.sql)
		wantFault(t, c.sql, err, c.code, c.fragment)
	}
}

func TestSpansLetADerivedTableStandIn(t *testing.T) {
	sql := "SELECT 'é' FROM main . a NOT /* */ INDEXED, b AS x INDEXED BY i, c(1) WHERE 1 IN d"
	var edits []sqltext.Edit
	var places []engine.Place
	for _, ref := range must(dialect{}.Parse(sql)).Relations {
		edits, places = append(edits, sqltext.Edit{Span: ref.Span, With: "_"}), append(places, ref.Place)
		for _, hint := range ref.Hints {
			edits = append(edits, sqltext.Edit{Span: hint})
		}
	}
	equal(t, "spliced", sqltext.Splice(sql, sqltext.Whole(sql), edits), "SELECT 'é' FROM _, _ AS x, _(1) WHERE 1 IN _")
	equal(t, "places", places, "[1 2 0 2]")
}

func TestCreate(t *testing.T) {
	table := func(columns ...engine.ColumnSpec) engine.CreateSpec {
		return engine.CreateSpec{
			Object: policy.Object{Kind: policy.Table, Schema: "main", Name: `a"b`}, Columns: columns,
		}
	}
	view := func(body string) engine.CreateSpec {
		return engine.CreateSpec{Object: policy.Object{Kind: policy.View, Schema: "main", Name: "v"}, Body: body}
	}
	f := newFixture(t, "")
	for _, c := range []struct {
		spec  engine.CreateSpec
		names string
	}{
		{table(engine.ColumnSpec{Name: "id", Type: "bigint", Identity: true}, engine.ColumnSpec{
			Name: "n", Type: "decimal(5, 2) -- x", Default: "abs(-2)",
		}), "abs()"},
		{view(`SELECT n FROM "a""b"; -- all`), `a"b`},
	} {
		creation, tx := must(dialect{}.Create(c.spec)), f.write(t)
		equal(t, creation.SQL, formatNames(creation.Definition.Names), c.names)
		equal(t, "affected", must(tx.Exec(t.Context(), engine.Query{SQL: creation.SQL})), "0")
		equal(t, "commit", tx.Commit(t.Context()), "<nil>")
		tx.Close()
	}
	f.Exec(t, `INSERT INTO "a""b" DEFAULT VALUES`)
	equal(t, "rows", must(f.query(t, "SELECT * FROM v")), "[[2]]")

	for _, spec := range []engine.CreateSpec{
		table(engine.ColumnSpec{Name: "c", Type: "int REFERENCES other"}),
		table(engine.ColumnSpec{Name: "c", Type: "int, d int"}),
		table(engine.ColumnSpec{Name: "c", Type: "int UNIQUE ON CONFLICT REPLACE"}),
		table(engine.ColumnSpec{Name: "c", Type: "int", Default: "1) CHECK (1"}),
		table(engine.ColumnSpec{Name: "c", Type: "text", Identity: true}),
		view("SELECT 1; DROP TABLE t"),
		view("DELETE FROM t"),
		{Object: policy.Object{Kind: policy.Function, Name: "f"}},
	} {
		if creation, err := (dialect{}).Create(spec); !fault.Is(err, fault.Invalid) && !fault.Is(err, fault.Refused) {
			t.Errorf("%+v gave %+v, %v", spec, creation, err)
		}
	}
}

func TestEveryFunctionHasAVerdict(t *testing.T) {
	for _, row := range newFixture(t, "").Rows(t, "SELECT DISTINCT name FROM pragma_function_list") {
		if verdict(strings.ToUpper(row[0])) == engine.NotBuiltin {
			t.Errorf("%s is on no list", row[0])
		}
	}
}

// The guard reads tokens to tell which columns a text names, so it must cut the text where SQLite does.
func FuzzScanAgreesWithSQLite(f *testing.F) {
	f.Add("\ufeffa.\ufeff'b' c\ufeffd \u00a0e \v[f\"] `g``h`\"i\"\"j\"/*/ k */-- l\r m\n n$o")
	f.Add("1_0+0x1F-.5e+3*1.'a'||x'00'b->>:c X'''d'")
	f.Fuzz(func(t *testing.T, sql string) {
		ours, err := grammar.Syntax.Scan(sql, sqltext.ClientLimits)
		if err != nil {
			return
		}
		sql = grammar.Syntax.Blank(sql, ours)
		theirs := lexer.Lex(sql)
		if slices.ContainsFunc(theirs, func(t token.Token) bool {
			dotAfterNumber := t.Kind != token.EOF && strings.Contains(".0123456789", sql[t.Pos:t.Pos+1]) &&
				strings.HasPrefix(sql[t.End:], ".")
			return t.Kind == token.ILLEGAL || t.Kind == token.VARIABLE && sql[t.Pos] != '?' || dotAfterNumber
		}) ||
			slices.ContainsFunc(ours, func(t sqltext.Token) bool { return t.Class == sqltext.Variable }) {
			return // the parser or the guard refuses it
		}
		for _, their := range theirs[:len(theirs)-1] {
			var inside int
			for ; len(ours) > 0 && ours[0].End <= their.End; ours, inside = ours[1:], inside+1 {
				if ours[0].Start < their.Pos {
					t.Fatalf("%q: SQLite has no token %q", sql, ours[0].Text)
				}
			}
			text := sql[their.Pos:their.End]
			whole := their.Kind == token.ID || their.Kind == token.STRING || token.Lookup(text) != token.ID
			if their.Kind != token.VARIABLE && (inside == 0 || whole && inside > 1) {
				t.Fatalf("%q: %q is cut into %d tokens", sql, text, inside)
			} else if their.Kind == token.VARIABLE && len(ours) > 0 && ours[0].Start == their.Pos {
				ours = ours[1:] // a marker is longer than what stands in for it
			}
		}
		if len(ours) > 0 {
			t.Fatalf("%q: SQLite has no token %q", sql, ours[0].Text)
		}
	})
}

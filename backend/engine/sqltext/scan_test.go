package sqltext_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

var (
	dollars = &sqltext.Syntax{NameQuotes: `"`, StringQuotes: "'", DollarQuotes: true, NestedComments: true,
		LineEnds:  "\r\n",
		Variables: "$", Standin: "$1", Placeholder: func(n int) string { return "$" + strconv.Itoa(n) }}
	backslashes = &sqltext.Syntax{NameQuotes: "`", StringQuotes: `'"`, Backslashes: true, HashComments: true,
		LineEnds:  "\n",
		Variables: "?@", Standin: "?", Placeholder: func(int) string { return "?" }}
)

func TestMarkersAreFoundOnlyInCode(t *testing.T) {
	for _, c := range []struct {
		syntax     *sqltext.Syntax
		sql, bound string
		names      []string
	}{
		{dollars, "SELECT :a, :b::int, :a", "SELECT $1, $2::int, $1", []string{"a", "b"}},
		{backslashes, "SELECT :a, :b, :a", "SELECT ?, ?, ?", []string{"a", "b", "a"}},
		{dollars, `SELECT ':a', ":a", $$:a$$, $t$ $$ :a $t$, x[1:n], 'k':v`, "", nil},
		{dollars, "SELECT /* /* */ :a */ 1 -- :a\r, :b", "SELECT /* /* */ :a */ 1 -- :a\r, $1", []string{"b"}},
		{dollars, `SELECT '\', :a, E'\' :b'`, `SELECT '\', $1, E'\' :b'`, []string{"a"}},
		{dollars, "SELECT E'a' -- c\n '\\' :b'", "", nil},
		{backslashes, "SELECT '\\' :a', `:a`, 1--:b # :c", "SELECT '\\' :a', `:a`, 1--? # :c", []string{"b"}},
	} {
		tokens, err := c.syntax.Scan(c.sql, sqltext.ClientLimits)
		if err != nil {
			t.Errorf("%s: %v", c.sql, err)
			continue
		}
		if c.bound == "" {
			c.bound = c.sql
		}
		if bound, names := c.syntax.Bind(c.sql, tokens); bound != c.bound || !slices.Equal(names, c.names) {
			t.Errorf("%s: got %s with %v", c.sql, bound, names)
		}
	}
}

func TestBadTextIsRefused(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 'open":                    "never closed (line 1, column 8",
		"SELECT 'é',\n /* open":           "never closed (line 2, column 2",
		"SELECT 1\x00; DROP":              "NUL",
		"SELECT '\xff'":                   "UTF-8",
		strings.Repeat(" ", 2<<20):        "longer than",
		strings.Repeat("(", 101):          "nested",
		strings.Repeat("NOT ", 101):       "nested",
		strings.Repeat("CASE WHEN ", 101): "nested",
		strings.Repeat("1+", 100_000):     "tokens",
	} {
		if _, err := dollars.Scan(sql, sqltext.ClientLimits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", sql, err, want)
		}
	}
}

func TestAClauseStaysOne(t *testing.T) {
	if got, err := dollars.Clause("where", " a = ')' -- note"); got != "a = ')'" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, fragment := range []string{"1) OR (1", "(1", "1; SELECT 2", "/* */", "'"} {
		if _, err := dollars.Clause("where", fragment); !fault.Is(err, fault.Invalid) {
			t.Errorf("%q: got %v", fragment, err)
		}
	}
	for fragment, valid := range map[string]bool{
		"a DESC, (SELECT 1 LIMIT 1)": true, "t.offset": true,
		"a LIMIT 1": false, "1 UNION SELECT 2": false, "a FOR UPDATE": false,
	} {
		if _, err := dollars.OpenClause("order_by", fragment); (err == nil) != valid {
			t.Errorf("%q: got %v", fragment, err)
		}
	}
}

// Blanking and binding replace markers and nothing else, so the parser and the server see the same tokens.
func FuzzMarkers(f *testing.F) {
	f.Add("SELECT :a, ':b', $x$:c$x$ /* :d */ -- :e")
	f.Fuzz(func(t *testing.T, sql string) {
		for _, syntax := range []*sqltext.Syntax{dollars, backslashes} {
			tokens, err := syntax.Scan(sql, sqltext.ClientLimits)
			if err != nil {
				continue
			}
			if blank := syntax.Blank(sql, tokens); len(blank) != len(sql) {
				t.Fatalf("%q moved positions", blank)
			}
			bound, _ := syntax.Bind(sql, tokens)
			again, err := syntax.Scan(bound, sqltext.DefinitionLimits)
			if err != nil || len(again) != len(tokens) {
				t.Fatalf("%q has other tokens than %q: %v", bound, sql, err)
			}
			for i, token := range tokens {
				if token.Class != sqltext.Marker && again[i].Text != token.Text {
					t.Fatalf("%q became %q in %q", token.Text, again[i].Text, bound)
				}
			}
		}
	})
}

package grammar

import (
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

func TestSpansCoverWhatADerivedTableReplaces(t *testing.T) {
	for _, c := range []struct {
		sql, span string
		place     engine.Place
	}{
		{`SELECT 'é😀' FROM s /* c */ . "T" WHERE true`, `s /* c */ . "T"`, engine.Bare},
		{`SELECT 1 FROM ONLY ( t ) x`, `ONLY ( t )`, engine.Aliased},
		{`SELECT 1 FROM db.s.t * AS x`, `db.s.t *`, engine.Aliased},
		{`SELECT 1 FROM U&"!0074" UESCAPE '!' LIMIT 1`, `U&"!0074" UESCAPE '!'`, engine.Bare},
		{`(TABLE ONLY t)`, `TABLE ONLY t`, engine.TableCommand},
		{`SELECT 1 FROM t TABLESAMPLE system (1)`, `t`, engine.Fixed},
	} {
		statement, err := Parse(c.sql)
		if err != nil {
			t.Fatalf("%s: %v", c.sql, err)
		}
		if ref := statement.Relations[0]; ref.Span.In(c.sql) != c.span || ref.Place != c.place {
			t.Errorf("%s: got %q at place %d", c.sql, ref.Span.In(c.sql), ref.Place)
		}
	}
}

func TestOnlyExponentialNestingIsRefused(t *testing.T) {
	nest := func(depth int, before, after string) string {
		return "SELECT " + strings.Repeat(before, depth) + "x" + strings.Repeat(after, depth)
	}
	for _, sql := range []string{
		nest(30, "((SELECT ", ")+1)"), nest(30, "substring(", ",1,2)"), nest(30, "overlay(", ",1,2)"),
		nest(30, "json_object(", ")"),
		nest(30, "((SELECT ", " FROM))"), nest(30, "((SELECT ", ""),
	} {
		if _, err := Parse(sql); !fault.Is(err, fault.Refused) {
			t.Errorf("%.60s: got %v", sql, err)
		}
	}
	for _, sql := range []string{
		nest(900, "(", " + 1)"), nest(90, "(SELECT ", ")"), nest(6, "((SELECT ", ")+1)"),
		nest(6, "substring(", ",1,2)"),
		"SELECT " + strings.Repeat("(", 300) + "(SELECT 1)" + strings.Repeat(" + 1)", 300),
		"SELECT 1" + strings.Repeat("+1", 20_000),
	} {
		if _, err := Parse(sql); err != nil {
			t.Errorf("%.60s: %v", sql, err)
		}
	}
}

func TestASyntaxErrorSaysWhere(t *testing.T) {
	_, err := Parse("SELECT 'é',\n  FROM t")
	if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), "line 2, column 3") {
		t.Errorf("got %v", err)
	}
}

func FuzzProceduralBody(f *testing.F) {
	f.Add("<<l>> DECLARE c CURSOR (a t.b%TYPE) FOR TABLE t; x int := 1; BEGIN FOR i IN (1..2) LOOP x[1] := 2; " +
		"END LOOP; END")
	f.Add("BEGIN OPEN c FOR SELECT 1 INTO STRICT a, b; RAISE 'x', 1 USING HINT = 2; " +
		"EXCEPTION WHEN SQLSTATE '1' THEN NULL; END")
	f.Fuzz(func(t *testing.T, body string) {
		w := &walker{stored: true, body: true}
		w.procedural(body)
		if definition := w.definition(body, body); definition.Unreadable != "" && definition.Relations != nil {
			t.Error("an unreadable body has names")
		}
	})
}

package sqltext

import "testing"

func TestCursor(t *testing.T) {
	const sql = `) SELECT f(a, (b)), "from", ',' FROM t (`
	syntax := Syntax{NameQuotes: `"`, StringQuotes: "'"}
	tokens, err := syntax.Scan(sql, ClientLimits)
	if err != nil {
		t.Fatal(err)
	}
	c := NewCursor(tokens, Token{})
	check := func(what string, got, want any) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	check("half of a sequence", c.Accept(")", "from"), false)
	check("the index after it", c.Index, 0)
	check("a whole sequence", c.Accept(")", "select"), true)
	check("one of several", c.AcceptAny("g", "F"), true)
	check("the token read last", c.Peek(-1).Text, "f")
	check("a group", c.Span(c.Index, c.After(c.Index)).In(sql), "(a, (b))")

	end := len(tokens)
	check("a comma outside parentheses", c.Find(0, end, ","), 10)
	check("a keyword outside quotes", c.At(c.Find(0, end, "from")).Text, "FROM")
	check("what is not before the end", c.Find(0, 5, "from"), 5)
	check("a run", c.SkipAny(8, ")", ","), 11)
	check("an unclosed parenthesis", c.Closer(end-1), 0)

	c.Index = end - 1
	check("the last token", c.Next().Text, "(")
	check("done", c.Done(), true)
	check("past the end", c.AcceptAny("(", ")"), false)
	check("before the start", *c.At(-1), Token{})
}

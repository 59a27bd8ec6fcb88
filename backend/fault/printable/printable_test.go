package printable

import "testing"

func TestEscapes(t *testing.T) {
	for _, c := range []struct{ in, line, text string }{
		{`plain "naïve" 表 \n`, `plain "naïve" 表 \n`, `plain "naïve" 表 \n`},
		{"a\n\tb\r\nc", `a\n\tb\r\nc`, "a\n\tb\nc"},
		{"\x1b[2Kgone\r\b\x7f", `\x1b[2Kgone\r\b\x7f`, `\x1b[2Kgone\r\b\x7f`},
		{"\u009b\x9b\u202e\u2028\u200b", `\u009b\x9b\u202e\u2028\u200b`, `\u009b\x9b\u202e\u2028\u200b`},
	} {
		if got := Line(c.in); got != c.line {
			t.Errorf("Line(%q) = %q", c.in, got)
		}
		if got := Text(c.in); got != c.text {
			t.Errorf("Text(%q) = %q", c.in, got)
		}
	}
}

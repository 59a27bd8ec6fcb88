package mcp

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzEscapedTextComesBack(f *testing.F) {
	for _, text := range []string{"", `{"a":"\"\\n"}`, "\x00\n\x1f\x7f", "é茶🍵\u2028", strings.Repeat("\x01", 9000), strings.Repeat(`茶"`, 5000)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		quoted := append(appendEscaped([]byte(`"`), []byte(text)), '"')
		if err := json.Unmarshal(quoted, &back); err != nil || utf8.ValidString(text) && back != text {
			t.Errorf("%q came back as %q, %v", text, back, err)
		}
	})
}

func FuzzAnyMessageCanBeAnswered(f *testing.F) {
	for _, line := range []string{`{"jsonrpc":"2.0","id":1,"method":"ping"}`, `[{"id":[]},3]`, `{"id":"a",`, `x,"id":-7}`, `{"id":null,"error":{}}`} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		m := parse(line)
		for _, one := range append(m.batch, m) {
			if !json.Valid(outgoing{ID: one.ID, Error: one.problem}.line()) {
				t.Errorf("%q cannot be answered", line)
			}
		}
	})
}

func BenchmarkEscape(b *testing.B) {
	text := []byte(strings.Repeat(`[1042,"Gatehouse Breakfast","12.50","2024-03-10 02:30:00",null],`, 1000))
	b.SetBytes(int64(len(text)))
	var line []byte
	for b.Loop() {
		line = appendEscaped(line[:0], text)
	}
}

// Package printable makes untrusted text harmless on a terminal, where a control character could move the
// cursor, rewrite what was shown, or reorder it.
package printable

import (
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line writes every control and invisible character, line ends included, as an escape such as \x1b.
func Line(text string) string { return escape(text, "") }

// Text is Line for text of several lines: it keeps line feeds and tabs.
func Text(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

func escape(text, kept string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if invalid := r == utf8.RuneError && size == 1; !invalid && (Shows(r) || strings.ContainsRune(kept, r)) {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// Shows reports whether a terminal draws the character and does nothing else. The two joiners pass, because
// Persian, Indic scripts and emoji need them.
func Shows(r rune) bool { return unicode.IsGraphic(r) || r == '\u200c' || r == '\u200d' }

// Writer passes everything through Text. A character that is split between two writes is escaped as its bytes.
func Writer(to io.Writer) io.Writer { return writer{to} }

type writer struct{ to io.Writer }

func (w writer) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.to, Text(string(text)))
	return len(text), err
}

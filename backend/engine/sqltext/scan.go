// Package sqltext works on SQL as a row of tokens: limits, parameters and splicing. Structure is the parsers' job.
package sqltext

import (
	"strings"

	"drawbridge/backend/fault"
)

// Syntax is what differs between the engines' lexers, under the settings that a session pins.
type Syntax struct {
	NameQuotes     string // the characters that open a quoted name
	StringQuotes   string // the characters that open a string
	Backslashes    bool   // a backslash escapes in every string
	DollarQuotes   bool   // $tag$...$tag$, E'...' and U&"..."
	Blobs          bool   // x'...' ends at its first quote, even when another follows
	NestedComments bool
	HashComments   bool   // # starts a comment, and -- does only before white space
	ByteOrderMarks bool   // U+FEFF is white space, unless it is inside a word
	LineEnds       string // the characters that end a line comment
	// Variables are the characters that start the engine's own placeholders and variables.
	Variables string
	// Placeholder renders the nth bound value, from 1.
	Placeholder func(n int) string
	// Standin is a placeholder of at most two bytes that the parser accepts.
	Standin string

	noMarkers bool
}

// Span is a range of bytes in a text.
type Span struct{ Start, End int }

// In returns the span's part of the text.
func (s Span) In(text string) string { return text[s.Start:s.End] }

// Bounds returns the span itself, so that a token which embeds it is a Matcher.
func (s Span) Bounds() Span { return s }

// Class is the sort of a token.
type Class uint8

// The classes. White space and comments make no token.
const (
	Symbol   Class = iota // one byte of punctuation
	Word                  // a keyword or bare name
	Quoted                // a quoted name
	Escaped               // a quoted name with Unicode escapes, which could stand for any name
	String                // with its quotes
	Number                // without a sign
	Marker                // :name
	Variable              // the engine's own placeholder or variable
)

// Token is a piece of SQL.
type Token struct {
	Class Class
	Span
	Text string
}

// Is reports whether the token is that keyword or symbol.
func (t Token) Is(text string) bool {
	return (t.Class == Word || t.Class == Symbol) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// IsAny reports whether the token is one of the keywords or symbols.
func (t Token) IsAny(texts ...string) bool {
	for _, text := range texts {
		if t.Is(text) {
			return true
		}
	}
	return false
}

// Name returns the text of a word, marker, quoted name or string, without quotes. For any other token it is empty.
func (t Token) Name() string {
	switch t.Class {
	case Word:
		return t.Text
	case Marker:
		return t.Text[1:]
	case Quoted, String:
		quote := t.Text[len(t.Text)-1:]
		return strings.ReplaceAll(t.Text[1:len(t.Text)-1], quote+quote, quote)
	case Symbol, Escaped, Number, Variable:
	}
	return ""
}

// Tokens is a scanned text.
type Tokens []Token

// At returns the token at i, or an empty symbol outside the text.
func (t Tokens) At(i int) Token {
	if i < 0 || i >= len(t) {
		return Token{}
	}
	return t[i]
}

func (s *Syntax) scan(sql string, maxTokens int) (Tokens, error) {
	tokens := make(Tokens, 0, min(len(sql)/4+2, 256))
	for at := 0; at < len(sql); {
		if end, skipped := s.skip(sql, at); end < 0 {
			return nil, unclosed(sql, at)
		} else if skipped {
			at = end
			continue
		}
		class, end := s.token(sql, at)
		if end < 0 {
			return nil, unclosed(sql, at)
		}
		if len(tokens) == maxTokens {
			return nil, fault.New(fault.Refused, "the SQL has more than %d tokens", maxTokens).
				WithHint("Split it into smaller statements.")
		}
		tokens = append(tokens, Token{class, Span{at, end}, sql[at:end]})
		at = end
	}
	return tokens, nil
}

func unclosed(sql string, at int) error {
	return SyntaxError(sql, at, "this string, quoted name or comment is never closed")
}

// skip passes white space or a comment. The end is negative for an unclosed comment.
func (s *Syntax) skip(sql string, at int) (end int, skipped bool) {
	rest := sql[at:]
	switch c := rest[0]; {
	case c == ' ' || '\t' <= c && c <= '\r':
		return at + 1, true
	case c == 0xEF && s.ByteOrderMarks && strings.HasPrefix(rest, "\ufeff"):
		return at + len("\ufeff"), true
	case c == '#' && s.HashComments,
		strings.HasPrefix(rest, "--") && (!s.HashComments || len(rest) == 2 || rest[2] <= ' ' || rest[2] == 0x7f):
		if n := strings.IndexAny(rest, s.LineEnds); n >= 0 {
			return at + n, true
		}
		return len(sql), true
	case strings.HasPrefix(rest, "/*"):
		for i, depth := at+2, 1; i+1 < len(sql); i++ {
			if pair := sql[i : i+2]; pair == "/*" && s.NestedComments {
				depth, i = depth+1, i+1
			} else if pair == "*/" {
				depth, i = depth-1, i+1
				if depth == 0 {
					return i + 1, true
				}
			}
		}
		return -1, true
	}
	return at, false
}

// token reads the token at a position. The end is negative for an unclosed one.
func (s *Syntax) token(sql string, at int) (Class, int) {
	c, rest := sql[at], sql[at+1:]
	switch {
	case s.DollarQuotes && c|0x20 == 'e' && strings.HasPrefix(rest, "'"):
		return String, s.escapeString(sql, at+1)
	case s.DollarQuotes && c|0x20 == 'u' && strings.HasPrefix(rest, `&"`):
		return Escaped, closing(sql, at+2, false)
	case s.Blobs && c|0x20 == 'x' && strings.HasPrefix(rest, "'"):
		if n := strings.IndexByte(rest[1:], '\''); n >= 0 {
			return String, at + n + len("x''")
		}
		return String, -1
	case startsWord(c):
		return Word, wordEnd(sql, at)
	case isDigit(c):
		return Number, numberEnd(sql, at)
	case strings.IndexByte(s.StringQuotes, c) >= 0:
		return String, closing(sql, at, s.Backslashes)
	case strings.IndexByte(s.NameQuotes, c) >= 0:
		return Quoted, closing(sql, at, false)
	case c == ':' && !s.noMarkers && rest != "" && startsWord(rest[0]) && (at == 0 || !endsOperand(sql[at-1])):
		return Marker, wordEnd(sql, at+1)
	case c == '$' && s.DollarQuotes:
		if n := strings.IndexByte(rest, '$'); n >= 0 && wordEnd(rest[:n], 0) == n && !isDigit(rest[0]) {
			tag := sql[at : at+n+2]
			if length := strings.Index(sql[at+len(tag):], tag); length >= 0 {
				return String, at + length + 2*len(tag)
			}
			return String, -1
		}
	}
	if strings.IndexByte(s.Variables, c) >= 0 {
		if c == '@' && strings.HasPrefix(rest, "@") {
			return Word, wordEnd(sql, at+2) // a setting, which the parser judges
		}
		return Variable, wordEnd(sql, at+1)
	}
	return Symbol, at + 1
}

// escapeString reads E'...', whose escapes go on in any string that continues it on a later line.
func (s *Syntax) escapeString(sql string, at int) int {
	for {
		end := closing(sql, at, true)
		if end < 0 {
			return end
		}
		for at = end; at < len(sql) && sql[at] != '/'; {
			next, skipped := s.skip(sql, at)
			if !skipped {
				break
			}
			at = next
		}
		if at == len(sql) || sql[at] != '\'' || !strings.ContainsAny(sql[end:at], s.LineEnds) {
			return end
		}
	}
}

func closing(sql string, open int, backslashes bool) int {
	quote := sql[open]
	if quote == '[' {
		quote = ']'
	}
	for i := open + 1; i < len(sql); i++ {
		switch {
		case sql[i] == '\\' && backslashes, sql[i] == quote && i+1 < len(sql) && sql[i+1] == quote:
			i++
		case sql[i] == quote:
			return i + 1
		}
	}
	return -1
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func startsWord(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

// endsOperand tells a colon that belongs to the SQL (x::int, a[1:n], 'k':v) from one that starts a marker.
func endsOperand(c byte) bool {
	return startsWord(c) || isDigit(c) || strings.IndexByte(`:'")]$?@`, c) >= 0
}

func wordEnd(sql string, at int) int {
	for at < len(sql) && (startsWord(sql[at]) || isDigit(sql[at]) || sql[at] == '$') {
		at++
	}
	return at
}

// numberEnd takes digits only: some engines start a new word straight after them.
func numberEnd(sql string, at int) int {
	for at < len(sql) && (isDigit(sql[at]) || sql[at] == '.') {
		at++
	}
	return at
}

// Means reports whether the token is surely this name, as the catalogue has it.
func (s *Syntax) Means(token Token, name string) bool {
	switch {
	case token.Class == Quoted:
		return token.Name() == name
	case s.DollarQuotes: // the same lexer folds bare names
		return token.Class == Word && strings.ToLower(token.Text) == name
	}
	return token.Class == Word && strings.EqualFold(token.Text, name)
}

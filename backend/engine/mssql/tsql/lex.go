package tsql

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

type class uint8

const (
	endOfText class = iota
	symbol          // one character, or ::
	keyword         // a reserved word
	word            // a bare name, or a keyword that is not reserved
	quoted
	text // a string
	number
	variable // @name, or the stand-in for a parameter
	setting  // @@name
	pseudo   // $name
)

type token struct {
	sqltext.Span
	class class
	// key is what the grammar compares: a word in capitals, or a symbol. It is empty for names in quotes and values.
	key string
	// query says that an opening parenthesis holds a query, and not an expression or join that starts with one.
	query bool
}

const (
	currencies = "$£¥€"
	// doubtfulEnds end a line for some readers of T-SQL and not for others.
	doubtfulEnds = "\r\v\f\u0085\u2028\u2029"
)

// lex splits a text into tokens. Outside them, the cursor gives an endOfText.
func lex(sql string) (cursor, error) {
	if len(sql) > sqltext.DefinitionLimits.Bytes {
		return cursor{}, fault.New(fault.Refused, "the SQL is longer than %d bytes", sqltext.DefinitionLimits.Bytes)
	}
	if at := strings.IndexByte(sql, 0); at >= 0 {
		return cursor{}, sqltext.SyntaxError(sql, at, "SQL cannot hold a NUL character")
	}
	tokens := make([]token, 0, min(len(sql)/4+2, 1024))
	for at := 0; ; {
		start, err := skip(sql, at)
		if err != nil {
			return cursor{}, err
		}
		if start == len(sql) {
			all := sqltext.NewCursor(tokens, token{Span: sqltext.Span{Start: start, End: start}})
			markQueries(&all)
			return all, nil
		}
		next, err := scan(sql, start)
		if err != nil {
			return cursor{}, err
		}
		tokens, at = append(tokens, next), next.End
	}
}

// skip passes white space and comments.
func skip(sql string, at int) (int, error) {
	for at < len(sql) {
		switch rest := sql[at:]; {
		case rest[0] == ' ' || '\t' <= rest[0] && rest[0] <= '\r':
			at++
		case strings.HasPrefix(rest, "--"):
			line, _, _ := strings.Cut(rest, "\n")
			if n := strings.IndexAny(strings.TrimRight(line, "\r"), doubtfulEnds); n >= 0 {
				return 0, strayCharacter(sql, at+n)
			}
			at += len(line)
		case strings.HasPrefix(rest, "/*"):
			length := commentLength(rest)
			if length < 0 {
				return 0, sqltext.SyntaxError(sql, at, "this comment is never closed")
			}
			at += length
		default:
			return at, nil
		}
	}
	return at, nil
}

func commentLength(rest string) int {
	for i, depth := 0, 0; i+1 < len(rest); i++ {
		switch rest[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			depth, i = depth-1, i+1
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func scan(sql string, at int) (token, error) {
	rest := sql[at:]
	first, width := utf8.DecodeRuneInString(rest)
	made := func(c class, length int, key string) (token, error) {
		return token{Span: sqltext.Span{Start: at, End: at + length}, class: c, key: key}, nil
	}
	switch {
	case first == '\'', first == '[', first == '"', first|0x20 == 'n' && strings.HasPrefix(rest[1:], "'"):
		length := quotedLength(rest)
		if length < 0 {
			return token{}, sqltext.SyntaxError(sql, at, "this string or quoted name is never closed")
		}
		if first == '[' || first == '"' {
			return made(quoted, length, "")
		}
		return made(text, length, "")
	case startsNumber(rest), strings.ContainsRune(currencies, first) && startsNumber(rest[width:]):
		length := numberLength(rest)
		// The server would cut 1exec in a place that nobody expects.
		if wordLength(rest[length:]) > 0 {
			return token{}, sqltext.SyntaxError(sql, at, "a number needs a space after it")
		}
		return made(number, length, "")
	case first == '?':
		// The placeholder that takes its place would become part of a name before it.
		if before, _ := utf8.DecodeLastRuneInString(sql[:at]); inWord(before) {
			return token{}, sqltext.SyntaxError(sql, at, "a parameter needs a space before it")
		}
		return made(variable, 1, "")
	case strings.HasPrefix(rest, "@@"):
		return made(setting, wordLength(rest), upper(rest[:wordLength(rest)]))
	case first == '@':
		return made(variable, wordLength(rest), "")
	case first == '$':
		return made(pseudo, wordLength(rest), upper(rest[:wordLength(rest)]))
	case first == '_' || first == '#' || inWord(first) && unicode.IsLetter(first):
		name := rest[:wordLength(rest)]
		key := upper(name)
		if reserved()[key] {
			return made(keyword, len(name), key)
		}
		if !isASCII(name) && reserved()[strings.ToUpper(strings.ToLower(name))] {
			return token{}, sqltext.SyntaxError(sql, at, "this name could be taken for a keyword: put it in brackets")
		}
		return made(word, len(name), key)
	case strings.HasPrefix(rest, "::"):
		return made(symbol, 2, "::")
	case strings.ContainsRune("(),.;:+-*/%&|^~=<>!{}", first):
		return made(symbol, 1, rest[:1])
	}
	return token{}, strayCharacter(sql, at)
}

// strayCharacter refuses what the server may take for white space, a currency or nothing at all.
func strayCharacter(sql string, at int) error {
	stray, _ := utf8.DecodeRuneInString(sql[at:])
	line, column := sqltext.Position(sql, at)
	return fault.New(fault.Refused, "the character %U is not accepted here (line %d, column %d)", stray, line, column).
		WithHint("Use plain spaces and line ends, and put unusual names in [brackets].")
}

func quotedLength(rest string) int {
	open := strings.IndexAny(rest, `'["`)
	quote := rest[open]
	if quote == '[' {
		quote = ']'
	}
	for i := open + 1; i < len(rest); i++ {
		if rest[i] != quote {
			continue
		}
		i++
		if i == len(rest) || rest[i] != quote {
			return i
		}
	}
	return -1
}

const digits = "0123456789"

func startsNumber(rest string) bool {
	rest = strings.TrimPrefix(rest, ".")
	return rest != "" && '0' <= rest[0] && rest[0] <= '9'
}

func numberLength(whole string) int {
	if len(whole) > 1 && whole[0] == '0' && whole[1]|0x20 == 'x' {
		return len(whole) - len(strings.TrimLeft(whole[2:], digits+"abcdefABCDEF"))
	}
	plain := strings.TrimLeft(whole, currencies)
	rest := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(plain, digits), "."), digits)
	if len(plain) == len(whole) && len(rest) > 1 && rest[0]|0x20 == 'e' {
		exponent := rest[1:]
		if exponent[0] == '+' || exponent[0] == '-' {
			exponent = exponent[1:]
		}
		if after := strings.TrimLeft(exponent, digits); len(after) < len(exponent) {
			rest = after
		}
	}
	return len(whole) - len(rest)
}

func wordLength(rest string) int {
	for i, r := range rest {
		if !inWord(r) {
			return i
		}
	}
	return len(rest)
}

// inWord leaves out the full-width forms of ASCII, which most collations fold to it.
func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '_' || r == '@' || r == '#' || r == '$'
	}
	return r <= 0xFFFF && (r < 0xFF00 || r > 0xFF60) && unicode.In(r, unicode.L, unicode.Mn, unicode.Mc, unicode.Nd) &&
		!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func isASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf })
}

// upper folds ASCII only, so that no other letter turns into part of a keyword.
func upper(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return r - 'a' + 'A'
		}
		return r
	}, name)
}

// markQueries decides which parentheses hold a query, so that the parser never has to back up.
func markQueries(tokens *cursor) {
	for i := len(tokens.Tokens) - 1; i >= 0; i-- {
		open := tokens.At(i)
		inner := tokens.At(i + 1)
		if !open.Is("(") {
			continue
		}
		open.query = inner.Is("SELECT")
		if closer := tokens.Closer(i + 1); inner.query && closer > 0 {
			open.query = tokens.At(closer+1).IsAny(")", "UNION", "EXCEPT", "INTERSECT", "ORDER", "FOR")
		}
	}
}

// Is takes a keyword in capitals, or a symbol.
func (t token) Is(key string) bool { return t.key == key }

func (t token) IsAny(keys ...string) bool { return slices.Contains(keys, t.key) }

func (t token) isName() bool { return t.class == word || t.class == quoted }

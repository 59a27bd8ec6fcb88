package grammar

import (
	"slices"
	"strings"

	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// syntaxUnder is the lexer for an sql_mode. Sessions pin one with neither of the two settings that matter.
func syntaxUnder(mode Mode) *sqltext.Syntax {
	syntax := &sqltext.Syntax{
		NameQuotes: "`", StringQuotes: `'"`, Backslashes: !mode.has("NO_BACKSLASH_ESCAPES"),
		HashComments: true, LineEnds: "\n", Variables: "?@",
		Placeholder: func(int) string { return "?" }, Standin: "?",
	}
	if mode.has("ANSI_QUOTES") {
		syntax.NameQuotes, syntax.StringQuotes = "`\"", "'"
	}
	return syntax
}

// Mode is a value of the sql_mode setting, as the server prints it.
type Mode string

func (m Mode) has(part string) bool { return slices.Contains(strings.Split(string(m), ","), part) }

// token is a token as the server's lexer cuts it.
type token struct {
	sqltext.Token
	key   string // a symbol, or a word in lower case; empty for one that touches a dot, which makes it a name
	table bool   // it starts the name of a table or CTE
	plain string // what the grammar is shown in its place, when not empty
}

// Is takes a keyword in lower case, or a symbol.
func (t token) Is(text string) bool { return t.key == text }

func (t *token) IsAny(texts ...string) bool {
	for _, text := range texts {
		if len(t.key) == len(text) && t.key[0] == text[0] && t.key == text {
			return true
		}
	}
	return false
}

func (t *token) isName() bool { return t.Class == sqltext.Word || t.Class == sqltext.Quoted }

// lex cuts a text as the server will, and refuses the forms on which servers and versions disagree.
func lex(syntax *sqltext.Syntax, text string) ([]token, error) {
	scanned, err := syntax.Scan(text, sqltext.DefinitionLimits)
	if err != nil {
		return nil, err
	}
	tokens := make([]token, 0, len(scanned))
	open := make([]int, 0, 16)
	lower, end := lowerASCII(text), 0
	for i := 0; i < len(scanned); i++ {
		next := token{Token: scanned[i]}
		if err := checkComments(text[end:next.Start]); err != nil {
			return nil, err
		}
		next.Class, end = extent(text, next.Token, tokens)
		for scanned[i].End < end {
			i++
		}
		if scanned[i].End != end {
			return nil, sqltext.SyntaxError(text, next.Start,
				"this needs a space after a number, or backticks around a name")
		}
		next.End, next.Text = end, text[next.Start:end]
		if next.Class == sqltext.Symbol || next.Class == sqltext.Word && !touchesDot(text, next.Span, tokens) {
			next.key = lower[next.Start:end]
		}
		switch {
		case next.Is("("):
			open = append(open, len(tokens))
		case next.Is(")") && len(open) > 0:
			open = open[:len(open)-1]
		case next.Class == sqltext.Marker,
			next.Class == sqltext.Symbol && !strings.Contains(",.;:=<>!+-*/%^&|~{}", next.Text):
			return nil, sqltext.SyntaxError(text, next.Start, "syntax error")
		}
		tokens = append(tokens, next)
	}
	if len(open) > 0 {
		return nil, sqltext.SyntaxError(text, tokens[open[0]].Start, "this parenthesis is never closed")
	}
	return tokens, checkComments(text[end:])
}

func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c | 0x20
		}
	}
	return string(lower)
}

func touchesDot(text string, word sqltext.Span, before []token) bool {
	last := len(before) - 1
	afterDot := last >= 0 && before[last].Is(".") && before[last].End == word.Start
	return afterDot || byteAt(text, word.End) == '.' && isNameByte(byteAt(text, word.End+1))
}

// extent finds where the server ends a token that the shared scanner may have cut short. The end is negative
// where a number runs into a word, as in 1e1from.
func extent(text string, t sqltext.Token, before []token) (sqltext.Class, int) {
	follows := func(back int) *token { // the token that far back, if it touches the next one
		if i := len(before) - back; i >= 0 && before[i].End == t.Start-back+1 {
			return &before[i]
		}
		return &token{}
	}
	switch {
	case t.Text[0] == '@':
		end := t.End
		for isNameByte(byteAt(text, end)) || byteAt(text, end) == '.' {
			end++
		}
		return sqltext.Variable, end
	case t.Class == sqltext.Number && follows(1).Is(".") && follows(2).Class == sqltext.Word:
		return sqltext.Word, skipWhile(text, t.Start, isNameByte)
	case t.Class == sqltext.Number, t.Text == "." && isDigit(byteAt(text, t.End)) && follows(1).Class != sqltext.Word:
		return numberExtent(text, t.Start)
	}
	return t.Class, t.End
}

func numberExtent(text string, start int) (sqltext.Class, int) {
	digits := skipWhile(text, start, isDigit)
	if strings.HasPrefix(text[digits:], "..") { // the range of MariaDB's FOR
		if end := skipWhile(text, digits+2, isDigit); end == digits+2 || !isNameByte(byteAt(text, end)) {
			return sqltext.Number, end
		}
	}
	end := digits
	if byteAt(text, end) == '.' {
		end = skipWhile(text, end+1, isDigit)
	}
	if exponent := end + 1; byteAt(text, end)|0x20 == 'e' {
		if sign := byteAt(text, exponent); sign == '+' || sign == '-' {
			exponent++
		}
		if isDigit(byteAt(text, exponent)) {
			end = skipWhile(text, exponent, isDigit)
		}
	}
	class := sqltext.Number
	if end == digits && isNameByte(byteAt(text, end)) {
		end = skipWhile(text, end, isNameByte)
		word := text[start:end]
		isHex := strings.HasPrefix(word, "0x") && strings.Trim(word[2:], "0123456789abcdefABCDEF") == ""
		isBits := strings.HasPrefix(word, "0b") && strings.Trim(word[2:], "01") == ""
		if !isHex && !isBits || len(word) == 2 {
			return sqltext.Word, end
		}
	}
	if isNameByte(byteAt(text, end)) || byteAt(text, end) == '.' {
		return class, -1
	}
	return class, end
}

// checkComments refuses the comments, among the white space between two tokens, that a server acts on.
func checkComments(gap string) error {
	if len(gap) < 2 {
		return nil
	}
	for gap = strings.TrimLeft(gap, whiteSpace); gap != ""; gap = strings.TrimLeft(gap, whiteSpace) {
		if gap[0] != '/' {
			_, gap, _ = strings.Cut(gap, "\n")
			continue
		}
		var comment string
		comment, gap, _ = strings.Cut(gap[2:], "*/")
		comment = strings.ToLower(comment)
		if strings.HasPrefix(comment, "!") || strings.HasPrefix(comment, "m!") {
			return fault.New(fault.Refused, "executable comments are not allowed").
				WithHint("Write the SQL outside the comment.")
		}
		if strings.HasPrefix(comment, "+") && !isPlannerHint(comment) {
			return fault.New(fault.Refused, "optimizer hints cannot change settings or limits, or hold strings").
				WithHint("Remove the hint.")
		}
	}
	return nil
}

// isPlannerHint also wants quotes closed, so that the server's hint lexer ends the comment where ours does.
func isPlannerHint(hint string) bool {
	return !strings.ContainsAny(hint, `'"`) && strings.Count(hint, "`")%2 == 0 && !strings.Contains(hint, "set_var") &&
		!strings.Contains(hint, "max_execution_time") && !strings.Contains(hint, "resource_group")
}

const whiteSpace = " \t\n\v\f\r"

func byteAt(text string, at int) byte {
	if at >= len(text) {
		return 0
	}
	return text[at]
}

func skipWhile(text string, at int, holds func(byte) bool) int {
	for at < len(text) && holds(text[at]) {
		at++
	}
	return at
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNameByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

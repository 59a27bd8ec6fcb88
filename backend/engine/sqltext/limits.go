package sqltext

import (
	"strings"
	"unicode/utf8"

	"drawbridge/backend/fault"
)

// Limits bound a text before a recursive parser sees it.
type Limits struct{ Bytes, Tokens, Depth int }

var (
	// ClientLimits apply to what a client sends.
	ClientLimits = Limits{Bytes: 1 << 20, Tokens: 50_000, Depth: 100}
	// DefinitionLimits apply to stored definitions, which servers print with many more parentheses.
	DefinitionLimits = Limits{Bytes: 8 << 20, Tokens: 200_000, Depth: 1000}
)

// Scan splits SQL into tokens, and refuses a text past the limits.
func (s *Syntax) Scan(sql string, limits Limits) (Tokens, error) {
	if len(sql) > limits.Bytes {
		return nil, fault.New(fault.Refused, "the SQL is longer than %d bytes", limits.Bytes).
			WithHint("Split it into smaller statements.")
	}
	if at := strings.IndexByte(sql, 0); at >= 0 {
		return nil, SyntaxError(sql, at, "SQL cannot hold a NUL character")
	}
	if !utf8.ValidString(sql) {
		return nil, fault.New(fault.Invalid, "the SQL is not valid UTF-8")
	}
	tokens, err := s.scan(sql, limits.Tokens)
	if err == nil && depth(tokens) > limits.Depth {
		return nil, fault.New(fault.Refused, "the SQL is nested more than %d deep", limits.Depth).
			WithHint("Flatten it, with CTEs for example.")
	}
	return tokens, err
}

// ScanStored is Scan for a text that goes to the server as it is, so a colon before a name is no marker.
func (s *Syntax) ScanStored(sql string) (Tokens, error) {
	plain := *s
	plain.noMarkers = true
	return plain.Scan(sql, DefinitionLimits)
}

// depth counts brackets, CASE and runs of prefix operators, each of which makes a parser recurse.
func depth(tokens Tokens) (deepest int) {
	var brackets, cases, prefixes int
	for _, token := range tokens {
		switch {
		case token.IsAny("(", "["):
			brackets++
		case token.IsAny(")", "]"):
			brackets = max(brackets-1, 0)
		case token.Is("case"):
			cases++
		case token.Is("end"):
			cases = max(cases-1, 0)
		}
		prefixes++
		if !token.IsAny("not", "-", "+", "~", "!", "@", "binary") {
			prefixes = 0
		}
		deepest = max(deepest, brackets+cases+prefixes)
	}
	return deepest
}

// Position returns the line and column of a byte offset, both counted from 1.
func Position(sql string, offset int) (line, column int) {
	before := sql[:offset]
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	return 1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(lastLine)
}

// SyntaxError reports a problem at a byte offset by line, column and the text there.
func SyntaxError(sql string, offset int, problem string) *fault.Error {
	offset = min(max(offset, 0), len(sql))
	line, column := Position(sql, offset)
	near, _, _ := strings.Cut(sql[offset:], "\n")
	if near == "" {
		return fault.New(fault.Invalid, "%s (line %d, column %d)", problem, line, column)
	}
	return fault.New(fault.Invalid, "%s (line %d, column %d, at %.30q)", problem, line, column, near)
}

// Clause checks that a client's fragment cannot reach out of the parentheses that it will be put in. It
// returns the fragment without the comments around it, so that none can swallow what follows.
func (s *Syntax) Clause(argument, fragment string) (string, error) {
	tokens, err := s.Scan(fragment, ClientLimits)
	if err != nil {
		return "", err
	}
	if len(tokens) == 0 {
		return "", fault.New(fault.Invalid, "%s is empty", argument)
	}
	open := 0
	for _, token := range tokens {
		if token.Is("(") {
			open++
		} else if token.Is(")") {
			open--
		}
		if open < 0 || token.Is(";") {
			return "", SyntaxError(fragment, token.Start, argument+" must stay one clause")
		}
	}
	if open > 0 {
		return "", SyntaxError(fragment, len(fragment), argument+" has an unclosed parenthesis")
	}
	return fragment[tokens[0].Start:tokens[len(tokens)-1].End], nil
}

// OpenClause is Clause for a fragment that gets no parentheses, so no keyword in it may start another clause.
func (s *Syntax) OpenClause(argument, fragment string) (string, error) {
	clause, err := s.Clause(argument, fragment)
	if err != nil {
		return "", err
	}
	tokens, err := s.Scan(clause, ClientLimits)
	open := 0
	for i, token := range tokens {
		switch {
		case token.Is("("):
			open++
		case token.Is(")"):
			open--
		case open == 0 && i > 0 && !tokens[i-1].IsAny(".", ",") &&
			token.IsAny("limit", "offset", "fetch", "for", "into", "union", "intersect", "except", "option", "lock",
				"procedure"):
			return "", SyntaxError(clause, token.Start, argument+" must stay one clause")
		}
	}
	return clause, err
}

package guard

import (
	"iter"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// text is a statement or definition during its walk.
type text struct {
	sql string
	*engine.Names
	tokens     sqltext.Tokens // a definition's are scanned only when a shield needs them
	parameters Parameters
	resolved   engine.Resolved
	edits      []sqltext.Edit
	replaced   int // how many relations
	added      int // how many bytes
	masks      []*policy.Shield

	explains     bool         // the client wrote EXPLAIN
	newView      bool         // it is stored as written, and shields are applied whenever it is read
	readsAll     bool         // the text does not show which columns are read
	target       sqltext.Span // the table whose rows a write is choosing
	targetUnread bool         // and the write reads nothing of it
}

func (t *text) scan(syntax *sqltext.Syntax) (err error) {
	if t.tokens == nil {
		t.tokens, err = syntax.ScanStored(t.sql)
	}
	return err
}

func (t *text) part(span sqltext.Span) string { return sqltext.Splice(t.sql, span, t.edits) }

// edit adds a replacement, unless an earlier one has that place.
func (t *text) edit(span sqltext.Span, with string) bool {
	if slices.ContainsFunc(t.edits, func(e sqltext.Edit) bool { return e.Start < span.End && span.Start < e.End }) {
		return false
	}
	t.edits = append(t.edits, sqltext.Edit{Span: span, With: with})
	t.added += len(with)
	return true
}

// after returns the tokens that follow a span.
func (t *text) after(span sqltext.Span) sqltext.Tokens { return t.tokens[t.tokenAt(span.End):] }

// tokenAt returns the position of the first token that starts at or after a byte.
func (t *text) tokenAt(offset int) int {
	i, _ := slices.BinarySearchFunc(t.tokens, offset, func(token sqltext.Token, at int) int { return token.Start - at })
	return i
}

func (t *text) has(keyword string) bool {
	return slices.ContainsFunc(t.tokens, func(token sqltext.Token) bool { return token.Is(keyword) })
}

// level yields the tokens outside parentheses up to the end of the enclosing SELECT, then an empty one there.
func level(tokens sqltext.Tokens) iter.Seq2[int, sqltext.Token] {
	return func(yield func(int, sqltext.Token) bool) {
		depth := 0
		for i, token := range tokens {
			switch {
			case token.IsAny("(", "["):
				depth++
			case token.IsAny(")", "]") && depth > 0:
				depth--
			case depth > 0:
			case token.IsAny(")", ";", "union", "intersect", "except") && !tokens.At(i-1).Is("."):
				yield(i, sqltext.Token{})
				return
			case !yield(i, token):
				return
			}
		}
		yield(len(tokens), sqltext.Token{})
	}
}

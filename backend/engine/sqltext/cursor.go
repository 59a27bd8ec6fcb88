package sqltext

import "slices"

// Matcher is a token that a Cursor can walk. Token is one, and a dialect with its own lexer supplies its own.
type Matcher interface {
	// Is reports whether the token is that keyword or symbol. No quoted name or string is either.
	Is(text string) bool
	Bounds() Span
}

// Cursor walks the tokens of one text for a dialect's parser. It knows no grammar, only that parentheses pair up.
//
// A parser may move through the text with Next and Accept, or pass indexes around and use At, Find and After.
type Cursor[T Matcher] struct {
	Tokens []T
	// Index is the position of the current token.
	Index int

	outside T
	closers []int // by token; nil until Closer needs it
}

// NewCursor starts at the first token. The token outside stands for every position before or after the text, so it
// should match nothing.
func NewCursor[T Matcher](tokens []T, outside T) Cursor[T] {
	return Cursor[T]{Tokens: tokens, outside: outside}
}

// At returns the token at index i.
func (c *Cursor[T]) At(i int) *T {
	if i < 0 || i >= len(c.Tokens) {
		return &c.outside
	}
	return &c.Tokens[i]
}

// Peek returns a token relative to the current one: 0 is that token, and -1 the one that was read last.
func (c *Cursor[T]) Peek(ahead int) *T { return c.At(c.Index + ahead) }

// Done reports whether every token has been read.
func (c *Cursor[T]) Done() bool { return c.Index >= len(c.Tokens) }

// Next returns the current token and moves past it.
func (c *Cursor[T]) Next() *T {
	c.Index++
	return c.Peek(-1)
}

// SeesAt reports whether these keywords or symbols start at index i, in this order.
func (c *Cursor[T]) SeesAt(i int, texts ...string) bool {
	for n, text := range texts {
		if !(*c.At(i + n)).Is(text) {
			return false
		}
	}
	return true
}

// Sees reports whether these keywords or symbols come next, in this order.
func (c *Cursor[T]) Sees(texts ...string) bool { return c.SeesAt(c.Index, texts...) }

// Accept moves past these keywords or symbols if all of them come next, in this order.
func (c *Cursor[T]) Accept(texts ...string) bool {
	found := c.Sees(texts...)
	if found {
		c.Index += len(texts)
	}
	return found
}

// AcceptAny moves past the current token if it is one of these keywords or symbols.
func (c *Cursor[T]) AcceptAny(texts ...string) bool {
	found := c.isAny(c.Index, texts)
	if found {
		c.Index++
	}
	return found
}

func (c *Cursor[T]) isAny(i int, texts []string) bool {
	token := c.At(i)
	return slices.ContainsFunc(texts, func(text string) bool { return (*token).Is(text) })
}

// SkipAny returns the first index from i whose token is none of these keywords or symbols.
func (c *Cursor[T]) SkipAny(i int, texts ...string) int {
	for i < len(c.Tokens) && c.isAny(i, texts) {
		i++
	}
	return i
}

// Closer returns the index of the parenthesis that closes the one at i. It returns 0 for any other token, and for a
// parenthesis that is never closed.
func (c *Cursor[T]) Closer(i int) int {
	if i < 0 || i >= len(c.Tokens) {
		return 0
	}
	if c.closers == nil {
		c.pairParentheses()
	}
	return c.closers[i]
}

func (c *Cursor[T]) pairParentheses() {
	c.closers = make([]int, len(c.Tokens))
	var open []int
	for i, token := range c.Tokens {
		if token.Is("(") {
			open = append(open, i)
		} else if last := len(open) - 1; last >= 0 && token.Is(")") {
			c.closers[open[last]] = i
			open = open[:last]
		}
	}
}

// After returns the index that follows the token at i, or its whole group if it opens a parenthesis.
func (c *Cursor[T]) After(i int) int { return max(i, c.Closer(i)) + 1 }

// Find returns the first index from i with one of these keywords or symbols outside parentheses, or else end.
func (c *Cursor[T]) Find(i, end int, texts ...string) int {
	for i < end && !c.isAny(i, texts) {
		i = c.After(i)
	}
	return min(i, end)
}

// Span returns the bytes that the tokens cover from index first up to, but not including, index end.
func (c *Cursor[T]) Span(first, end int) Span {
	return Span{Start: (*c.At(first)).Bounds().Start, End: (*c.At(end - 1)).Bounds().End}
}

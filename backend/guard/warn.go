package guard

import (
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// Warnings are advice on what silently gives a wrong answer. paged says that the reply is one page of several.
func (r Read) Warnings(paged bool) (warnings []string) {
	t := r.text
	warn := func(warning string) {
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	unconditioned := 0
	for i, token := range t.tokens {
		if !isName(token) {
			continue
		}
		before := t.tokens.At(i - 1)
		switch {
		case token.Is("null") && (before.Is("=") || before.Is(">") && t.tokens.At(i-2).Is("<")):
			warn("A comparison with NULL is never true; use IS NULL or IS NOT NULL.")
		case token.Is("join") && !before.Is("cross"):
			unconditioned++
		case token.IsAny("on", "using", "natural"):
			unconditioned--
		case token.Is("offset"):
			paged = true
		}
		for _, mask := range t.masks {
			if isNamed(token, mask.Column) && comparesMasked(t.tokens, i, mask.Style) {
				warn(mask.Column + " is masked, so this compares its mask and not its value.")
			}
		}
	}
	commaJoin := len(t.Relations) <= maxReplaced && slices.ContainsFunc(t.Relations, t.crossedByComma)
	if unconditioned > 0 && !t.has("where") || commaJoin {
		warn("A join has no condition, so it pairs every row with every other.")
	}
	if paged && !t.has("order") {
		warn("Without ORDER BY, pages can repeat or skip rows.")
	}
	return warnings
}

func (t *text) crossedByComma(ref engine.RelationRef) bool {
	if !t.tokens.At(t.tokenAt(ref.Span.Start) - 1).Is(",") {
		return false
	}
	_, found := whereOf(t.after(ref.Span))
	return !found
}

// comparesMasked reports whether the column at i is an operand of a comparison that its mask defeats.
func comparesMasked(tokens sqltext.Tokens, i int, style policy.Style) bool {
	start := i
	if tokens.At(i - 1).Is(".") {
		start = i - 2
	}
	before, next := tokens.At(start-1), tokens.At(i+1)
	joined := before.Is("(") && tokens.At(start-2).Is("using")
	equalsColumn := next.Is("=") && isName(tokens.At(i+2)) || before.Is("=") && isName(tokens.At(start-2))
	if style == policy.Hash && (joined || equalsColumn) {
		return false // equal values hash alike
	}
	return joined || before.IsAny("=", "<", ">") ||
		next.IsAny("=", "<", ">", "!", "~", "like", "ilike", "in", "not", "between")
}

package engine

import (
	"slices"
	"strings"
)

var reactionWords = []string{Restrict: "", Cascade: "cascade", SetNull: "set null", SetDefault: "set default"}

// Words renders the reaction as SQL does, in lower case. It is empty for Restrict.
func (r Reaction) Words() string { return reactionWords[r] }

// ReactionNamed reads what follows ON DELETE or ON UPDATE.
func ReactionNamed(words string) Reaction {
	return Reaction(max(slices.Index(reactionWords, strings.ToLower(words)), 0)) //nolint:gosec // there are four
}

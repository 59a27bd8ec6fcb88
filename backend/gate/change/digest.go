package change

import (
	"strings"

	"drawbridge/backend/engine"
)

// A literal longer than this is kept as a digest wherever an undo only compares it.
const longestKept = 64

// digestMark starts a digest, and no literal of any engine.
const digestMark = "#"

// Shorten returns a literal as it is if it is short, and otherwise its digest.
func Shorten(literal string) string {
	if len(literal) <= longestKept {
		return literal
	}
	return digestMark + engine.Digest(literal)
}

// IsDigest reports whether an image has only the digest of a value.
func IsDigest(literal string) bool { return strings.HasPrefix(literal, digestMark) }

// Equal compares two values, each of which may be a digest.
func Equal(a, b string) bool {
	return a == b || IsDigest(a) != IsDigest(b) && Shorten(a) == Shorten(b)
}

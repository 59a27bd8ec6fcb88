package sqltext

import "strings"

// InList reports whether a list of words, with one space between them, has exactly this word.
func InList(list, word string) bool {
	for candidate := range strings.SplitSeq(list, " ") {
		if candidate == word {
			return true
		}
	}
	return false
}

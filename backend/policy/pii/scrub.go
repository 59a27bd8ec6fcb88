// Package pii recognises personal data and secrets by their shape. It is a convenience and not a boundary: a
// value that is written another way passes.
package pii

import "bytes"

// Kind is a sort of personal data or secret.
type Kind string

// The kinds. A person's name has no shape, so only a column can be said to hold one.
const (
	Email        Kind = "EMAIL_ADDRESS"
	Phone        Kind = "PHONE_NUMBER"
	Card         Kind = "CARD_NUMBER"
	IBAN         Kind = "IBAN"
	NationalID   Kind = "NATIONAL_ID"
	PasswordHash Kind = "PASSWORD_HASH"
	Token        Kind = "TOKEN"
	PersonName   Kind = "PERSON_NAME"
)

type match struct {
	kind       Kind
	start, end int
}

// Scrub replaces each match by its kind in angle brackets. It returns its argument when there is none.
func Scrub(text []byte) []byte {
	found, ok := next(text, 0)
	if !ok {
		return text
	}
	scrubbed, at := make([]byte, 0, len(text)+16), 0
	for ; ok; found, ok = next(text, at) {
		scrubbed = append(append(append(append(scrubbed, text[at:found.start]...), '<'), found.kind...), '>')
		at = found.end
	}
	return append(scrubbed, text[at:]...)
}

// Recognise returns the kind of a value that is one match and nothing else; otherwise, none.
func Recognise(value []byte) Kind {
	value = bytes.TrimSpace(value)
	if found, ok := next(value, 0); ok && found.start == 0 && found.end == len(value) {
		return found.kind
	}
	return ""
}

// shortest is the length of a@b.co.
const shortest = 6

// next returns the first match that starts at from or later. It tries the start of each word, and a word's
// first byte rules out nearly every pattern.
func next(text []byte, from int) (match, bool) {
	for at := from; len(text)-at >= shortest; {
		c := text[at]
		if !isWord(c) && c != '+' && c != '(' && c != '$' && c != '-' && (c < 0xC3 || !isAccented(c)) {
			at++
			continue
		}
		word := span(text, at, isLocalPart)
		if word > at && word < len(text) && text[word] == '@' {
			if end := domainEnd(text, word+1); end > 0 {
				return match{Email, at, end}, true
			}
		}
		// Try each word of the run too, without measuring the run again.
		for limit := max(word, at+1); at < limit; at = max(span(text, at, isWord), at+1) {
			if kind, end := startingAt(text, at); end > 0 {
				return match{kind, at, end}, true
			}
		}
	}
	return match{}, false
}

func startingAt(text []byte, at int) (Kind, int) {
	switch c := text[at]; {
	case len(text)-at < shortest:
		return "", 0
	case isDigit(c), c == '+', c == '(':
		return number(text, at)
	case c == '$':
		return PasswordHash, cryptEnd(text, at)
	case c == '-':
		return Token, privateKeyEnd(text, at)
	case isUpper(c) && isUpper(text[at+1]) && (isDigit(text[at+2]) || text[at+2] == ' '):
		if end := ibanEnd(text, at); end > 0 {
			return IBAN, end
		}
		return NationalID, insuranceNumberEnd(text, at)
	}
	return secret(text, at)
}

func domainEnd(text []byte, at int) (end int) {
	for labels := 1; ; labels++ {
		label := span(text, at, func(c byte) bool { return isAlphanumeric(c) || c == '-' || isAccented(c) })
		if label == at {
			return end
		}
		// The last label is letters, which tells an address from package@1.2.3.
		if letters := span(text, at, isLetter); labels > 1 && letters-at >= 2 && !isDigit(byteAt(text, letters)) {
			end = letters
		}
		if byteAt(text, label) != '.' {
			return end
		}
		at = label + 1
	}
}

// span returns where the run of bytes that pass the test ends.
func span(text []byte, at int, test func(byte) bool) int {
	for at < len(text) && test(text[at]) {
		at++
	}
	return at
}

// byteAt gives zero outside the text.
func byteAt(text []byte, at int) byte {
	if at < 0 || at >= len(text) {
		return 0
	}
	return text[at]
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool       { return isUpper(c &^ 0x20) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
func isWord(c byte) bool         { return isAlphanumeric(c) || c == '_' }

func isLocalPart(c byte) bool {
	return isWord(c) || c == '.' || c == '+' || c == '-' || c == '%' || c == '\'' || isAccented(c)
}

// isAccented takes the bytes of two-byte characters, and so not the first of a dash, quote or ideograph.
func isAccented(c byte) bool { return 0x80 <= c && c < 0xE0 }

package guard

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"drawbridge/backend/engine/sqltext"
)

// collatesAs reports whether a collation may take a token for the name. SQL Server's ignore spaces at the end,
// width and the kind of kana; some ignore accents, and the older ones give many characters no weight at all.
func collatesAs(token sqltext.Token, name string) bool {
	if !isName(token) {
		return false
	}
	written := token.Name()
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '#' || r == '@' })
	if len(parts) > 0 && parts[0] != name && token.Class == sqltext.Word && collatesAs(token, parts[0]) {
		return true // the scanner cuts T-SQL's bare names there
	}
	if !strings.ContainsFunc(written+name, mayWeighNothing) {
		return strings.EqualFold(written, name)
	}
	rest := skeleton(name)
	for _, r := range skeleton(written) {
		if after, is := strings.CutPrefix(rest, string(r)); is {
			rest = after
		} else if !mayWeighNothing(r) || r == ' ' && rest != "" {
			return false
		}
	}
	return strings.TrimSpace(rest) == ""
}

func mayWeighNothing(r rune) bool { return r <= ' ' || r > '~' }

// skeleton leaves out what collations may ignore in a letter.
func skeleton(name string) string {
	var out strings.Builder
	for _, r := range strings.ToLower(norm.NFKD.String(name)) {
		switch at := strings.IndexRune("ßæœþøłđðħı", r); {
		case at >= 0:
			out.WriteString([]string{"ss", "ae", "oe", "th", "o", "l", "d", "d", "h", "i"}[at/len("ß")])
		case 'ァ' <= r && r <= 'ヶ':
			out.WriteRune(r - 'ァ' + 'ぁ')
		case !unicode.Is(unicode.Mn, r):
			out.WriteRune(r)
		}
	}
	return out.String()
}

// readsUnnamed knows T-SQL's ways to read a column by its role, or from inside an XQuery string.
func readsUnnamed(tokens sqltext.Tokens, i int) bool {
	token := tokens[i]
	open := i - 1
	if tokens.At(open).Is("n") {
		open--
	}
	byRole := token.IsAny("identitycol", "rowguidcol") || tokens.At(i-1).Is("$") && token.IsAny("identity", "rowguid")
	methodArgument := token.Class == sqltext.String && tokens.At(open).Is("(") && tokens.At(open-2).Is(".")
	return byRole || methodArgument && strings.Contains(token.Text, "column")
}

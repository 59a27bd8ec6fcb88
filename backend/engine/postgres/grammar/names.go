package grammar

import (
	"strings"
	"unicode"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// The parser is that of the newest server in UTF-8. These cover the words that another server reads otherwise.

func isName(token sqltext.Token) bool {
	return token.Class == sqltext.Word || token.Class == sqltext.Quoted || token.Class == sqltext.Escaped
}

// folded is the name that a token stands for. It is empty for one with Unicode escapes.
func folded(token sqltext.Token) string {
	if token.Class == sqltext.Word {
		return policy.CaseASCII.Fold(token.Text)
	}
	return token.Name()
}

// oddNames notes the words that a server may read otherwise if its encoding is not UTF-8.
func (w *walker) oddNames() {
	outsideASCII := func(r rune) bool { return r > unicode.MaxASCII }
	for _, token := range w.tokens {
		if isName(token) && (token.Class == sqltext.Escaped || strings.ContainsFunc(token.Text, outsideASCII)) {
			w.odd = append(w.odd, token)
		}
	}
}

// mentionOddNames marks the text if one of those words is the name of a table, alias, routine or type.
func (w *walker) mentionOddNames() {
	if w.odd == nil {
		return
	}
	used := map[string]bool{}
	for name := range w.ranges {
		used[name] = true
	}
	for _, name := range w.cteNames {
		used[name] = true
	}
	for _, ref := range w.names.Relations {
		used[ref.Name.Schema], used[ref.Name.Object] = true, true
	}
	for _, call := range w.names.Calls {
		used[call.Name.Schema], used[call.Name.Object] = true, true
	}
	for _, token := range w.odd {
		switch name := folded(token); {
		case token.Class == sqltext.Escaped && len(token.Text) > MaxName,
			len(name) > MaxName && used[strings.ToValidUTF8(name[:MaxName], "")]:
			w.mention(LongName)
		case token.Class == sqltext.Word && used[name] && strings.ToLower(name) != name:
			w.mention(CapitalName)
		}
	}
}

// newerKeywords records words that are syntax to the parser, and the names of functions to older servers.
func (w *walker) newerKeywords() {
	const keywords = "json json_array json_arrayagg json_exists json_object json_objectagg json_query json_scalar " +
		"json_serialize json_table json_value merge_action normalize"
	for i, token := range w.tokens {
		if token.Class != sqltext.Word || !w.tokens.At(i+1).Is("(") || w.tokens.At(i-1).Is(".") {
			continue
		}
		if word := strings.ToLower(token.Text); sqltext.InList(keywords, word) {
			w.call(engine.AttributeCall, engine.Name{Object: word}, -1, &CallDetail{})
		}
	}
}

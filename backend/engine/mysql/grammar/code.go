package grammar

import (
	"errors"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

const unknownSyntax = "it uses syntax that cannot be checked"

// Code reads the CREATE statement of a routine or trigger, under the sql_mode and character set that it
// was stored with.
func (s Server) Code(object policy.Object, text string, mode Mode, characterSet string) *engine.Definition {
	definition := &engine.Definition{Scope: engine.Scope{object.Schema}}
	if text == "" {
		definition.Unreadable = "the account may not read its code"
		return definition
	}
	definition.Text, definition.Digest = text, engine.Digest(string(mode)+"\n"+text)
	r, err := s.newReader(text, mode)
	switch {
	case mode.has("ORACLE") || mode.has("MSSQL"):
		err = unreadableError("it was stored under an sql_mode with a grammar of its own")
	case err == nil && !r.lexesAlikeIn(characterSet):
		err = unreadableError("it was stored in a character set that changes how it is read")
	case err == nil:
		var first int
		if object.Kind == policy.Trigger {
			first = r.triggerHeader()
		} else {
			_, open := r.name(r.Find(0, len(r.Tokens), "function", "procedure") + 1)
			first, _ = r.routineHeader(open)
		}
		r.body(first)
		definition.Text, definition.Names, err = r.inDefaultMode(first), r.names, r.err
	}
	if why, ok := errors.AsType[unreadableError](err); ok {
		definition.Unreadable = string(why)
	} else if err != nil {
		definition.Unreadable = unknownSyntax
	}
	return definition
}

// lexesAlikeIn reports whether the server, which reads the code in the character set that it came in, cuts it
// where we do. In some, a character's second byte can be a backslash or a backtick; in others 0xA0 is a space.
func (r *reader) lexesAlikeIn(characterSet string) bool {
	isWide := func(c rune) bool { return c >= 0x80 }
	switch {
	case strings.HasPrefix(characterSet, "utf8") || !strings.ContainsFunc(r.text, isWide):
		return true
	case !strings.HasPrefix(characterSet, "latin"):
		return false
	}
	return !slices.ContainsFunc(r.Tokens, func(t token) bool {
		return t.Class != sqltext.String && t.Class != sqltext.Quoted && strings.ContainsFunc(t.Text, isWide)
	})
}

// inDefaultMode rewrites the text from a token on so that the dialect's own Syntax scans it rightly.
func (r *reader) inDefaultMode(first int) string {
	var edits []sqltext.Edit
	for _, t := range r.Tokens[min(first, len(r.Tokens)):] {
		if t.Class == sqltext.Quoted && t.Text[0] == '"' {
			edits = append(edits, sqltext.Edit{Span: t.Span, With: Quote(t.Name())})
		} else if t.Class == sqltext.String && r.mode.has("NO_BACKSLASH_ESCAPES") {
			edits = append(edits, sqltext.Edit{Span: t.Span, With: strings.ReplaceAll(t.Text, `\`, `\\`)})
		}
	}
	return sqltext.Splice(r.text, sqltext.Span{Start: r.At(first).Start, End: len(r.text)}, edits)
}

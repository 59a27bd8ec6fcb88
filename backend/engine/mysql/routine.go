package mysql

import (
	"errors"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

func (s subject) routineKind() policy.Kind {
	if s == aProcedure {
		return policy.Procedure
	}
	return policy.Function
}

// routineQuestions takes the code from SHOW CREATE, since information_schema drops the escapes in its strings.
func routineQuestions(key cacheKey) []string {
	kind := strings.ToUpper(string(key.subject.routineKind()))
	return []string{
		"SHOW CREATE " + kind + " " + quote(key.name.Schema) + "." + quote(key.name.Object),
		"SELECT ROUTINE_SCHEMA, ROUTINE_NAME, DATA_TYPE FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = " + quoteString(key.name.Schema) +
			" AND ROUTINE_NAME = " + quoteString(key.name.Object) + " AND ROUTINE_TYPE = '" + kind + "'",
	}
}

func (s *session) loadRoutine(key cacheKey, questions []string, answers []answer) *entry {
	shown, listed := answers[0], answers[1]
	e := &entry{facts: []fact{newFact(questions[0], shown)}}
	if shown.failure != nil && !shown.failure.is(erNoSuchRoutine) {
		e.facts = append(e.facts, newFact(questions[1], listed))
	}
	// The server finds a routine whatever the case and accents of its name, so only its own spelling will do.
	row := slices.IndexFunc(listed.rows, func(row []string) bool {
		return s.server.tableCase.Fold(row[0]) == s.server.tableCase.Fold(key.name.Schema)
	})
	if row < 0 || shown.failure.is(erNoSuchRoutine) {
		return e
	}
	object := s.server.object(key.subject.routineKind(), listed.cell(row, 0), listed.cell(row, 1))
	definition := s.engine.readCode(object, shown)
	e.routine = &engine.Routine{Object: object, Definition: definition}
	e.source = engine.Source{Text: shown.cell(0, 2), Digest: definition.Digest}
	e.mayBeFloat = listed.cell(row, 2) == "float"
	e.returnsBit = listed.cell(row, 2) == "bit"
	return e
}

// readCode reads what SHOW CREATE gave for a routine or trigger, under the sql_mode that it was stored with.
func (d *dialect) readCode(object policy.Object, shown answer) *engine.Definition {
	mode, text, characterSet := sqlMode(shown.cell(0, 1)), shown.cell(0, 2), shown.cell(0, 3)
	definition := &engine.Definition{Scope: engine.Scope{object.Schema}}
	if text == "" {
		definition.Unreadable = "the account may not read its code"
		return definition
	}
	definition.Text, definition.Digest = text, engine.Digest(string(mode)+"\n"+text)
	r, err := d.newReader(text, mode)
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
			_, open := r.name(r.find(0, len(r.tokens), "function", "procedure") + 1)
			first, _ = r.routineHeader(open)
		}
		r.body(first)
		definition.Text, definition.Names, err = r.inDefaultMode(first), r.names, r.err
	}
	if why, ok := errors.AsType[unreadableError](err); ok {
		definition.Unreadable = string(why)
	} else if err != nil {
		definition.Unreadable = "it uses syntax that cannot be checked"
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
	return !slices.ContainsFunc(r.tokens, func(t token) bool {
		return t.Class != sqltext.String && t.Class != sqltext.Quoted && strings.ContainsFunc(t.Text, isWide)
	})
}

// inDefaultMode spells the text from a token on so that the dialect's own Syntax scans it rightly.
func (r *reader) inDefaultMode(first int) string {
	var edits []sqltext.Edit
	for _, t := range r.tokens[min(first, len(r.tokens)):] {
		if t.Class == sqltext.Quoted && t.Text[0] == '"' {
			edits = append(edits, sqltext.Edit{Span: t.Span, With: quote(t.Name())})
		} else if t.Class == sqltext.String && r.mode.has("NO_BACKSLASH_ESCAPES") {
			edits = append(edits, sqltext.Edit{Span: t.Span, With: strings.ReplaceAll(t.Text, `\`, `\\`)})
		}
	}
	return sqltext.Splice(r.text, sqltext.Span{Start: r.at(first).Start, End: len(r.text)}, edits)
}

package mysql

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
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
		"SELECT ROUTINE_SCHEMA, ROUTINE_NAME, DATA_TYPE FROM information_schema.ROUTINES" +
			" WHERE ROUTINE_SCHEMA = " + quoteString(key.name.Schema) +
			" AND ROUTINE_NAME = " + quoteString(key.name.Object) + " AND ROUTINE_TYPE = '" + kind + "'",
	}
}

func (s *session) loadRoutine(key cacheKey, questions []string, answers []answer) *entry {
	shown, listed := answers[0], answers[1]
	e := &entry{facts: []fact{newFact(questions[0], shown)}}
	if shown.failure != nil && !shown.failure.is(erNoSuchRoutine) {
		e.facts = append(e.facts, newFact(questions[1], listed))
	}
	// The server finds a routine whatever the case and accents of its name, so the name is taken from its listing.
	row := slices.IndexFunc(listed.rows, func(row []string) bool {
		return s.server.tableCase.Fold(row[0]) == s.server.tableCase.Fold(key.name.Schema)
	})
	if row < 0 || shown.failure.is(erNoSuchRoutine) {
		return e
	}
	object := s.server.object(key.subject.routineKind(), listed.cell(row, 0), listed.cell(row, 1))
	definition := s.server.readCode(object, shown)
	e.routine = &engine.Routine{Object: object, Definition: definition}
	e.source = engine.Source{Text: shown.cell(0, 2), Digest: definition.Digest}
	e.mayBeFloat = listed.cell(row, 2) == "float"
	e.returnsBit = listed.cell(row, 2) == "bit"
	return e
}

// readCode reads what SHOW CREATE gave for a routine or trigger.
func (s *server) readCode(object policy.Object, shown answer) *engine.Definition {
	mode, text, characterSet := shown.cell(0, 1), shown.cell(0, 2), shown.cell(0, 3)
	return s.grammar().Code(object, text, grammar.Mode(mode), characterSet)
}

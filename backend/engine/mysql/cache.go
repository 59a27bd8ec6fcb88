package mysql

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/fault"
)

// entry is one answer of the catalogue.
type entry struct {
	relation *engine.Relation
	routine  *engine.Routine
	origin   origin
	source   engine.Source
	facts    []fact
	// table is a relation's quoted name, when lockStatement is known to lock it. Otherwise lockAttempt has that
	// statement and its refusal.
	table       string
	lockAttempt []fact

	mayBeFloat, mayBeJSON, returnsBit bool
}

type cacheKey struct {
	subject subject
	name    engine.Name
	form    grammar.CallForm
}

type subject uint8

const (
	aRelation subject = iota
	aFunction
	aProcedure
	aFunctionName
)

// maxNames bounds the work that one text can cause, as each relation takes ten questions.
const maxNames = 1000

// lookUp puts all the keys in the cache. What it lacks is loaded in one batch.
func (s *session) lookUp(ctx context.Context, keys []cacheKey) error {
	missing := s.cache.Missing(keys)
	if len(missing) > maxNames {
		return fault.New(fault.Refused, "the SQL names more than %d objects", maxNames)
	}
	questions := make([][]string, len(missing))
	for i, key := range missing {
		questions[i] = s.questions(key)
	}
	answers, err := s.ask(ctx, slices.Concat(questions...)...)
	if asServerError(err).is(erDeadlock) { // with DDL, and the transaction is rolled back
		return engine.ErrStale
	} else if err != nil {
		return err
	}
	for i, key := range missing {
		loaded, err := s.load(key, questions[i], answers[:len(questions[i])])
		if err != nil {
			return err
		}
		answers = answers[len(questions[i]):]
		s.cache.Add(key, loaded)
	}
	return nil
}

// entry returns what lookUp has found, and makes the session rely on it.
func (s *session) entry(key cacheKey) *entry {
	e, _ := s.cache.Use(key)
	return e
}

// usesAny reports whether the session relies on such an entry.
func (s *session) usesAny(matches func(*entry) bool) bool {
	for _, e := range s.cache.Used() {
		if matches(e) {
			return true
		}
	}
	return false
}

func (s *session) questions(key cacheKey) []string {
	switch key.subject {
	case aRelation:
		return relationQuestions(key.name)
	case aFunctionName:
		return []string{originQuestion(key.name.Object, key.form)}
	case aFunction, aProcedure:
	}
	return routineQuestions(key)
}

func (s *session) load(key cacheKey, questions []string, answers []answer) (*entry, error) {
	switch key.subject {
	case aRelation:
		return s.loadRelation(key.name, questions, answers)
	case aFunctionName:
		return loadOrigin(questions[0], answers[0]), nil
	case aFunction, aProcedure:
	}
	return s.loadRoutine(key, questions, answers), nil
}

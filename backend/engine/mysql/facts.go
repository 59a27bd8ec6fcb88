package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
)

// fact is a question about the catalogue, with the answer that it had. Neither server has a version of its catalogue,
// so what is cached is checked by asking again: by SHOW CREATE wherever the account may, which is far cheaper than
// information_schema.
type fact struct {
	question string
	digest   string
	refused  bool // the answer was an error
}

func newFact(question string, a answer) fact { return fact{question, a.digest(), a.failure != nil} }

func (a answer) digest() string {
	if a.failure != nil {
		return strconv.Itoa(int(a.failure.number))
	} else if len(a.rows) == 0 {
		return ""
	}
	var text strings.Builder
	for _, row := range a.rows {
		for _, cell := range row {
			text.WriteString(withoutNextIdentity(cell))
			text.WriteByte(0)
		}
	}
	return engine.Digest(text.String())
}

// withoutNextIdentity removes the part of a table's definition that every insert changes.
func withoutNextIdentity(definition string) string {
	const endOfColumns = "\n) ENGINE="
	columns, options, _ := strings.Cut(definition, endOfColumns)
	before, counter, found := strings.Cut(options, " AUTO_INCREMENT=")
	if !found || !strings.HasPrefix(definition, "CREATE TABLE") {
		return definition
	}
	return columns + endOfColumns + before + strings.TrimLeft(counter, "0123456789")
}

// lockStatement locks the definitions of tables and views until the transaction ends. It evaluates nothing, although
// a planner runs the constant functions of a view even for WHERE FALSE or LIMIT 0: MariaDB never plans this subquery,
// and MySQL removes the inner ones first.
func lockStatement(tables ...string) string {
	return "DO 0 AND EXISTS (SELECT 1 FROM DUAL WHERE FALSE AND EXISTS (SELECT 1 FROM " +
		strings.Join(tables, ") AND EXISTS (SELECT 1 FROM ") + "))"
}

// maxLocked is the most tables that a statement may name.
const maxLocked = 61

// lockAndVerify locks the relations that the transaction has not locked yet, and then checks their facts and those of
// new routines. The settings go first, in the same round trip.
func (s *session) lockAndVerify(settings ...string) error {
	var checks, facts []fact
	for _, setting := range settings {
		checks = append(checks, fact{question: setting})
	}
	var tables []string
	seen := 0
	for _, e := range s.cache.Used() {
		if seen++; seen <= s.verified {
			continue
		}
		if e.table != "" {
			tables = append(tables, e.table)
		}
		checks = append(checks, e.lockAttempt...)
		facts = append(facts, e.facts...)
	}
	for some := range slices.Chunk(tables, maxLocked) {
		checks = append(checks, fact{question: lockStatement(some...)})
	}
	if err := s.checkFacts(s.askInTransaction, append(checks, refusalsLast(facts)...)); err != nil {
		return err
	}
	s.verified = seen
	return nil
}

// unlockedFacts are those that no lock holds still until the statement itself runs.
func (s *session) unlockedFacts() (facts []fact) {
	for _, e := range s.cache.Used() {
		if e.table == "" {
			facts = append(facts, e.facts...)
		}
	}
	return refusalsLast(facts)
}

// refusalsLast saves a round trip, as a refusal ends its batch.
func refusalsLast(facts []fact) []fact {
	slices.SortStableFunc(facts, func(a, b fact) int {
		if a.refused == b.refused {
			return 0
		} else if a.refused {
			return 1
		}
		return -1
	})
	return facts
}

// checkFacts returns engine.ErrStale unless every question gets the answer that it had.
func (s *session) checkFacts(ask func(...string) ([]answer, error), facts []fact) error {
	if len(facts) == 0 {
		return nil
	}
	questions := make([]string, len(facts))
	for i, f := range facts {
		questions[i] = f.question
	}
	answers, err := ask(questions...)
	if failure := asServerError(err); failure.is(erDeadlock) { // with DDL, and the transaction is rolled back
		return engine.ErrStale
	} else if err != nil && (failure == nil || failure.isTransient() || failure.endsConnection()) {
		return err
	}
	if err != nil || !slices.EqualFunc(answers, facts, func(a answer, f fact) bool { return a.digest() == f.digest }) {
		s.engine.cache.Clear()
		return engine.ErrStale
	}
	return nil
}

// Verify implements engine.Session.
func (s *session) Verify(ctx context.Context) error {
	var facts []fact
	for _, e := range s.cache.Used() {
		facts = append(facts, e.facts...)
	}
	facts = refusalsLast(append(facts, s.effects...))
	if len(facts) == 0 {
		return nil
	}
	return s.exchange(ctx, func(*conn) error { return s.checkFacts(s.askInTransaction, facts) })
}

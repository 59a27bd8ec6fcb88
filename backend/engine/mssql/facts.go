package mssql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// question is a script that describes part of the catalogue as JSON in @doc, and its two arguments. The server
// hashes the answer, so it can itself tell whether a cached one still holds.
type question struct{ script, name, other string }

// fact is the answer to a question. Whoever asks first decodes it.
type fact struct {
	document string
	hash     []byte

	once  sync.Once
	value any
	err   error
}

const (
	maxNameBytes = 3000
	maxFacts     = 10_000
	settleTries  = 3
	settleTime   = 10 * time.Millisecond
)

type facts struct {
	mutex sync.Mutex
	known map[question]*fact
}

func (f *facts) get(q question) *fact {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.known[q]
}

func (f *facts) put(q question, answer *fact) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.known == nil || len(f.known) == maxFacts {
		f.known = map[question]*fact{}
	}
	f.known[q] = answer
}

// forget drops everything: one piece of DDL seldom comes alone, and each stale fact would cost its call a new start.
func (f *facts) forget() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.known = nil
}

// call spells the question's script, with an ending, as a statement whose plan the server keeps.
func (q question) call(ending, parameters, arguments string) string {
	script := "DECLARE @doc nvarchar(max), @part nvarchar(max);\n" + q.script + "\n" + ending
	return fmt.Sprintf("EXEC sp_executesql %s, N'@name nvarchar(4000), @other nvarchar(4000)%s', @name = %s, @other = %s%s;\n",
		textLiteral(script), parameters, textLiteral(q.name), textLiteral(q.other), arguments)
}

func textLiteral(text string) string { return "N'" + strings.ReplaceAll(text, "'", "''") + "'" }

// load makes the answers known to the session, in one round trip at most.
func (s *session) load(ctx context.Context, questions ...question) error {
	if s.relied == nil {
		s.relied = map[question]*fact{}
	}
	wanted := map[question]bool{}
	for _, q := range questions {
		if s.relied[q] != nil {
			continue
		}
		// A backslash before a line end vanishes from a literal, and so would spell another name.
		if strings.ContainsAny(q.name+q.other, "\x00\r\n") || len(q.name+q.other) > maxNameBytes {
			return fault.New(fault.Invalid, "a name is too long, or holds a line end")
		}
		if known := s.pool.facts.get(q); known != nil {
			s.relied[q] = known
		} else {
			wanted[q] = true
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	waiting := slices.Collect(maps.Keys(wanted))
	for range settleTries {
		if err := s.fetch(ctx, waiting); err != nil {
			return err
		}
		if waiting = slices.DeleteFunc(waiting, func(q question) bool { return s.relied[q] != nil }); len(waiting) == 0 {
			return nil
		}
		time.Sleep(settleTime)
	}
	return engine.ErrStale
}

// fetch asks the server, and keeps the answers that are settled.
func (s *session) fetch(ctx context.Context, waiting []question) error {
	var batch strings.Builder
	for _, q := range waiting {
		batch.WriteString(q.call("SELECT @doc, HASHBYTES('SHA2_256', @doc);", "", ""))
	}
	err := s.send(ctx, batch.String(), nil, func(set *resultSet) error {
		if len(waiting) > 0 && set.next() {
			answer := &fact{}
			answer.document, _ = set.values[0].(string)
			answer.hash, _ = set.values[1].([]byte)
			if !strings.Contains(answer.document, unsettled) {
				s.pool.facts.put(waiting[0], answer)
				s.relied[waiting[0]] = answer
			}
			waiting = waiting[1:]
		}
		return nil
	})
	if err == nil && len(waiting) > 0 {
		return fault.New(fault.Database, "the catalogue gave no answer")
	}
	return err
}

// ask returns the decoded answer to a question.
func ask[T any](ctx context.Context, s *session, q question, decode func(document string) (T, error)) (value T, err error) {
	if err := s.load(ctx, q); err != nil {
		return value, err
	}
	answer := s.relied[q]
	answer.once.Do(func() { answer.value, answer.err = decode(answer.document) })
	if answer.err != nil {
		s.pool.facts.forget()
		return value, fault.New(fault.Database, "the catalogue's answer could not be read").WithCause(answer.err)
	}
	value, _ = answer.value.(T)
	return value, nil
}

// changedColumn names the result that says how many facts no longer hold.
const changedColumn = "drawbridge: changed facts"

// checks spells statements that count in @changed the facts that were not seen to hold, and return the count.
func (s *session) checks() string {
	var batch strings.Builder
	fmt.Fprintf(&batch, "SET @changed = %d;\n", len(s.relied))
	for q, answer := range s.relied {
		batch.WriteString(q.call("IF HASHBYTES('SHA2_256', @doc) = @hash SET @left = @left - 1;",
			", @hash varbinary(32), @left int OUTPUT", fmt.Sprintf(", @hash = 0x%x, @left = @changed OUTPUT", answer.hash)))
	}
	batch.WriteString("SELECT @changed AS [" + changedColumn + "];\n")
	return batch.String()
}

package mssql

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// question is a script that describes part of the catalogue as JSON in @doc, and its two arguments. The server
// hashes the answer, so it can itself tell whether a cached one still holds.
type question struct{ script, name, other string }

// answer is what the server said to a question. Whoever uses it first decodes it.
type answer struct {
	document string
	hash     []byte

	once  sync.Once
	value any
	err   error
}

const (
	maxNameBytes = 3000
	settleTries  = 3
	settleTime   = 10 * time.Millisecond
)

// call renders the question's script, with an ending, as a statement whose plan the server keeps.
func (q question) call(ending, parameters, arguments string) string {
	script := "DECLARE @doc nvarchar(max), @part nvarchar(max);\n" + q.script + "\n" + ending
	declarations := "N'@name nvarchar(4000), @other nvarchar(4000)" + parameters + "'"
	return fmt.Sprintf("EXEC sp_executesql %s, %s, @name = %s, @other = %s%s;\n",
		textLiteral(script), declarations, textLiteral(q.name), textLiteral(q.other), arguments)
}

func textLiteral(text string) string { return "N'" + strings.ReplaceAll(text, "'", "''") + "'" }

// load brings the answers that the cache lacks, all in one round trip. It asks again about an object that has
// changed within the current tick of the server's clock.
func (s *session) load(ctx context.Context, questions ...question) error {
	missing := s.cache.Missing(questions)
	for _, q := range missing {
		// A backslash before a line end vanishes from a literal, which would then be another name.
		if strings.ContainsAny(q.name+q.other, "\x00\r\n") || len(q.name+q.other) > maxNameBytes {
			return fault.New(fault.Invalid, "a name is too long, or holds a line end")
		}
	}
	for tries := 0; len(missing) > 0; tries++ {
		if tries == settleTries {
			return engine.ErrStale
		}
		if tries > 0 {
			time.Sleep(settleTime)
		}
		if err := s.fetch(ctx, missing); err != nil {
			return err
		}
		missing = s.cache.Missing(missing)
	}
	return nil
}

// fetch asks the server, and keeps the answers that are settled.
func (s *session) fetch(ctx context.Context, waiting []question) error {
	var batch strings.Builder
	for _, q := range waiting {
		batch.WriteString(q.call("SELECT @doc, HASHBYTES('SHA2_256', @doc);", "", ""))
	}
	err := s.send(ctx, batch.String(), nil, func(set *resultSet) error {
		if len(waiting) > 0 && set.next() {
			given := &answer{}
			given.document, _ = set.values[0].(string)
			given.hash, _ = set.values[1].([]byte)
			if !strings.Contains(given.document, unsettled) {
				s.cache.Add(waiting[0], given)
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

// ask returns the decoded answer to a question, on which the session relies from then on.
func ask[T any](ctx context.Context, s *session, q question, decode func(string) (T, error)) (value T, err error) {
	if err := s.load(ctx, q); err != nil {
		return value, err
	}
	cached, _ := s.cache.Use(q)
	cached.once.Do(func() { cached.value, cached.err = decode(cached.document) })
	if cached.err != nil {
		s.db.cache.Clear()
		return value, fault.New(fault.Database, "the catalogue's answer could not be read").WithCause(cached.err)
	}
	value, _ = cached.value.(T)
	return value, nil
}

const (
	// changedColumn names the result that says how many answers no longer hold.
	changedColumn = "drawbridge: changed answers"
	reportChanged = "SELECT @changed AS [" + changedColumn + "];\n"
)

// checks renders statements that ask the session's questions again, and report in @changed how many answers differ.
// They count down, so that a check which fails to run counts as a change.
func (s *session) checks() string {
	const (
		compare    = "IF HASHBYTES('SHA2_256', @doc) = @hash SET @left = @left - 1;"
		parameters = ", @hash varbinary(32), @left int OUTPUT"
	)
	var batch strings.Builder
	fmt.Fprintf(&batch, "SET @changed = %d;\n", s.cache.UsedCount())
	for q, cached := range s.cache.Used() {
		arguments := fmt.Sprintf(", @hash = 0x%x, @left = @changed OUTPUT", cached.hash)
		batch.WriteString(q.call(compare, parameters, arguments))
	}
	batch.WriteString(reportChanged)
	return batch.String()
}

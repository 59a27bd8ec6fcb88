package sqlite

import (
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/fault"
)

// prepare compiles exactly one of the caller's statements under the authorizer, and binds its arguments.
func (s *session) prepare(sql string, args []engine.Value) (*sqlite3.Stmt, error) {
	stmt, tail, err := s.compile(sql, false)
	if err != nil && strings.HasSuffix(err.Error(), " - should this be a string literal in single-quotes?") {
		stmt, tail, err = s.compileOverQuotedStrings(sql, err)
	}
	switch {
	case err != nil:
		return nil, err
	case stmt == nil:
		return nil, grammar.NoStatement()
	case !grammar.IsBlank(tail):
		err = grammar.SeveralStatements()
	case s.authorizer.lacksFullTextHandle():
		err = fault.New(fault.Refused,
			"highlight, snippet and bm25 need the name of their full-text table as their first argument").
			WithHint("They cannot be used beside a full-text table that is shielded, " +
				"or that is not matched by its own name.")
	default:
		err = bind(stmt, args)
	}
	if err != nil {
		return nil, errors.Join(err, stmt.Close())
	}
	return stmt, nil
}

func (s *session) compile(sql string, quotedStrings bool) (*sqlite3.Stmt, string, error) {
	if err := s.allowQuotedStrings(quotedStrings); err != nil {
		return nil, "", err
	}
	s.authorizer.on, s.authorizer.uses, s.authorizer.reach = true, uses{}, &s.reach
	defer func() { s.authorizer.on = false }()
	stmt, tail, err := s.conn.Prepare(sql)
	if errors.Is(err, sqlite3.AUTH) || err != nil && strings.Contains(err.Error(), "not authorized to use function") {
		err = fault.New(fault.Refused, "the statement does something that this session does not allow").WithCause(err)
	}
	return stmt, tail, err
}

// compileOverQuotedStrings lets views and triggers have a "string" in double quotes. Most builds of SQLite accept
// that, so files are full of it. In the statement itself it would hide a misspelt column, so that must first
// compile in backticks, which only ever quote a name.
func (s *session) compileOverQuotedStrings(sql string, strictly error) (*sqlite3.Stmt, string, error) {
	stmt, _, err := s.compile(grammar.InBackticks(sql), true)
	if err != nil {
		if strings.Contains(strings.ReplaceAll(strictly.Error(), `"`, ""), err.Error()+" - ") {
			err = strictly // the same name, with SQLite's advice
		}
		return nil, "", err
	}
	if err := stmt.Close(); err != nil {
		return nil, "", err
	}
	return s.compile(sql, true) // the results are named after its own text
}

func (h *handle) allowQuotedStrings(allow bool) (err error) {
	if h.quotedStrings != allow {
		h.quotedStrings, err = h.conn.Config(sqlite3.DBCONFIG_DQS_DML, allow)
	}
	return err
}

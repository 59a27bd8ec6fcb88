package sqlite

import (
	"errors"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/parser"
	"github.com/sqlc-dev/meyer/token"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

func (dialect) Parse(sql string) (*engine.Statement, error) {
	stmt, err := parseOne(sql)
	if err != nil {
		if asksForCatalogue(sql) {
			return &engine.Statement{Kind: engine.ShowStatement}, nil
		}
		return nil, err
	}
	statement := &engine.Statement{Kind: kindOf(stmt)}
	if statement.Kind == engine.OtherStatement || statement.Kind == engine.ShowStatement {
		return statement, nil
	}
	if statement.Names, err = namesIn(sql, stmt); err != nil {
		return nil, err
	}
	return statement, nil
}

func kindOf(stmt ast.Stmt) engine.StatementKind {
	switch stmt := stmt.(type) {
	case *ast.SelectStmt:
		return engine.ReadStatement
	case *ast.ExplainStmt:
		if kindOf(stmt.Stmt) == engine.ReadStatement {
			return engine.ExplainStatement
		}
	case *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt:
		return engine.WriteStatement
	case *ast.PragmaStmt:
		return engine.ShowStatement
	}
	return engine.OtherStatement
}

// asksForCatalogue knows the commands of other engines and of SQLite's shell, which models often try.
func asksForCatalogue(sql string) bool {
	for word := range strings.FieldsSeq(sql) {
		return containsName([]string{"show", "describe", "desc", ".tables", ".schema", ".indexes"}, word)
	}
	return false
}

func parseOne(sql string) (ast.Stmt, error) {
	stmts, err := parser.ParseString(sql)
	var problem *parser.Error
	switch {
	case errors.As(err, &problem):
		return nil, syntaxError(sql, problem)
	case err != nil:
		return nil, fault.From(err)
	case len(stmts) == 0:
		return nil, errEmpty()
	case len(stmts) > 1:
		return nil, errSeveral()
	}
	return stmts[0], nil
}

func syntaxError(sql string, problem *parser.Error) error {
	text, offset := problem.Message, problem.Offset
	if strings.HasSuffix(text, "syntax error") {
		text = "syntax error"
	} else if strings.HasPrefix(text, "unrecognized token") {
		text = "unrecognized token"
	}
	if offset < 0 {
		offset = len(sql)
	}
	return sqltext.SyntaxError(sql, offset, text)
}

func errEmpty() error { return fault.New(fault.Invalid, "the SQL holds no statement") }

func errSeveral() error {
	return fault.New(fault.Refused, "the SQL holds more than one statement").WithHint("Send one statement in each call.")
}

// isBlank reports whether a text has nothing but semicolons, comments and white space.
func isBlank(sql string) bool {
	if sql == "" {
		return true
	}
	for _, t := range lexer.Lex(sql) {
		if t.Kind != token.SEMI && t.Kind != token.EOF {
			return false
		}
	}
	return true
}

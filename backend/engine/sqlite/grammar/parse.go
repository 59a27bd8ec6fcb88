// Package grammar reads SQLite's SQL, and reports what a text names. It does no I/O.
package grammar

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/parser"
	"github.com/sqlc-dev/meyer/token"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// MainSchema is the only schema, as no other file can be attached.
const MainSchema = "main"

// Syntax describes SQLite's lexer.
var Syntax = sqltext.Syntax{
	NameQuotes:     "\"`[",
	StringQuotes:   "'",
	ByteOrderMarks: true,
	Blobs:          true,
	LineEnds:       "\n",
	Variables:      "?@$#",
	Placeholder:    func(n int) string { return "?" + strconv.Itoa(n) },
	Standin:        "?",
}

func fold(name string) string { return policy.CaseASCII.Fold(name) }

// Parse reads one statement from a client, as engine.Dialect describes.
func Parse(sql string) (*engine.Statement, error) {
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
	if statement.Names, err = NamesIn(sql, stmt); err != nil {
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
		return slices.Contains([]string{"show", "describe", "desc", ".tables", ".schema", ".indexes"}, fold(word))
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
		return nil, NoStatement()
	case len(stmts) > 1:
		return nil, SeveralStatements()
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

// NoStatement refuses a text that is blank.
func NoStatement() error { return fault.New(fault.Invalid, "the SQL holds no statement") }

// SeveralStatements refuses a text that goes on after its first statement.
func SeveralStatements() error {
	return fault.New(fault.Refused, "the SQL holds more than one statement").
		WithHint("Send one statement in each call.")
}

// IsBlank reports whether a text has nothing but semicolons, comments and white space.
func IsBlank(sql string) bool {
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

// InBackticks rewrites each "name" as `name`, which SQLite can never take for a string.
func InBackticks(sql string) string {
	var edits []sqltext.Edit
	requote := strings.NewReplacer(`""`, `"`, "`", "``")
	for _, t := range lexer.Lex(sql) {
		if t.Kind == token.ID && sql[t.Pos] == '"' {
			name := " `" + requote.Replace(sql[t.Pos+1:t.End-1]) + "` "
			edits = append(edits, sqltext.Edit{Span: sqltext.Span{Start: t.Pos, End: t.End}, With: name})
		}
	}
	return sqltext.Splice(sql, sqltext.Whole(sql), edits)
}

// IsTypeName reports whether a text is a column's type, with no constraint after it.
func IsTypeName(text string) bool {
	stmt, _ := parseOne("CREATE TABLE t (c " + text + ")")
	table, parsed := stmt.(*ast.CreateTableStmt)
	return parsed && len(table.Columns) == 1 && len(table.Constraints) == 0 &&
		table.Columns[0].Type != nil && len(table.Columns[0].Constraints) == 0
}

package grammar

import (
	"errors"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"github.com/sqlc-dev/oliphant/parser"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// script is a parsed text.
type script struct {
	tokens     sqltext.Tokens
	statements []*ast.Node
}

func parseScript(sql string) (parsed script, err error) {
	defer func() {
		if recover() != nil {
			err = fault.New(fault.Refused, "the SQL could not be read")
		}
	}()
	if parsed.tokens, err = Syntax.ScanStored(sql); err != nil {
		return parsed, err
	}
	if tooCostly(parsed.tokens) {
		return parsed, fault.New(fault.Refused,
			"the SQL nests subqueries or substring, overlay or json_object calls too deeply to read").
			WithHint("Flatten it, with CTEs for example, or use substr.")
	}
	tree, err := parser.ParseToTree(sql)
	var bad *parser.Error
	if errors.As(err, &bad) {
		problem, _, _ := strings.Cut(bad.Message, " at or near ")
		return parsed, sqltext.SyntaxError(sql, byteOffset(sql, bad.Cursorpos), problem)
	} else if err != nil {
		return parsed, fault.From(err)
	}
	for _, raw := range tree.Stmts {
		parsed.statements = append(parsed.statements, raw.Stmt)
	}
	return parsed, nil
}

// byteOffset finds a character by its number, from 1.
func byteOffset(text string, position int) int {
	for offset := range text {
		position--
		if position <= 0 {
			return offset
		}
	}
	return len(text)
}

func parseOne(sql string) (script, error) {
	parsed, err := parseScript(sql)
	switch {
	case err != nil:
		return parsed, err
	case len(parsed.statements) == 0:
		return parsed, fault.New(fault.Invalid, "there is no statement")
	case len(parsed.statements) > 1:
		return parsed, fault.New(fault.Refused, "only one statement can be sent at a time").
			WithHint("Send each in a call of its own.")
	}
	return parsed, nil
}

// Parse implements engine.Dialect.
func Parse(sql string) (*engine.Statement, error) {
	parsed, err := parseOne(sql)
	if err != nil {
		// Models bring these from other engines.
		if first := parsed.tokens.At(0); first.IsAny("show", "describe", "desc", "pragma", `\`) {
			return &engine.Statement{Kind: engine.ShowStatement}, nil
		}
		return nil, err
	}
	root, kind := parsed.statements[0], engine.ReadStatement
	if explain := root.GetExplainStmt(); explain != nil {
		root, kind = explain.Query, engine.ExplainStatement
	}
	switch root.Node.(type) {
	case *ast.Node_SelectStmt, *ast.Node_InsertStmt, *ast.Node_UpdateStmt, *ast.Node_DeleteStmt, *ast.Node_MergeStmt:
	case *ast.Node_VariableShowStmt:
		return &engine.Statement{Kind: engine.ShowStatement}, nil
	default:
		return &engine.Statement{Kind: engine.OtherStatement}, nil
	}
	w := &walker{outermost: root.GetSelectStmt()}
	w.walk(parsed.tokens, root)
	if w.err != nil {
		return nil, refusalOf(w.err)
	}
	if w.writes && kind == engine.ExplainStatement {
		kind = engine.OtherStatement
	} else if w.writes {
		kind = engine.WriteStatement
	}
	return &engine.Statement{Kind: kind, Names: w.finish()}, nil
}

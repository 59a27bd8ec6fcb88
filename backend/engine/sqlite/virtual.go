package sqlite

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/engine/sqltext"
)

// readVirtual gives a table that it cannot parse a module that nobody knows.
func readVirtual(sql string) *ast.CreateVirtualTableStmt {
	stmt, err := grammar.ParseStored[*ast.CreateVirtualTableStmt](sql)
	if err != nil {
		return &ast.CreateVirtualTableStmt{Module: &ast.Ident{}}
	}
	return stmt
}

func (e *entry) module() string { return fold(e.virtual.Module.Name) }

// isRTree reports whether the table's first column is another name for its rowid.
func (e *entry) isRTree() bool {
	return e.virtual != nil && (e.module() == "rtree" || e.module() == "rtree_i32")
}

// ownerOf returns the virtual table whose shadow table has this name.
func (s *schema) ownerOf(name string) *entry {
	for at := range len(name) {
		if name[at] != '_' {
			continue
		}
		owner := s.find(name[:at])
		if owner != nil && owner.virtual != nil && isShadowSuffix(owner.module(), fold(name[at+1:])) {
			return owner
		}
	}
	return nil
}

func isShadowSuffix(module, suffix string) bool {
	switch module {
	case "fts5":
		return slices.Contains([]string{"data", "idx", "content", "docsize", "config"}, suffix)
	case "fts3", "fts4":
		return slices.Contains([]string{"content", "segments", "segdir", "docsize", "stat"}, suffix)
	case "rtree", "rtree_i32", "geopoly":
		return slices.Contains([]string{"node", "rowid", "parent"}, suffix)
	case "fts5vocab":
		return false
	}
	return true // an unknown module may keep its data under any name
}

func (e *entry) defineVirtual() *engine.Definition {
	var args []sqltext.Tokens
	for _, arg := range e.virtual.Args {
		tokens, err := grammar.Syntax.Scan(arg, sqltext.DefinitionLimits)
		if err != nil {
			return grammar.Unreadable(e.sql, "its arguments could not be parsed")
		}
		args = append(args, tokens)
	}
	switch e.module() {
	case "rtree", "rtree_i32", "geopoly":
		return nil
	case "fts5":
		return e.defineFullText(args)
	case "fts5vocab":
		if len(args) == 2 && len(args[0]) == 1 {
			return e.selectFrom("*", args[0][0])
		}
	}
	return grammar.Unreadable(e.sql, "it is a virtual table whose module is not available")
}

// defineFullText finds the table named by content=, which FTS5 also accepts in any abbreviation.
func (e *entry) defineFullText(args []sqltext.Tokens) *engine.Definition {
	var columns []string
	var content sqltext.Tokens
	for _, arg := range args {
		switch option := fold(arg.At(0).Name()); {
		case !arg.At(1).Is("="):
			columns = append(columns, arg.At(0).Name())
		case strings.HasPrefix("content", option):
			content = arg[2:]
		case option == "content_rowid":
			columns = append(columns, arg.At(2).Name())
		}
	}
	switch {
	case len(content) > 1:
		return grammar.Unreadable(e.sql, "its arguments could not be parsed")
	case content == nil:
		return nil
	case len(content) == 0 || content[0].Class != sqltext.Number && content[0].Name() == "":
		return &engine.Definition{Text: "SELECT NULL", Digest: engine.Digest(e.sql)} // it keeps no text, only the index
	}
	return e.selectFrom(quoteList(columns), content[0])
}

func (e *entry) selectFrom(columns string, table sqltext.Token) *engine.Definition {
	name := table.Name()
	if table.Class == sqltext.Number {
		name = table.Text
	}
	definition, err := grammar.ReadSelect("SELECT " + columns + " FROM " + qualified(name))
	if err != nil {
		return grammar.Unreadable(e.sql, "its arguments could not be parsed")
	}
	definition.Digest = engine.Digest(e.sql)
	return definition
}

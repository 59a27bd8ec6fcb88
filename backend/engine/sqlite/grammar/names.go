package grammar

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/lexer"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// TableFunction is the Detail of a call in FROM or after IN. A virtual table of that name would answer it.
type TableFunction struct{}

// collector gathers the names of a tree. It searches the children of every node, whatever its kind.
type collector struct {
	sql   string
	names engine.Names
	ctes  map[string]int // how many enclosing WITH clauses bind each folded name
	err   error
}

// NamesIn returns what a parsed statement names.
func NamesIn(sql string, node ast.Node) (engine.Names, error) {
	c := collector{sql: sql}
	c.walk(node)
	return c.names, c.err
}

func (c *collector) walk(node ast.Node) { ast.Walk(node, c.visit) }

func (c *collector) visit(node ast.Node) (descend bool) {
	switch n := node.(type) {
	case *ast.SelectStmt:
		c.query(n)
		return false
	case *ast.InsertStmt:
		c.insert(n)
		c.within(n.With, n.Children())
		return false
	case *ast.UpdateStmt:
		c.target(n.Table, n.Alias, policy.Update|replacing(n.OrConflict)|reading(n.Where, n.Set), SetColumns(n.Set))
		c.within(n.With, n.Children())
		return false
	case *ast.DeleteStmt:
		c.target(n.Table, n.Alias, policy.Delete|reading(n.Where, nil), nil)
		c.within(n.With, n.Children())
		return false
	case *ast.TableRef:
		if n.Name != nil {
			c.source(n.Name, n.HasArgs, c.placeOf(n))
		}
	case *ast.InExpr:
		if n.Table != nil {
			c.source(n.Table, n.HasArgs, engine.RelationRef{Place: engine.Aliased})
		}
	case *ast.FuncCall:
		c.call(n.Name.Name, len(n.Args), nil)
	case *ast.LikeExpr:
		c.call(n.Op.Name, -1, nil)
	case *ast.QualifiedRef:
		return false
	case *ast.Ident:
		if value := truthOf(n); value != "" {
			c.addLooseName(n, sqltext.Edit{Span: sqltext.Span{Start: n.Pos(), End: n.End()}, With: value})
		}
	case *ast.IsExpr:
		c.truthTest(n)
	case *ast.BindParam:
		if n.Kind != ast.ParamAnon && n.Kind != ast.ParamNumber && c.err == nil {
			c.err = sqltext.SyntaxError(c.sql, n.Pos(), "this is not a parameter").
				WithHint("Write parameters as :name, after a space.")
		}
	}
	return true
}

// truthOf rewrites TRUE or FALSE, which SQLite takes for a constant only after it has found no column or alias.
func truthOf(name *ast.Ident) string {
	switch {
	case strings.EqualFold(name.Raw, "true"):
		return "(NOT 0)"
	case strings.EqualFold(name.Raw, "false"):
		return "(NOT 1)"
	}
	return ""
}

// truthTest keeps the meaning of x IS TRUE, which holds of 2 as well, once TRUE is rewritten.
func (c *collector) truthTest(n *ast.IsExpr) {
	for operand := n.Y; ; {
		switch y := operand.(type) {
		case *ast.ParenExpr:
			operand = y.X
			continue
		case *ast.CollateExpr:
			operand = y.X
			continue
		case *ast.Ident:
			if truthOf(y) != "" {
				c.addLooseName(y, insertion(n.X.Pos(), " (NOT NOT ("), insertion(n.X.End(), "))"))
			}
		}
		return
	}
}

func insertion(at int, text string) sqltext.Edit {
	return sqltext.Edit{Span: sqltext.Span{Start: at, End: at}, With: text}
}

func (c *collector) addLooseName(name *ast.Ident, edits ...sqltext.Edit) {
	c.names.Loose = append(c.names.Loose, engine.LooseName{Name: name.Name, Edits: edits})
}

// within walks nodes under a WITH. SQLite lets each of its CTEs see all the others, and itself, whether or
// not it says RECURSIVE.
func (c *collector) within(with *ast.With, nodes []ast.Node) {
	c.countCTEs(with, 1)
	for _, node := range nodes {
		c.walk(node)
	}
	c.countCTEs(with, -1)
}

func (c *collector) countCTEs(with *ast.With, change int) {
	if with == nil {
		return
	}
	if c.ctes == nil {
		c.ctes = map[string]int{}
	}
	for _, cte := range with.CTEs {
		c.ctes[fold(cte.Name.Name)] += change
	}
}

// query walks a SELECT. When a compound's ORDER BY has a COLLATE, SQLite moves the compound and its WITH into a
// subquery, and leaves the last clauses outside. A CTE's name there then means the table, so it is refused.
func (c *collector) query(n *ast.SelectStmt) {
	c.within(n.With, n.Children())
	last, isQuery := n.Cores[len(n.Cores)-1].(*ast.SelectQuery)
	if n.With == nil || len(n.Cores) == 1 || !isQuery || !slices.ContainsFunc(last.OrderBy, hasCollate) {
		return
	}
	tail := &ast.SelectQuery{GroupBy: last.GroupBy, Having: last.Having, OrderBy: last.OrderBy, Limit: last.Limit}
	ast.Walk(tail, func(node ast.Node) bool {
		name, isName := node.(*ast.QualifiedName)
		isNamed := func(cte *ast.CTE) bool { return fold(cte.Name.Name) == fold(name.Name.Name) }
		if isName && name.Schema == nil && slices.ContainsFunc(n.With.CTEs, isNamed) {
			c.err = fault.New(fault.Refused,
				"SQLite loses sight of the CTE %s at the end of a compound SELECT whose ORDER BY has COLLATE",
				name.Name.Name).
				WithHint("Put the compound SELECT in a CTE of its own, and order that.")
		}
		return c.err == nil
	})
}

func hasCollate(term *ast.OrderingTerm) (found bool) {
	ast.Walk(term, func(node ast.Node) bool {
		_, isCollate := node.(*ast.CollateExpr)
		found = found || isCollate
		return !found
	})
	return found
}

func (c *collector) placeOf(n *ast.TableRef) engine.RelationRef {
	ref := engine.RelationRef{Place: engine.Bare}
	end := n.Name.End()
	if n.Alias != nil {
		ref.Place = engine.Aliased
		ref.Alias = n.Alias.Name
		end = n.Alias.End()
	}
	if n.IndexedBy != nil {
		ref.Hints = []sqltext.Span{{Start: end, End: n.IndexedBy.End()}}
	} else if n.NotIndexed {
		ref.Hints = []sqltext.Span{{Start: end, End: end + lexer.Lex(c.sql[end:n.End()])[1].End}}
	}
	return ref
}

func (c *collector) source(name *ast.QualifiedName, hasArgs bool, ref engine.RelationRef) {
	switch {
	case name.Schema == nil && c.ctes[fold(name.Name.Name)] > 0:
		return
	case hasArgs && IsTableFunction(name.Name.Name):
		c.call(name.Name.Name, -1, TableFunction{})
		return
	case hasArgs: // a full-text table with its query
		ref.Place = engine.Fixed
	}
	ref.Actions = policy.Select
	c.relation(name, ref)
}

func (c *collector) relation(name *ast.QualifiedName, ref engine.RelationRef) {
	ref.Name = engine.Name{Object: name.Name.Name}
	ref.Span = sqltext.Span{Start: name.Pos(), End: name.End()}
	if name.Schema != nil {
		// An empty schema would read as none.
		ref.Name.Schema = name.Schema.Name
		if ref.Name.Schema == "" {
			ref.Name.Schema = `""`
		}
	}
	c.names.Relations = append(c.names.Relations, ref)
}

// IdentNames returns the names without their quotes.
func IdentNames(idents []*ast.Ident) (names []string) {
	for _, ident := range idents {
		names = append(names, ident.Name)
	}
	return names
}

func (c *collector) call(name string, arity int, detail any) {
	c.names.Calls = append(c.names.Calls, engine.CallRef{
		Kind: engine.FunctionCall, Name: engine.Name{Object: fold(name)}, Arity: arity, Detail: detail,
	})
}

// IsTableFunction reports whether the name is one of the table-valued functions that a client may use.
func IsTableFunction(name string) bool {
	switch fold(name) {
	case "json_each", "json_tree", "jsonb_each", "jsonb_tree", "generate_series":
		return true
	}
	return false
}

package grammar

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// target notes the table of a write, which no CTE can stand for.
func (c *collector) target(name *ast.QualifiedName, alias *ast.Ident, actions policy.Action, set []string) {
	ref := engine.RelationRef{Actions: actions, Set: set}
	if alias != nil {
		ref.Alias = alias.Name
	}
	c.relation(name, ref)
}

func (c *collector) insert(n *ast.InsertStmt) {
	actions := policy.Insert | replacing(n.OrConflict)
	if n.Replace {
		actions |= policy.Delete
	}
	var set []string
	for _, upsert := range n.Upserts {
		if !upsert.DoNothing {
			actions = actions | policy.Update | policy.Select
			set = append(set, SetColumns(upsert.Set)...)
		}
	}
	c.target(n.Table, n.Alias, actions, set)
}

func replacing(action ast.ConflictAction) policy.Action {
	if action == ast.ConflictReplace {
		return policy.Delete
	}
	return 0
}

// reading is Select where a write may read its own target.
func reading(where ast.Expr, pairs []*ast.SetPair) policy.Action {
	if where != nil || slices.ContainsFunc(pairs, func(pair *ast.SetPair) bool { return namesColumn(pair.Value) }) {
		return policy.Select
	}
	return 0
}

// namesColumn leaves out the columns of a trigger's NEW and OLD.
func namesColumn(node ast.Node) bool {
	children := node.Children()
	switch n := node.(type) {
	case *ast.Ident:
		return truthOf(n) == ""
	case *ast.QualifiedRef:
		owner, _ := ColumnRef(n)
		return owner != "new" && owner != "old"
	case *ast.FuncCall:
		children = children[1:] // after its name
	}
	return slices.ContainsFunc(children, namesColumn)
}

// SetColumns returns the columns that a SET clause assigns.
func SetColumns(pairs []*ast.SetPair) (columns []string) {
	for _, pair := range pairs {
		columns = append(columns, IdentNames(pair.Columns)...)
	}
	return columns
}

// ColumnRef splits a column's mention into its folded qualifier and name. Both are empty for any other expression.
func ColumnRef(e ast.Expr) (owner, name string) {
	switch e := e.(type) {
	case *ast.Ident:
		return "", fold(e.Name)
	case *ast.QualifiedRef:
		if len(e.Parts) == 2 {
			return fold(e.Parts[0].Name), fold(e.Parts[1].Name)
		}
	}
	return "", ""
}

package grammar

import (
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/oid"
)

// Argument is what is certain about an expression's type. The zero value is a typed expression.
type Argument struct {
	Type oid.OID
	// Untyped says that it may be a quoted literal, NULL or a parameter, which take on any type.
	Untyped bool
	Literal bool // it is quoted, or NULL
	// Column is of one of the tables, if any has it.
	Column, Qualifier string
	Tables            []FromTable
}

var anything = Argument{Untyped: true}

// operand is argument, but rows are compared field by field.
func (w *walker) operand(node *ast.Node) Argument {
	if node.GetRowExpr() != nil {
		return anything
	}
	return w.argument(node)
}

func (w *walker) argument(node *ast.Node) Argument {
	switch n := node.GetNode().(type) {
	case *ast.Node_AConst:
		switch value := n.AConst.Val.(type) {
		case *ast.A_Const_Ival:
			return Argument{Type: oid.Int4}
		case *ast.A_Const_Boolval:
			return Argument{Type: oid.Bool}
		case *ast.A_Const_Fval:
			if _, err := strconv.ParseFloat(value.Fval.Fval, 64); err == nil && strings.Contains(value.Fval.Fval, ".") {
				return Argument{Type: oid.Numeric}
			}
			return Argument{}
		case *ast.A_Const_Bsval:
			return Argument{}
		}
		return Argument{Untyped: true, Literal: true}
	case *ast.Node_ParamRef, *ast.Node_CollateClause:
		return anything
	case *ast.Node_TypeCast:
		if name := nameOf(n.TypeCast.TypeName.Names); name.Object == "unknown" {
			return anything
		} else if n.TypeCast.TypeName.ArrayBounds == nil {
			return Argument{Type: plainType(name)}
		}
	case *ast.Node_ColumnRef:
		if name := nameOf(n.ColumnRef.Fields); len(n.ColumnRef.Fields) <= 2 {
			return w.column(name.Schema, name.Object)
		}
	}
	return Argument{}
}

func (w *walker) column(qualifier, name string) Argument {
	if w.from == nil || w.variables || name == "" || qualifier == "" && w.from.opaque && w.from.merged {
		return Argument{}
	}
	return Argument{Column: name, Qualifier: qualifier, Tables: w.from.tables}
}

// plainType knows the commonest built-in types by name. The catalogue trusts it only where pg_catalog is first
// in the search path.
func plainType(name engine.Name) oid.OID {
	if name.Schema != "" && name.Schema != SystemSchema {
		return 0
	}
	return map[string]oid.OID{
		"text": oid.Text, "varchar": oid.Varchar, "int4": oid.Int4, "int8": oid.Int8, "numeric": oid.Numeric,
		"float8": oid.Float8, "date": oid.Date, "bool": oid.Bool,
	}[name.Object]
}

package grammar

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
)

// CallDetail is what the catalogue needs to know of a call beyond its name.
type CallDetail struct {
	// Arguments is nil when nothing is known of them.
	Arguments []Argument
	// Exact is the routine that stored code is bound to.
	Exact oid.OID
	// OnRow says that an attribute is that of a row, and qualifier is its alias.
	OnRow     bool
	qualifier string
	// Tables are all that the qualifier can stand for, if it is only ever a table's.
	Tables []engine.Name
	// TypeNamed says that the built-in's second argument is a type, which the text also has as a cast.
	TypeNamed bool
	// Shown says that the result goes straight to the client, or to text.
	Shown bool
	// Stored says that the database's administrator wrote a cast.
	Stored bool
	// ByField says that a row type is used only for some of its fields.
	ByField bool
	// Mention stands in for a cast's name: values of this type occur in the text, or are converted to it.
	Mention   oid.OID
	Converted bool
	// Columns are those that a mention of filledColumns writes; nil for all.
	Columns []string
}

// DetailOf returns the detail that this package gave a call.
func DetailOf(call engine.CallRef) *CallDetail {
	if detail, ok := call.Detail.(*CallDetail); ok {
		return detail
	}
	return &CallDetail{}
}

func nameOf(parts []*ast.Node) (name engine.Name) {
	for _, part := range parts {
		name.Schema, name.Object = name.Object, part.GetString_().GetSval()
	}
	return name
}

func (w *walker) call(kind engine.CallKind, name engine.Name, arity int, detail *CallDetail) {
	w.names.Calls = append(w.names.Calls, engine.CallRef{Kind: kind, Name: name, Arity: arity, Detail: detail})
}

func (w *walker) mention(typ oid.OID) {
	w.call(engine.CastCall, engine.Name{Object: "record"}, 1, &CallDetail{Mention: typ})
}

func (w *walker) fills(table engine.Name, columns []string) {
	w.call(engine.CastCall, table, 1, &CallDetail{Mention: FilledColumns, Columns: columns})
}

func (w *walker) operatorNamed(name string, operands ...Argument) {
	w.call(engine.OperatorCall, engine.Name{Object: name}, len(operands), &CallDetail{Arguments: operands})
}

// expression records what a node may call, and reports whether it has also visited the node's children.
func (w *walker) expression(node any) bool {
	switch n := node.(type) {
	case *ast.ColumnRef:
		w.columnRef(n)
		return true
	case *ast.ResTarget:
		// A star here lists columns, and anywhere else makes a row.
		if fields := n.Val.GetColumnRef().GetFields(); len(fields) > 0 && fields[len(fields)-1].GetAStar() != nil {
			w.columnRefs++
			return true
		}
	case *ast.FuncCall:
		w.function(engine.FunctionCall, n)
		return true
	case *ast.A_Expr:
		w.operation(n)
	case *ast.SubLink:
		if n.OperName != nil {
			w.operator(n.OperName, w.operand(n.Testexpr), Argument{})
		} else if n.Testexpr != nil {
			w.operatorNamed("=", w.operand(n.Testexpr), Argument{})
		}
	case *ast.SortBy:
		if n.UseOp != nil {
			w.operator(n.UseOp, Argument{}, Argument{})
		}
	case *ast.CaseExpr:
		if n.Arg != nil {
			w.operatorNamed("=", Argument{}, anything)
		}
	case *ast.A_Indirection:
		for _, part := range n.Indirection {
			if field := part.GetString_(); field != nil {
				w.call(engine.AttributeCall, engine.Name{Object: field.Sval}, 1, &CallDetail{})
			}
		}
	case *ast.TypeCast:
		target := nameOf(n.TypeName.Names)
		if sqltext.InList("text varchar", target.Object) && n.TypeName.ArrayBounds == nil {
			w.show(n.Arg)
		}
	case *ast.TypeName:
		w.typeName(n)
	case *ast.JsonValueExpr: // SQL/JSON casts its arguments and its result as if it had been asked to
		for _, typ := range []oid.OID{oid.JSON, oid.JSONB, oid.JSONPath, oid.Text, oid.Bool} {
			w.call(engine.CastCall, engine.Name{Object: "json"}, 1, &CallDetail{Mention: typ, Converted: true})
		}
	case *ast.RowExpr:
		w.rows = true
	}
	return false
}

func (w *walker) typeName(n *ast.TypeName) {
	names := n.Names
	if n.PctType {
		names = names[:len(names)-1] // the table's row type carries that of its column
	}
	w.call(engine.CastCall, nameOf(names), 1, &CallDetail{Stored: w.stored, ByField: n.PctType || w.byField})
}

func (w *walker) show(node *ast.Node) {
	if call := node.GetFuncCall(); call != nil && nameOf(call.Funcname).Object == "pg_typeof" {
		if w.shown == nil {
			w.shown = map[*ast.FuncCall]bool{}
		}
		w.shown[call] = true
	}
}

func (w *walker) columnRef(n *ast.ColumnRef) {
	w.columnRefs++
	name := nameOf(n.Fields)
	w.references = append(w.references, name)
	if name.Object == "" {
		w.rows = true
	}
	key := [2]string{name.Schema, name.Object}
	if name.Schema == "" || name.Object == "" || w.attributes[key] {
		return
	}
	if w.attributes == nil {
		w.attributes = map[[2]string]bool{}
	}
	w.attributes[key] = true
	w.call(engine.AttributeCall, engine.Name{Object: name.Object}, 1, &CallDetail{qualifier: name.Schema})
}

func (w *walker) function(kind engine.CallKind, n *ast.FuncCall) {
	name := nameOf(n.Funcname)
	detail, arity := &CallDetail{Shown: w.shown[n] || w.stored, Stored: w.stored}, len(n.Args)
	for _, arg := range n.Args {
		detail.Arguments = append(detail.Arguments, w.argument(arg))
	}
	if n.FuncVariadic || slices.ContainsFunc(n.Args, func(arg *ast.Node) bool { return arg.GetNamedArgExpr() != nil }) {
		detail.Arguments = nil
	}
	if n.AggWithinGroup || kind == engine.ProcedureCall {
		detail.Arguments, arity = nil, -1
	}
	if name == (engine.Name{Object: "unnest"}) && arity > 1 {
		detail.Arguments, arity = nil, -1 // in FROM, the server makes one call of each argument
	}
	if name.Object == "set_config" && (w.body || w.stored) && len(n.Args) > 0 {
		w.set(constantText(n.Args[0]))
	}
	if sqltext.InList("pg_input_is_valid pg_input_error_info", name.Object) && arity == 2 {
		detail.TypeNamed = w.typeInString(n.Args[1])
	}
	w.call(kind, name, arity, detail)
	w.fields(reflect.ValueOf(n).Elem(), &n.Funcname)
}

// constantText is the value of a string constant, which the server prints with a cast.
func constantText(node *ast.Node) string {
	cast := node.GetTypeCast()
	if cast != nil && nameOf(cast.TypeName.Names).Object == "text" && cast.TypeName.Typmods == nil {
		node = cast.Arg
	}
	return node.GetAConst().GetSval().GetSval()
}

// typeInString walks the type that a constant names, and reports whether there is one.
func (w *walker) typeInString(node *ast.Node) bool {
	parsed, err := parseOne("SELECT NULL::" + constantText(node))
	if err != nil || len(parsed.statements[0].GetSelectStmt().GetTargetList()) != 1 {
		return false
	}
	cast := parsed.statements[0].GetSelectStmt().TargetList[0].GetResTarget().GetVal().GetTypeCast()
	if cast != nil {
		w.typeName(cast.TypeName)
	}
	return cast != nil
}

// set fails unless the setting leaves the rest of the code meaning the same.
func (w *walker) set(name string) {
	const changeMeaning = "search_path role session_authorization standard_conforming_strings"
	if name == "" || sqltext.InList(changeMeaning, strings.ToLower(name)) {
		w.fail(changesPath)
	}
}

func (w *walker) operator(name []*ast.Node, operands ...Argument) {
	w.call(engine.OperatorCall, nameOf(name), len(operands), &CallDetail{Arguments: operands})
}

func (w *walker) operation(n *ast.A_Expr) {
	if n.Lexpr == nil {
		w.operator(n.Name, w.operand(n.Rexpr))
		return
	}
	left := w.operand(n.Lexpr)
	switch n.Kind {
	case ast.A_Expr_Kind_AEXPR_BETWEEN, ast.A_Expr_Kind_AEXPR_BETWEEN_SYM:
		w.operatorNamed(">=", left, anything)
		w.operatorNamed("<=", left, anything)
	case ast.A_Expr_Kind_AEXPR_NOT_BETWEEN, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		w.operatorNamed("<", left, anything)
		w.operatorNamed(">", left, anything)
	case ast.A_Expr_Kind_AEXPR_IN, ast.A_Expr_Kind_AEXPR_OP_ANY, ast.A_Expr_Kind_AEXPR_OP_ALL:
		w.operator(n.Name, left, anything)
	default: // the others are named by their operator
		w.operator(n.Name, left, w.operand(n.Rexpr))
	}
}

// These values of CallDetail.Mention are not types.
const (
	EveryType     = ^oid.OID(0) - iota // the code may be handed values of any type
	AnyField                           // it assigns to a field of a record, which may be of any type that it has
	FilledColumns                      // it writes columns of the table that the call names
	LongName                           // it has a name outside ASCII that is too long
	CapitalName                        // or one with a capital, and without quotes
)

// BoundCall is a call that the server has already tied to one routine.
func BoundCall(to RoutineName) engine.CallRef {
	return engine.CallRef{
		Name: engine.Name{Schema: to.Schema, Object: to.Name}, Arity: -1, Detail: &CallDetail{Exact: to.OID},
	}
}

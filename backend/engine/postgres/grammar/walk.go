package grammar

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// walker gathers the names of one or more syntax trees. It descends by reflection, so that a node it has no
// case for is still searched.
type walker struct {
	// stored is set for code that is in the database already, and body for a routine's, trigger's or rule's.
	stored, body bool
	// variables says that a name may be a PL/pgSQL variable in place of a column.
	variables bool
	// byField says that the type at hand is that of a variable which is used only by its fields.
	byField bool
	// row is set in a trigger's function.
	row           *rowChanges
	outermost     *ast.SelectStmt
	outermostFrom *fromList

	tokens sqltext.Tokens
	ctes   []map[string]bool
	from   *fromList

	names   engine.Names
	prelude *walker
	writes  bool
	err     error

	columnRefs int
	ranges     map[string]rangeKind
	references []engine.Name
	cteNames   []string // as they are read
	odd        sqltext.Tokens
	attributes map[[2]string]bool
	// rows says that the text makes row values, and unnamedScalars that it has a scalarRange of unknown name.
	rows, unnamedScalars bool
	shown                map[*ast.FuncCall]bool
}

func (w *walker) walk(tokens sqltext.Tokens, root any) {
	w.tokens = tokens
	w.newerKeywords()
	w.oddNames()
	w.visit(root)
}

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *walker) visitAll(nodes []*ast.Node) {
	for _, node := range nodes {
		w.visit(node)
	}
}

func (w *walker) visit(node any) {
	switch n := node.(type) {
	case *ast.Node:
		if n != nil && n.Node != nil {
			w.visit(reflect.ValueOf(n.Node).Elem().Field(0).Interface())
		}
	case *ast.A_Const, *ast.String, *ast.ParamRef, *ast.Alias, *ast.A_Star:
	case *ast.SelectStmt:
		w.selection(n)
	case *ast.InsertStmt:
		w.insertion(n)
	case *ast.UpdateStmt:
		w.change(n.WithClause, n.Relation, policy.Update, n.TargetList, n.FromClause, n.WhereClause, n.ReturningClause)
	case *ast.DeleteStmt:
		w.change(n.WithClause, n.Relation, policy.Delete, nil, n.UsingClause, n.WhereClause, n.ReturningClause)
	case *ast.MergeStmt:
		w.merge(n)
	case *ast.RangeVar:
		w.relation(n, policy.Select, engine.Fixed)
	case *ast.LockingClause:
		if !w.stored && !w.body {
			w.fail(fault.New(fault.Refused, "a read cannot lock rows").WithHint("Leave out FOR UPDATE or FOR SHARE."))
		}
	case *ast.IntoClause:
		w.fail(fault.New(fault.Refused, "SELECT INTO would create a table").
			WithHint("Leave out INTO, or use create-table and insert-rows."))
	default:
		if !w.expression(node) {
			w.descend(node)
		}
	}
}

func (w *walker) descend(node any) {
	value := reflect.ValueOf(node).Elem()
	if strings.HasSuffix(value.Type().Name(), "Stmt") {
		w.otherStatement(node)
		return
	}
	w.fields(value)
}

// fields visits a node's children, but for those that the caller has dealt with.
func (w *walker) fields(node reflect.Value, except ...any) {
	for i := range node.NumField() {
		field := node.Field(i)
		kind := field.Kind()
		mayHoldNodes := kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Interface
		if !mayHoldNodes || field.IsNil() || !field.CanInterface() {
			continue
		}
		if address := field.Addr().Interface(); slices.Contains(except, address) {
			continue
		} else if nodes, ok := address.(*[]*ast.Node); ok {
			w.visitAll(*nodes)
		} else if field.Kind() == reflect.Slice {
			w.fail(fault.New(fault.Refused, "the SQL uses %s, which cannot be checked", node.Type().Name()))
		} else {
			w.visit(field.Interface())
		}
	}
}

// with walks a WITH clause, and leaves its names bound until the result is called. A plain CTE sees those
// before it, and a recursive one sees them all.
func (w *walker) with(clause *ast.WithClause) (leave func()) {
	outerFrom, depth := w.from, len(w.ctes)
	w.from = nil
	if clause != nil {
		bound := map[string]bool{}
		w.ctes = append(w.ctes, bound)
		for _, cte := range clause.Ctes {
			bound[cte.GetCommonTableExpr().GetCtename()] = clause.Recursive
		}
		for _, node := range clause.Ctes {
			w.visit(node)
			bound[node.GetCommonTableExpr().GetCtename()] = true
			if cycle := node.GetCommonTableExpr().GetCycleClause(); cycle != nil {
				w.operatorNamed("=", anything, anything)
				w.operatorNamed("<>", anything, anything)
			}
		}
	}
	return func() { w.from, w.ctes = outerFrom, w.ctes[:depth] }
}

func (w *walker) selection(n *ast.SelectStmt) {
	defer w.with(n.WithClause)()
	from := &fromList{}
	for _, item := range n.FromClause {
		w.fromItem(item, from)
	}
	w.from = from
	if n == w.outermost {
		w.outermostFrom = from
		for _, target := range n.TargetList {
			w.show(target.GetResTarget().GetVal())
		}
	}
	w.fields(reflect.ValueOf(n).Elem(), &n.WithClause, &n.FromClause)
}

func (w *walker) insertion(n *ast.InsertStmt) {
	defer w.with(n.WithClause)()
	actions := policy.Insert
	if n.OnConflictClause.GetAction() == ast.OnConflictAction_ONCONFLICT_UPDATE {
		actions |= policy.Update | policy.Select
	}
	if n.ReturningClause != nil {
		actions |= policy.Select
	}
	w.fills(w.target(n.Relation, actions, n.OnConflictClause.GetTargetList()), columnsOf(n.Cols))
	w.fields(reflect.ValueOf(n).Elem(), &n.WithClause, &n.Relation)
}

func (w *walker) change(
	with *ast.WithClause, table *ast.RangeVar, action policy.Action,
	set, others []*ast.Node, where *ast.Node, returning *ast.ReturningClause,
) {
	defer w.with(with)()
	at := len(w.names.Relations)
	w.target(table, action, set)
	from := &fromList{}
	from.add(table, true)
	for _, item := range others {
		w.fromItem(item, from)
	}
	w.from = from
	before := w.columnRefs
	w.visitAll(set)
	w.visit(where)
	if returning != nil {
		w.visit(returning)
	}
	if w.columnRefs > before {
		w.names.Relations[at].Actions |= policy.Select
	}
}

func (w *walker) merge(n *ast.MergeStmt) {
	defer w.with(n.WithClause)()
	actions := policy.Select
	var set []*ast.Node
	for _, node := range n.MergeWhenClauses {
		switch clause := node.GetMergeWhenClause(); clause.GetCommandType() { //nolint:exhaustive // the rest do nothing
		case ast.CmdType_CMD_INSERT:
			actions |= policy.Insert
		case ast.CmdType_CMD_UPDATE:
			actions, set = actions|policy.Update, append(set, clause.TargetList...)
		case ast.CmdType_CMD_DELETE:
			actions |= policy.Delete
		}
	}
	w.fills(w.target(n.Relation, actions, set), nil)
	w.fromItem(n.SourceRelation, &fromList{})
	w.fields(reflect.ValueOf(n).Elem(), &n.WithClause, &n.Relation, &n.SourceRelation)
}

// target records the table that a write changes, which is never a CTE.
func (w *walker) target(table *ast.RangeVar, actions policy.Action, set []*ast.Node) engine.Name {
	w.writes = true
	ref := w.relation(table, actions, engine.Fixed)
	ref.Set = columnsOf(set)
	if ref.Set != nil {
		w.fills(ref.Name, ref.Set)
	}
	return ref.Name
}

func columnsOf(targets []*ast.Node) (columns []string) {
	for _, target := range targets {
		columns = append(columns, target.GetResTarget().GetName())
	}
	return columns
}

// finish settles what depends on the whole text.
func (w *walker) finish() engine.Names {
	var tables map[string][]engine.Name
	if len(w.attributes) > 0 {
		tables = map[string][]engine.Name{}
		for _, ref := range w.names.Relations {
			if alias := cmp.Or(ref.Alias, ref.Name.Object); !slices.Contains(tables[alias], ref.Name) {
				tables[alias] = append(tables[alias], ref.Name)
			}
		}
	}
	for _, call := range w.names.Calls {
		if detail := DetailOf(call); detail.qualifier != "" {
			kind := w.ranges[detail.qualifier]
			// A write has aliases of its own, such as excluded.
			if kind == tableRange && !w.unnamedScalars && !w.writes {
				detail.Tables = tables[detail.qualifier]
			}
			detail.OnRow = kind&scalarRange == 0 && (kind != 0 || w.variables) && !w.unnamedScalars
		}
	}
	for _, name := range w.references {
		if w.ranges[name.Object] == 0 {
			continue
		}
		w.rows = true
		if name.Schema == "" {
			w.names.Loose = append(w.names.Loose, engine.LooseName{Name: name.Object})
		}
	}
	if w.rows || w.unnamedScalars {
		w.mention(oid.Record)
	}
	w.mentionOddNames()
	return w.names
}

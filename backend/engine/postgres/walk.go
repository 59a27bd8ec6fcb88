package postgres

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/sqltext"
)

// walker gathers the names of one or more syntax trees. It descends by reflection, so that a node it has no
// case for is still searched.
type walker struct {
	// stored is set for code that is in the database already, and body for a routine's, trigger's or rule's.
	stored, body bool
	// variables says that a name may be a PL/pgSQL variable in place of a column.
	variables bool
	outermost *ast.SelectStmt

	tokens sqltext.Tokens
	ctes   []map[string]bool
	from   *fromList

	names  engine.Names
	writes bool
	err    error

	columnRefs int
	ranges     map[string]rangeKind
	references []engine.Name
	attributes map[[2]string]bool
	// rows says that the text makes row values, and unnamedScalars that it has a scalarRange of unknown name.
	rows, unnamedScalars bool
	shown                map[*ast.FuncCall]bool
}

// rangeKind is what an alias stands for, anywhere in the text.
type rangeKind uint8

const (
	rowRange    rangeKind = 1 << iota
	scalarRange           // a function in FROM or a parameter, whose value may be of any type
)

func (w *walker) walk(tokens sqltext.Tokens, root any) {
	w.tokens = tokens
	w.newerKeywords()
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
		w.fail(fault.New(fault.Refused, "SELECT INTO would create a table").WithHint("Leave out INTO, or use create-table and insert-rows."))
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
		if kind := field.Kind(); kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Interface || field.IsNil() || !field.CanInterface() {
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
	w.target(n.Relation, actions, n.OnConflictClause.GetTargetList())
	w.fields(reflect.ValueOf(n).Elem(), &n.WithClause, &n.Relation)
}

func (w *walker) change(with *ast.WithClause, table *ast.RangeVar, action policy.Action, set, others []*ast.Node, where *ast.Node, returning *ast.ReturningClause) {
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
	w.target(n.Relation, actions, set)
	w.fromItem(n.SourceRelation, &fromList{})
	w.fields(reflect.ValueOf(n).Elem(), &n.WithClause, &n.Relation, &n.SourceRelation)
}

// target records the table that a write changes, which is never a CTE.
func (w *walker) target(table *ast.RangeVar, actions policy.Action, set []*ast.Node) {
	w.writes = true
	ref := w.relation(table, actions, engine.Fixed)
	for _, assignment := range set {
		ref.Set = append(ref.Set, assignment.GetResTarget().GetName())
	}
}

func (w *walker) fromItem(item *ast.Node, into *fromList) {
	switch n := item.GetNode().(type) {
	case *ast.Node_RangeVar:
		into.add(n.RangeVar, w.table(n.RangeVar, engine.Bare))
	case *ast.Node_RangeTableSample:
		sample := n.RangeTableSample
		table := sample.Relation.GetRangeVar()
		into.add(table, w.table(table, engine.Fixed))
		w.call(engine.FunctionCall, nameOf(sample.Method), -1, &callDetail{})
		w.fields(reflect.ValueOf(sample).Elem(), &sample.Relation)
	case *ast.Node_JoinExpr:
		w.join(n.JoinExpr, into)
	case *ast.Node_RangeSubselect:
		w.noteRange(n.RangeSubselect.Alias.GetAliasname(), rowRange)
		into.opaque = true
		w.visit(item)
	case *ast.Node_RangeFunction:
		first := n.RangeFunction.Functions[0].GetList().GetItems()[0]
		alias := cmp.Or(n.RangeFunction.Alias.GetAliasname(), nameOf(first.GetFuncCall().GetFuncname()).Object)
		w.noteRange(alias, scalarRange)
		w.unnamedScalars = w.unnamedScalars || alias == ""
		into.opaque = true
		w.visit(item)
	default:
		into.opaque = true
		w.unnamedScalars = true
		w.visit(item)
	}
}

func (w *walker) join(n *ast.JoinExpr, into *fromList) {
	start, wasOpaque := len(into.tables), into.opaque
	into.opaque = false
	w.fromItem(n.Larg, into)
	w.fromItem(n.Rarg, into)
	into.merged = into.merged || n.IsNatural || n.UsingClause != nil
	// ON sees only the tables of its own join.
	w.from = &fromList{tables: slices.Clip(into.tables[start:]), opaque: into.opaque, merged: into.merged}
	w.visit(n.Quals)
	if n.IsNatural {
		w.operatorNamed("=", argument{}, argument{})
	}
	for _, column := range n.UsingClause {
		side := w.column("", column.GetString_().GetSval())
		w.operatorNamed("=", side, side)
	}
	w.from = nil
	w.noteRange(n.JoinUsingAlias.GetAliasname(), rowRange)
	if into.opaque = into.opaque || wasOpaque; n.Alias != nil {
		w.noteRange(n.Alias.Aliasname, rowRange)
		into.tables, into.opaque = slices.Clip(into.tables[:start]), true
	}
}

// table records a name in FROM, and reports whether it is a relation's and not a CTE's.
func (w *walker) table(n *ast.RangeVar, place engine.Place) bool {
	if n.Schemaname == "" && slices.ContainsFunc(w.ctes, func(bound map[string]bool) bool { return bound[n.Relname] }) {
		w.noteRange(cmp.Or(n.Alias.GetAliasname(), n.Relname), rowRange)
		return false
	}
	w.relation(n, policy.Select, place)
	return true
}

func (w *walker) relation(n *ast.RangeVar, actions policy.Action, place engine.Place) *engine.RelationRef {
	ref := engine.RelationRef{
		Name: engine.Name{Schema: n.Schemaname, Object: n.Relname}, Actions: actions, Alias: n.Alias.GetAliasname(), Place: place, Only: !n.Inh,
	}
	w.noteRange(cmp.Or(ref.Alias, n.Relname), rowRange)
	first, last := w.nameTokens(n)
	if ref.Only && w.tokens.At(first-1).Is("(") {
		first, last = first-1, last+1
	}
	if ref.Only {
		first--
	} else if w.tokens.At(last + 1).Is("*") {
		last++
	}
	if place == engine.Bare && n.Alias != nil {
		ref.Place = engine.Aliased
	} else if place == engine.Bare && w.tokens.At(first-1).Is("table") {
		ref.Place, first = engine.TableCommand, first-1
	}
	ref.Span = sqltext.Span{Start: w.tokens.At(first).Start, End: w.tokens.At(last).End}
	w.names.Relations = append(w.names.Relations, ref)
	return &w.names.Relations[len(w.names.Relations)-1]
}

// nameTokens finds the first and last token of a dotted name.
func (w *walker) nameTokens(n *ast.RangeVar) (first, last int) {
	first, found := slices.BinarySearchFunc(w.tokens, int(n.Location), func(t sqltext.Token, at int) int { return t.Start - at })
	if !found {
		w.fail(fault.New(fault.Refused, "the SQL could not be read"))
	}
	for last = first; ; last += 2 {
		part := w.tokens.At(last)
		if part.Class == sqltext.Escaped && w.tokens.At(last+1).Is("uescape") {
			last += 2
		}
		// Where the server would cut such a name depends on its encoding.
		if name := part.Name(); len(name) > maxName && strings.ContainsFunc(name, func(r rune) bool { return r > 0x7f }) {
			w.fail(fault.New(fault.Refused, "a name is longer than %d bytes", maxName))
		}
		if !w.tokens.At(last + 1).Is(".") {
			return first, last
		}
	}
}

func (w *walker) noteRange(name string, kind rangeKind) {
	if name == "" {
		return
	}
	if w.ranges == nil {
		w.ranges = map[string]rangeKind{}
	}
	w.ranges[name] |= kind
}

// fromList is the FROM clause that an expression's columns are sought in first.
type fromList struct {
	tables []fromTable
	opaque bool // it also has subqueries, functions or renamed columns
	merged bool // by USING or NATURAL
}

type fromTable struct {
	alias string
	name  engine.Name
}

func (f *fromList) add(n *ast.RangeVar, isRelation bool) {
	if !isRelation || n.Alias.GetColnames() != nil {
		f.opaque = true
		return
	}
	f.tables = append(f.tables, fromTable{cmp.Or(n.Alias.GetAliasname(), n.Relname), engine.Name{Schema: n.Schemaname, Object: n.Relname}})
}

package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// Check judges a read or a write, for the operator to see what it reaches. It authorises nothing.
func (g Guard) Check(ctx context.Context, sql string) (Decision, error) {
	parameters := Parameters{}
	tokens, err := g.Dialect.Syntax().Scan(sql, sqltext.ClientLimits)
	if err != nil {
		return Decision{}, err
	}
	for _, token := range tokens {
		if token.Class == sqltext.Marker {
			parameters[token.Name()] = nil
		}
	}
	a := g.analyse()
	t, kind, err := a.parse(sql, parameters)
	if err != nil {
		return Decision{}, err
	}
	if kind == engine.WriteStatement {
		return a.conclude(a.checkWrite(ctx, t))
	}
	if err := mustRead(kind); err != nil {
		return Decision{}, err
	}
	err = a.walk(ctx, t, origin{})
	if err == nil && kind == engine.ExplainStatement && a.shielded {
		_, err = t.afterExplain()
	}
	return a.conclude(err)
}

// checkWrite judges a write's targets as the write tools would, and the rest of it as a read.
func (a *analysis) checkWrite(ctx context.Context, t *text) error {
	reads := engine.Names{Calls: t.Calls}
	for _, ref := range t.Relations {
		if ref.Actions&policy.Writes == 0 {
			reads.Relations = append(reads.Relations, ref)
			continue
		}
		for _, action := range (ref.Actions & policy.Writes).Each() {
			if _, err := a.target(ctx, ref.Name, action, ref.Set); err != nil {
				return err
			}
		}
		if ref.Actions&policy.Select != 0 || t.has("where") && ref.Actions != policy.Insert {
			if _, err := a.named(ctx, ref.Name, policy.Select); err != nil {
				return err
			}
		}
	}
	t.Names = &reads
	return a.walk(ctx, t, origin{})
}

// Behind decides all that lies behind a table, view or routine, as if the caller had used it.
func (g Guard) Behind(ctx context.Context, object policy.Object) (Decision, error) {
	names := &engine.Names{}
	ref := engine.CallRef{Name: NameOf(object), Arity: -1}
	switch object.Kind {
	case policy.Table, policy.View:
		return g.Check(ctx, "SELECT 1 FROM "+engine.Qualified(g.Dialect, object))
	case policy.Procedure:
		ref.Kind = engine.ProcedureCall
		fallthrough
	case policy.Function:
		names.Calls = append(names.Calls, ref)
	default:
	}
	a := g.analyse()
	from := origin{runMode: runMode{sealed: true, mayWrite: object.Kind == policy.Procedure}}
	return a.conclude(a.walk(ctx, &text{Names: names}, from))
}

package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// Check judges a read or a write, for the operator to see what it reaches.
func (g *Guard) Check(ctx context.Context, sql string) error {
	parameters := Parameters{}
	tokens, err := g.dialect.Syntax().Scan(sql, sqltext.ClientLimits)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		if token.Class == sqltext.Marker {
			parameters[token.Name()] = nil
		}
	}
	t, kind, err := g.parse(sql, parameters)
	if err != nil {
		return err
	}
	if kind == engine.WriteStatement {
		return g.verdict(g.checkWrite(ctx, t))
	}
	_, err = g.Read(ctx, sql, parameters)
	return err
}

// Extend adds to Reach what the rest of a denied call would need. It changes no verdict.
func (g *Guard) Extend(ctx context.Context, sql string) {
	scratch := g.scratch()
	_ = scratch.Check(ctx, sql) // the call is denied already
	for _, finding := range scratch.Reach {
		g.note(finding)
	}
}

// checkWrite judges a write's targets as the write tools would, and the rest of it as a read.
func (g *Guard) checkWrite(ctx context.Context, t *text) error {
	reads := engine.Names{Calls: t.Calls}
	for _, ref := range t.Relations {
		if ref.Actions&policy.Writes == 0 {
			reads.Relations = append(reads.Relations, ref)
			continue
		}
		for _, action := range (ref.Actions & policy.Writes).Each() {
			if _, err := g.Target(ctx, ref.Name, action, ref.Set); err != nil && !g.refused() {
				return err
			}
		}
		if ref.Actions&policy.Select != 0 || t.has("where") && ref.Actions != policy.Insert {
			if _, err := g.Relation(ctx, ref.Name, policy.Select); err != nil && !g.refused() {
				return err
			}
		}
	}
	t.Names = &reads
	return g.walk(ctx, t, origin{})
}

// Behind decides all that lies behind a table, view or routine, as if the caller had used it.
func (g *Guard) Behind(ctx context.Context, object policy.Object) error {
	names := &engine.Names{}
	switch ref := (engine.CallRef{Name: NameOf(object), Arity: -1}); object.Kind {
	case policy.Table, policy.View:
		return g.Check(ctx, "SELECT 1 FROM "+engine.Qualified(g.dialect, object))
	case policy.Procedure:
		ref.Kind = engine.ProcedureCall
		fallthrough
	case policy.Function:
		names.Calls = append(names.Calls, ref)
	default:
	}
	return g.verdict(g.walk(ctx, &text{Names: names}, origin{conduct: conduct{sealed: true, mayWrite: object.Kind == policy.Procedure}}))
}

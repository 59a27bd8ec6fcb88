package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/drift"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// connectionCache is what all calls on one connection share.
type connectionCache struct {
	filters    guard.FilterCache
	protection atomic.Pointer[protection]
	surveying  chan struct{} // holds a value while a survey runs
}

func (g *Gate) cacheOf(connection *storage.Connection) *connectionCache {
	cache, known := g.caches.Load(connection.ID)
	if !known {
		cache, _ = g.caches.LoadOrStore(connection.ID, &connectionCache{surveying: make(chan struct{}, 1)})
	}
	return cache.(*connectionCache)
}

// protection is a connection's rules at one moment, with the inventory that keeps them in force.
type protection struct {
	snapshot   *storage.Snapshot
	connection *storage.Connection
	rules      *drift.Rules
	// active says that there is a deny, shield or hold that a schema change could bypass. If not, no survey runs.
	active bool
	stored storage.Inventory
	// watch is nil unless the protection is active and the database has been surveyed.
	watch    *drift.Watch
	policies sync.Map // by Roles.String, each *policy.Set with the holds in force
}

func (g *Gate) protectionOf(
	ctx context.Context, snapshot *storage.Snapshot, c *storage.Connection,
) (*protection, error) {
	cache := g.cacheOf(c)
	last := cache.protection.Load()
	if last != nil && last.snapshot == snapshot {
		return last, nil
	}
	rules, shields := snapshot.RulesOf(c.Name)
	p := &protection{snapshot: snapshot, connection: c, stored: snapshot.Inventories[c.ID]}
	p.rules = drift.NewRules(rules, shields, c.HoldNewObjects)
	p.active = p.rules.Protects() || p.stored.Held > 0
	switch {
	case !p.active || p.stored.Revision == 0:
	case last != nil && last.watch != nil && last.stored.Revision == p.stored.Revision:
		p.stored = last.stored
		p.watch = drift.NewWatch(last.watch.Inventory, p.rules)
	default:
		stored, inventory, err := g.loadInventory(ctx, c)
		if err != nil {
			return nil, err
		}
		p.stored = stored
		if inventory != nil {
			p.watch = drift.NewWatch(inventory, p.rules)
		}
	}
	cache.protection.Store(p)
	return p, nil
}

func (g *Gate) loadInventory(ctx context.Context, c *storage.Connection) (storage.Inventory, *drift.Inventory, error) {
	stored, err := g.parts.Store.Inventory(ctx, c.ID)
	if err != nil {
		return stored, nil, err
	}
	inventory, err := drift.Decode(stored.Tables)
	if err != nil {
		return stored, nil, fault.New(fault.Unavailable,
			"what Drawbridge remembers of the tables of %s is damaged", c.Name).
			WithHint("The operator should restore permissions.db from a backup.").WithCause(err)
	}
	return stored, inventory, nil
}

// policy returns what applies to a caller.
func (p *protection) policy(roles policy.Roles) *policy.Set {
	rules := p.snapshot.Policy(p.connection.Name, roles)
	if p.watch == nil || p.stored.Held == 0 {
		return rules
	}
	held, known := p.policies.Load(roles.String())
	if !known {
		held, _ = p.policies.LoadOrStore(roles.String(), rules.WithHolds(p.watch.Holds()))
	}
	return held.(*policy.Set)
}

// Holds returns what waits for review on a connection, as of its last survey. It contacts no database.
func (g *Gate) Holds(ctx context.Context, connection string) ([]policy.Hold, error) {
	r := g.NewRequest(Call{Connection: connection})
	if err := r.LoadRules(ctx); err != nil || r.protection.watch == nil {
		return nil, err
	}
	return r.protection.watch.Holds(), nil
}

// SurveyOptions widen a survey.
type SurveyOptions struct {
	// Next are rules that are about to be saved. The tables that they cover are remembered as they are now.
	Next *drift.Rules
	// Created is an object that Drawbridge has just made, which is never held.
	Created policy.Object
	// since skips the survey if another call has saved a newer inventory than the one in this protection.
	since *protection
}

// Survey compares a connection's database with its inventory, and holds for review what may carry protected data.
// It does nothing while the connection has no deny, shield or hold, and none is about to be saved.
func (g *Gate) Survey(ctx context.Context, connectionID string, options SurveyOptions) error {
	for range tries {
		snapshot, err := g.Snapshot(ctx)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(snapshot.Connections, func(c storage.Connection) bool { return c.ID == connectionID })
		if at < 0 {
			return fault.New(fault.Changed, "the connection has been removed")
		}
		p, err := g.protectionOf(ctx, snapshot, &snapshot.Connections[at])
		if err != nil || !p.active && (options.Next == nil || !options.Next.Protects()) {
			return err
		}
		if err := g.survey(ctx, p, options); !errors.Is(err, storage.ErrOvertaken) && !errors.Is(err, engine.ErrStale) {
			return err
		}
	}
	return keepsChanging()
}

func (g *Gate) survey(ctx context.Context, p *protection, options SurveyOptions) error {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(p.connection.Limits.OrDefaults().TimeoutSeconds)*time.Second)
	defer cancel()
	cache := g.cacheOf(p.connection)
	select {
	case cache.surveying <- struct{}{}:
		defer func() { <-cache.surveying }()
	case <-ctx.Done():
		return ctx.Err()
	}
	stored, before, err := g.loadInventory(ctx, p.connection)
	if err != nil || options.since != nil && options.since.stored.Revision != stored.Revision {
		return err
	}
	relations, err := g.listRelations(ctx, p, before, options.Next)
	if err != nil {
		return err
	}
	after := drift.Reconcile(before, relations, p.rules, options.Created)
	next, err := Stored(after, stored.Revision+1)
	if err != nil || after.Equal(before) {
		return err
	}
	if err := g.parts.Store.SaveInventory(ctx, p.connection.ID, next); err != nil {
		return err
	}
	return g.recordHolds(ctx, p, before, after)
}

// Stored returns an inventory as the store keeps it.
func Stored(inventory *drift.Inventory, revision int64) (storage.Inventory, error) {
	tables, err := inventory.Encode()
	return storage.Inventory{Revision: revision, Held: len(inventory.Holds()), Tables: tables}, err
}

func (g *Gate) listRelations(
	ctx context.Context, p *protection, before *drift.Inventory, next *drift.Rules,
) ([]*engine.Relation, error) {
	database, err := g.parts.Pool.Engine(p.connection)
	if err != nil {
		return nil, err
	}
	session, err := database.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	held := before.SchemasWithHolds()
	relations, err := session.Survey(ctx, func(schema string) bool {
		return p.rules.Names(schema) || next != nil && next.Names(schema) || held[schema]
	})
	if err != nil {
		return nil, err
	}
	objects := make([]policy.Object, len(relations))
	for i, relation := range relations {
		objects[i] = relation.Object
	}
	ids, err := storageIDs(ctx, session, objects)
	if err != nil {
		return nil, err
	}
	for i, relation := range relations {
		relation.StorageID = ids[i]
	}
	for _, view := range drift.ViewsToDescribe(relations, before, p.rules, next) {
		described, err := guard.Lookup(ctx, session, guard.NameOf(view.Object))
		if err != nil && !fault.Is(err, fault.Database) { // a broken view has no columns
			return nil, err
		}
		if described != nil {
			view.Columns = described.Columns
		}
	}
	return relations, nil
}

// recordHolds tells the operator, in the audit, what a survey has newly held.
func (g *Gate) recordHolds(ctx context.Context, p *protection, before, after *drift.Inventory) error {
	if before == nil {
		return nil
	}
	known := map[string]bool{}
	for _, held := range before.Held(p.rules) {
		known[held.Name()] = true
	}
	var lines []string
	for _, held := range after.Held(p.rules) {
		if !known[held.Name()] {
			lines = append(lines, fmt.Sprintf("%s is held. %s", held.Name(), held.Text()))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return g.parts.Audit.Append(context.WithoutCancel(ctx), &audit.Record{
		Client: "drawbridge", Connection: p.connection.Name, ConnectionID: p.connection.ID,
		Tool: "hold", Outcome: audit.OK, Detail: strings.Join(lines, "\n"),
	})
}

package storagetest

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Store holds connections, rules, shields, tokens and inventories.
type Store interface {
	Snapshot(ctx context.Context) (*storage.Snapshot, error)
	Change(ctx context.Context, change func(before *storage.Snapshot, edit storage.Edit) error) error
	Inventory(ctx context.Context, connectionID string) (storage.Inventory, error)
	SaveInventory(ctx context.Context, connectionID string, inventory storage.Inventory) error
}

// Settings tests a Store. open returns two views of one new store, as two processes would have them.
func Settings(t *testing.T, open func(*testing.T) (Store, Store)) {
	runEach(t, open, map[string]func(*testing.T, Store, Store){
		"every field comes back":                everyFieldComesBack,
		"a change applies to the next snapshot": changeAppliesAtOnce,
		"a failed change leaves nothing":        failedChangeLeavesNothing,
		"a stale edit is refused":               staleEditIsRefused,
		"a rename keeps the rules":              renameKeepsRules,
		"a removal leaves nothing to inherit":   removalLeavesNothing,
		"tokens are unique and revocable":       tokensAreUniqueAndRevocable,
		"an inventory is never overwritten":     inventoryIsNeverOverwritten,
	})
}

// Change makes an edit that has no use for the snapshot.
func Change(ctx context.Context, s Store, edit func(storage.Edit) error) error {
	return s.Change(ctx, func(_ *storage.Snapshot, e storage.Edit) error { return edit(e) })
}

// SnapshotOf ends the test if there is no snapshot.
func SnapshotOf(t testing.TB, s Store) *storage.Snapshot {
	t.Helper()
	snapshot, err := s.Snapshot(t.Context())
	Must(t, err)
	return snapshot
}

// AllowOrders is a rule that lets the connection read public.orders.
func AllowOrders(connection string) *policy.Rule {
	return &policy.Rule{
		Connection: connection, Effect: policy.Allow,
		Kind: policy.Table, Schema: "public", Name: "orders", Actions: policy.Select,
	}
}

// AddShop adds the connection shop, with AllowOrders.
func AddShop(e storage.Edit) error {
	shop := &storage.Connection{Name: "shop", Engine: "postgres"}
	return errors.Join(e.AddConnection(shop), e.SaveRule(AllowOrders("shop")))
}

func mayReadOrders(t *testing.T, s Store, connection string) bool {
	orders := policy.Object{Kind: policy.Table, Schema: "public", Name: "orders"}
	return SnapshotOf(t, s).Policy(connection, nil).Decide(orders, policy.Select).Allowed
}

// EveryField sets every field that the first format had. A store's fixtures hold it too.
func EveryField() *storage.Snapshot {
	created := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	return &storage.Snapshot{
		Connections: []storage.Connection{{
			ID: "abc", Name: "shop", Revision: 1, Engine: "mssql", Host: "db.example.com", Port: 1433, Instance: "A",
			Database: "shop", User: "app", Options: map[string]string{"k": "v"}, Auth: storage.Auth{Stored: "vault"},
			TLS: storage.TLS{Mode: "verify-ca", CAFile: "/ca", CertFile: "/cert", KeyFile: "/key"},
			SSH: &storage.SSH{
				Target: "me@example.com", Jumps: []string{"hop"}, KeyFile: "/id", KnownHosts: "/hosts",
				Auth: storage.Auth{Env: "PW"},
			},
			Description: "Läden", Colour: "red", Tag: "production",
			Limits: storage.Limits{MaxRows: 1, MaxBytes: 2, TimeoutSeconds: 3, ApprovalThreshold: 4},
			NoUndo: true, ClientApproval: true, HashSQL: true, ScrubText: true,
		}},
		Rules: []policy.Rule{{
			ID: 1, Connection: "shop", Role: "r", Effect: policy.Allow, Kind: policy.View, Schema: "dbo", Name: "v",
			Actions: policy.Select | policy.Trust, Label: "why", Digests: []string{"aa", "bb"},
		}, {
			ID: 2, Connection: "shop", Effect: policy.Deny, Kind: policy.Role, Name: "*", Actions: policy.Assign,
		}},
		Shields: []policy.Shield{{
			ID: 3, Connection: "shop", Treatment: policy.Mask, Schema: "dbo", Table: "t",
			Column: "c", Style: policy.Last4,
		}, {
			ID: 4, Connection: "shop", Role: "r", Treatment: policy.Filter, Schema: "dbo", Table: "t",
			Predicate: "c = 'x'",
		}},
		Tokens: []storage.Token{{
			Name: "ci", SHA256: "00ff", Roles: policy.Roles{"r"}, MaxRows: 5,
			Created: created, Expires: created.Add(time.Hour),
		}, {
			Name: "laptop", SHA256: "ff00", Created: created,
		}},
		Inventories: map[string]storage.Inventory{},
	}
}

// SaveAll saves what EveryField returned.
func SaveAll(t *testing.T, s Store, all *storage.Snapshot) {
	Must(t, Change(t.Context(), s, func(e storage.Edit) error {
		return errors.Join(
			e.AddConnection(&all.Connections[0]), e.SaveRule(&all.Rules[0]), e.SaveRule(&all.Rules[1]),
			e.SaveShield(&all.Shields[0]), e.SaveShield(&all.Shields[1]),
			e.AddToken(&all.Tokens[0]), e.AddToken(&all.Tokens[1]))
	}))
}

func everyFieldComesBack(t *testing.T, s, other Store) {
	want := EveryField()
	want.Connections[0].HoldNewObjects = true
	SaveAll(t, s, want)
	if got := SnapshotOf(t, other); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func changeAppliesAtOnce(t *testing.T, s, other Store) {
	Must(t, Change(t.Context(), s, AddShop))
	first := SnapshotOf(t, other)
	Must(t, Change(t.Context(), s, func(storage.Edit) error { return nil }))
	if again := SnapshotOf(t, other); again != first || again.Policy("shop", nil) != first.Policy("shop", nil) {
		t.Error("nothing changed, yet it was loaded again")
	}
	for range 20 {
		deny := AllowOrders("shop")
		deny.Effect = policy.Deny
		Must(t, Change(t.Context(), s, func(e storage.Edit) error { return e.SaveRule(deny) }))
		if mayReadOrders(t, other, "shop") || mayReadOrders(t, s, "shop") {
			t.Fatal("a new deny did not apply")
		}
		Must(t, Change(t.Context(), s, func(e storage.Edit) error { return e.RemoveRule(deny.ID) }))
		if !mayReadOrders(t, other, "shop") || !mayReadOrders(t, s, "shop") {
			t.Fatal("a removed deny still applied")
		}
	}
}

func failedChangeLeavesNothing(t *testing.T, s, other Store) {
	err := Change(t.Context(), s, func(e storage.Edit) error { return errors.Join(AddShop(e), e.RemoveRule(9)) })
	WantFault(t, err, fault.Invalid, "no rule or shield 9")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Change(cancelled, s, AddShop); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled change gave %v", err)
	}
	if got := SnapshotOf(t, other); len(got.Connections)+len(got.Rules) > 0 {
		t.Errorf("got %+v", got)
	}
}

func update(t *testing.T, s Store, c storage.Connection) error {
	return Change(t.Context(), s, func(e storage.Edit) error { return e.UpdateConnection(&c) })
}

func staleEditIsRefused(t *testing.T, s, other Store) {
	Must(t, Change(t.Context(), s, AddShop))
	shop := *SnapshotOf(t, s).Connection("shop")
	Must(t, update(t, other, shop))
	WantFault(t, update(t, s, shop), fault.Changed, "in the meantime")
}

func renameKeepsRules(t *testing.T, s, other Store) {
	Must(t, Change(t.Context(), s, AddShop))
	renamed := *SnapshotOf(t, s).Connection("shop")
	renamed.Name = "store"
	Must(t, update(t, s, renamed))
	if !mayReadOrders(t, other, "store") || mayReadOrders(t, other, "shop") {
		t.Error("the rule did not follow the connection")
	}
	err := Change(t.Context(), other, func(e storage.Edit) error {
		return e.AddConnection(&storage.Connection{Name: "STORE"})
	})
	WantFault(t, err, fault.Invalid, "exists already")
}

func removalLeavesNothing(t *testing.T, s, other Store) {
	Must(t, Change(t.Context(), s, AddShop))
	id := SnapshotOf(t, s).Connection("shop").ID
	Must(t, s.SaveInventory(t.Context(), id, storage.Inventory{Revision: 1}))
	remove := func(e storage.Edit) error { return e.RemoveConnection("shop") }
	Must(t, Change(t.Context(), s, remove))
	WantFault(t, Change(t.Context(), other, remove), fault.Invalid, "no connection named")
	Must(t, Change(t.Context(), other, func(e storage.Edit) error {
		return e.AddConnection(&storage.Connection{Name: "shop"})
	}))
	if got := SnapshotOf(t, s); len(got.Rules)+len(got.Inventories) > 0 || got.Connection("shop").ID == id {
		t.Errorf("got %+v", got)
	}
}

func tokensAreUniqueAndRevocable(t *testing.T, s, other Store) {
	add := func(e storage.Edit) error { return e.AddToken(&storage.Token{Name: "ci", SHA256: storage.NewID()}) }
	revoke := func(e storage.Edit) error { return e.RemoveToken("ci") }
	Must(t, Change(t.Context(), s, add))
	WantFault(t, Change(t.Context(), other, add), fault.Invalid, "exists already")
	Must(t, Change(t.Context(), s, revoke))
	if tokens := SnapshotOf(t, other).Tokens; len(tokens) > 0 {
		t.Errorf("got %+v", tokens)
	}
	WantFault(t, Change(t.Context(), other, revoke), fault.Invalid, "no token named")
}

func inventoryIsNeverOverwritten(t *testing.T, s, other Store) {
	Must(t, Change(t.Context(), s, AddShop))
	id := SnapshotOf(t, s).Connection("shop").ID
	never, err := s.Inventory(t.Context(), id)
	Must(t, err)
	first := storage.Inventory{Revision: 1, Held: 2, Tables: []byte("\x00\xfftables")}
	Must(t, s.SaveInventory(t.Context(), id, first))
	err = other.SaveInventory(t.Context(), id, storage.Inventory{Revision: 1})
	if !errors.Is(err, storage.ErrOvertaken) {
		t.Errorf("a second save of the same revision gave %v", err)
	}
	got, err := other.Inventory(t.Context(), id)
	Must(t, err)
	listed := SnapshotOf(t, other).Inventories[id]
	if never.Revision != 0 || !reflect.DeepEqual(got, first) || listed.Revision != 1 || listed.Held != 2 {
		t.Errorf("got %+v, then %+v, listed as %+v", never, got, listed)
	}
}

package admin_test

import (
	"slices"
	"testing"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage/audit"
)

func TestTheLogFollowsAConnection(t *testing.T) {
	ctx, a := t.Context(), withShop(t, "postgres://app@127.0.0.1:1/shop", "")
	records := func(connection string) []audit.Record {
		found, err := a.Records(ctx, audit.Filter{Connection: connection}, 100)
		succeed(t, err)
		return found
	}
	wantDeleted := func(want ...string) {
		t.Helper()
		got, err := a.DeletedConnections(ctx)
		succeed(t, err)
		if !slices.Equal(got, want) {
			t.Errorf("deleted: %q, want %q", got, want)
		}
	}
	succeed(t, a.ImportRecord(ctx, &audit.Record{Connection: "shop", Tool: "as in format 1"}))
	before := records("shop")
	saved, err := a.Connections(ctx)
	succeed(t, err)
	store := saved[0]
	store.Name = "store"
	_, err = a.UpdateConnection(ctx, store, admin.Passwords{})
	succeed(t, err)
	wantDeleted()
	if after := records("store"); len(after) != len(before)+2 || before[1].ConnectionID != store.ID {
		t.Errorf("got %+v", after)
	}
	for i := range before {
		if c, err := a.ConnectionOf(ctx, &before[i]); err != nil || c.Name != "store" {
			t.Errorf("record %d belongs to %v (%v)", before[i].ID, c, err)
		}
	}

	succeed(t, a.RemoveConnection(ctx, "store"))
	wantDeleted("store")
	for _, name := range []string{"shop", "store"} {
		store.Name = name
		_, err = a.AddConnection(ctx, store, admin.Passwords{})
		succeed(t, err)
		if own := records(name); len(own) != 1 {
			t.Errorf("the new %s has %d records", name, len(own))
		}
	}
	wantDeleted("store:removed-5")
	if old := records("store:removed-5"); len(old) != 5 {
		t.Errorf("the removed connection has %d records", len(old))
	}
	for i := range before {
		_, err := a.ConnectionOf(ctx, &before[i])
		wantFault(t, err, fault.Invalid, "no connection that still exists")
	}
}

func TestTheLogNamesTheActor(t *testing.T) {
	a := withShop(t, "postgres://app@127.0.0.1:1/shop", "")
	succeed(t, a.As(admin.Actor{Client: "console", Identity: "ann"}).RemoveConnection(t.Context(), "shop"))
	records, err := a.Records(t.Context(), audit.Filter{Connection: "shop"}, 2)
	succeed(t, err)
	removed, added := records[0], records[1]
	if removed.Client != "console" || removed.Identity != "ann" || added.Client != "test" || added.Identity == "ann" {
		t.Errorf("got %+v", records)
	}
}

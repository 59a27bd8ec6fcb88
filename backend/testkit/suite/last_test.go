package suite

import (
	"testing"

	"drawbridge/backend/fault"
)

// The rows are put back from outside, which leaves what a kill just after an undo's commit leaves.
func TestLastGoesPastAWriteWhoseRowsAreBack(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		p := newCounter(t, e)
		p.operator.answer = "approves"
		wantLast := func(id int64, code fault.Code) {
			t.Helper()
			plan, err := p.admin.UndoPlan(t.Context(), must(p.admin.LastWrite(t.Context(), ""))(t))
			if plan.ID != id || (code == "") != (err == nil) || err != nil && !fault.Is(err, code) {
				t.Fatalf("got write %d and %v, want write %d and %q", plan.ID, err, id, code)
			}
		}
		p.increment()
		for i, c := range []struct {
			tool      string
			arguments object
			back      string
		}{
			{"update-rows", object{"values": object{"id": 5}, "where": "id = 2"},
				"UPDATE counter SET id = 2 WHERE id = 5"},
			{"delete-rows", object{"where": "id = 2"}, "INSERT INTO counter VALUES (2, 0)"},
			{"insert-rows", object{"rows": []object{{"id": 3}}}, "DELETE FROM counter WHERE id = 3"},
		} {
			c.arguments["table"] = "counter"
			p.call(t.Context(), c.tool, c.arguments)
			p.db.Exec(t, c.back)
			wantLast(int64(i+2), fault.Changed)
			wantLast(1, "")
		}

		// A write that was set aside just before it committed can still be undone.
		p.db.Exec(t, "INSERT INTO counter (id) VALUES (3)")
		wantLast(4, "")
		check(t, p.admin.UndoWrite(t.Context(), 4))

		// Neither other changes nor a later write that puts the rows back set one aside.
		p.db.Exec(t, "UPDATE counter SET n = 7 WHERE id = 1")
		wantLast(1, fault.Changed)
		wantLast(1, fault.Changed)
		p.call(t.Context(), "update-rows", object{"table": "counter", "values": object{"n": 0}, "where": "id = 1"})
		if err := p.admin.UndoWrite(t.Context(), 1); !fault.Is(err, fault.Changed) {
			t.Fatalf("got %v", err)
		}
		check(t, p.admin.UndoWrite(t.Context(), 5))
		wantLast(1, fault.Changed)
	})
}

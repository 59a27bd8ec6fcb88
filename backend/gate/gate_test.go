package gate_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
	"drawbridge/backend/testkit/memdb"
)

// rig is a gate with all its parts in memory.
type rig struct {
	gate.Journal // the methods that no test reaches
	*testing.T
	gate      *gate.Gate
	db        *memdb.DB
	snapshot  *storage.Snapshot
	inventory storage.Inventory
	outcomes  []string
	auditErr  func(*audit.Record) error
	approve   func() bool // nil when nobody is attached
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, db: memdb.New(), snapshot: &storage.Snapshot{
		Connections: []storage.Connection{{ID: "1", Name: "shop", NoUndo: true}},
		Rules: []policy.Rule{
			{
				Connection: "shop", Effect: policy.Allow, Kind: policy.Table, Schema: "*", Name: "*",
				Actions: policy.Select | policy.Writes,
			},
			{
				Connection: "shop", Effect: policy.Deny, Kind: policy.Table, Schema: "main", Name: "pay",
				Actions: policy.Select,
			},
		},
	}}
	r.db.Table("notes", "id", "body")
	r.db.Table("pay", "id", "gross")
	r.db.Rows = func(string) [][]string { return [][]string{{"1", "one"}} }
	r.gate = gate.New(gate.Parts{Store: r, Audit: r, Pool: r, Undo: r, Approver: r})
	return r
}

func (r *rig) Snapshot(context.Context) (*storage.Snapshot, error)          { return r.snapshot, nil }
func (r *rig) Inventory(context.Context, string) (storage.Inventory, error) { return r.inventory, nil }
func (r *rig) Engine(*storage.Connection) (engine.Engine, error)            { return r.db, nil }
func (r *rig) MaskKey(context.Context, *storage.Connection) (string, error) { return "key", nil }
func (r *rig) Discard(context.Context, int64) error                         { return nil }

func (r *rig) Save(context.Context, *storage.Write, storage.WriteCharge) error { return nil }

func (r *rig) Usage(context.Context, string, string) (storage.JournalUsage, error) {
	return storage.JournalUsage{}, nil
}

func (r *rig) SaveInventory(_ context.Context, id string, inventory storage.Inventory) error {
	r.inventory = inventory
	r.snapshot = &storage.Snapshot{
		Connections: r.snapshot.Connections, Rules: r.snapshot.Rules,
		Inventories: map[string]storage.Inventory{id: inventory},
	}
	return nil
}

func (r *rig) Append(_ context.Context, record *audit.Record) error {
	if r.auditErr != nil && r.auditErr(record) != nil {
		return r.auditErr(record)
	}
	r.outcomes = append(r.outcomes, record.Tool+":"+record.Outcome)
	record.ID = int64(len(r.outcomes))
	return nil
}

func (r *rig) AppendDurably(ctx context.Context, record *audit.Record) error {
	r.db.Log = append(r.db.Log, "INTENT")
	return r.Append(ctx, record)
}

func (r *rig) Attached(context.Context) bool { return r.approve != nil }

func (r *rig) Ask(context.Context, *approval.Request) (approval.Verdict, error) {
	r.db.Log = append(r.db.Log, "ASK")
	return approval.Verdict{Approved: r.approve()}, nil
}

// do returns the code of a call's error, which is empty for a success.
func (r *rig) do(tool string, work func(context.Context, *gate.Request) ([]byte, error), roles ...string) fault.Code {
	r.db.Log, r.outcomes = nil, nil
	reply := r.gate.Do(r.Context(), gate.Call{Caller: gate.Caller{Roles: roles}, Tool: tool, Connection: "shop"}, work)
	var answer struct{ Error struct{ Code fault.Code } }
	if err := json.Unmarshal(reply.JSON, &answer); err != nil {
		r.Fatalf("%v in %s", err, reply.JSON)
	}
	return answer.Error.Code
}

func (r *rig) read(sql string, roles ...string) fault.Code {
	return r.do("read", func(ctx context.Context, request *gate.Request) ([]byte, error) {
		return request.Query(ctx, gate.Query{SQL: sql})
	}, roles...)
}

func (r *rig) deleteNote() fault.Code {
	return r.do("delete", func(ctx context.Context, request *gate.Request) ([]byte, error) {
		return request.Delete(ctx, gate.Modification{Name: engine.Name{Object: "notes"}, Where: "id = 1"})
	})
}

// want checks a call's code, the first word of each step that it took, and its audit records.
func (r *rig) want(got, code fault.Code, steps, outcomes string) {
	r.Helper()
	var taken []string
	for _, sql := range r.db.Log {
		taken = append(taken, strings.Fields(sql)[0])
	}
	gotSteps, gotOutcomes := strings.Join(slices.Compact(taken), " "), strings.Join(r.outcomes, " ")
	if got != code || gotSteps != steps || gotOutcomes != outcomes {
		r.Errorf("got %q after %q, with the records %q\nwant %q after %q, with %q",
			got, gotSteps, gotOutcomes, code, steps, outcomes)
	}
}

func failing(step string, times int, err error) func(string) error {
	return func(now string) error {
		if now != step || times == 0 {
			return nil
		}
		times--
		return err
	}
}

func TestEveryReadIsOnRecord(t *testing.T) {
	r := newRig(t)
	r.want(r.read("SELECT * FROM notes"), "", "SELECT", "read:ok")
	r.want(r.read("SELECT * FROM pay"), fault.Denied, "", "read:denied")
	r.want(r.read("SELECT * FROM notes", "misspelt"), fault.Denied, "", "read:denied")
	r.db.Rows = func(string) [][]string { panic("a bug") }
	r.want(r.read("SELECT * FROM notes"), fault.Refused, "SELECT", "read:refused")
}

func TestAReadThatCannotBeRecordedHasNoAnswer(t *testing.T) {
	r := newRig(t)
	r.auditErr = func(*audit.Record) error { return errors.New("the disk is full") }
	r.want(r.read("SELECT * FROM notes"), fault.Unavailable, "SELECT", "")
}

func TestAStaleCatalogueStartsTheCallAgain(t *testing.T) {
	r := newRig(t)
	r.db.Fail = failing("Query", 2, engine.ErrStale)
	r.want(r.read("SELECT * FROM notes"), "", "SELECT", "read:ok")
	r.db.Fail = failing("Query", -1, engine.ErrStale)
	r.want(r.read("SELECT * FROM notes"), fault.Changed, "", "read:changed")
}

func TestATableThatCannotBeSurveyedIsNotServed(t *testing.T) {
	r := newRig(t)
	r.want(r.read("SELECT * FROM notes"), "", "SELECT", "read:ok")
	r.db.Drop("pay")
	r.db.Table("wages", "id", "gross")
	r.db.Fail = failing("Survey", 1, fault.New(fault.Unavailable, "the server has gone"))
	r.want(r.read("SELECT * FROM wages"), fault.Unavailable, "", "read:unavailable")
	r.want(r.read("SELECT * FROM wages"), fault.Denied, "", "hold:ok read:denied")
}

func TestADeleteTakesNoLockUntilItIsApproved(t *testing.T) {
	r := newRig(t)
	r.want(r.deleteNote(), fault.NeedsApproval, "SELECT", "delete:needs_approval")
	r.approve = func() bool { return false }
	r.want(r.deleteNote(), fault.Declined, "SELECT ASK", "delete:waiting approval:declined delete:declined")
	r.approve = func() bool { return true }
	r.want(r.deleteNote(), "", "SELECT ASK BEGIN SELECT DELETE INTENT COMMIT",
		"delete:waiting approval:ok delete:intent delete:ok")
}

func TestAnApprovalHoldsOnlyForTheRowsThatWereShown(t *testing.T) {
	r := newRig(t)
	r.approve = func() bool {
		r.db.Rows = func(string) [][]string { return [][]string{{"1", "edited"}} }
		return true
	}
	r.want(r.deleteNote(), fault.Changed, "SELECT ASK BEGIN SELECT", "delete:waiting approval:ok delete:changed")
}

func TestTheIntentSeparatesWhatCanBeRepeatedFromWhatCannot(t *testing.T) {
	const asked = "delete:waiting approval:ok"
	r := newRig(t)
	r.approve = func() bool { return true }
	failOn := func(outcome string) func(*audit.Record) error {
		return func(record *audit.Record) error {
			if record.Tool == "delete" && record.Outcome == outcome {
				return errors.New("the disk is full")
			}
			return nil
		}
	}
	r.auditErr = failOn(audit.Intent)
	r.want(r.deleteNote(), fault.Unavailable, "SELECT ASK BEGIN SELECT DELETE INTENT", asked+" delete:unavailable")
	r.auditErr = failOn(audit.OK) // the client must learn of a commit all the same
	r.want(r.deleteNote(), "", "SELECT ASK BEGIN SELECT DELETE INTENT COMMIT", asked+" delete:intent")
	r.auditErr = nil
	r.db.Fail = failing("Commit", 1, engine.BrokenCommit(errors.New("EOF")))
	r.want(r.deleteNote(), fault.Unknown, "SELECT ASK BEGIN SELECT DELETE INTENT",
		asked+" delete:intent delete:unknown")
}

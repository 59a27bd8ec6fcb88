package approval

import (
	"context"

	"drawbridge/backend/storage"
	"drawbridge/backend/storage/sqlite"
)

// Attach is Broker.Attach, for callers that have not moved to admin yet.
func Attach(dir, by string) (*Inbox, error) {
	return NewBroker(sqlite.NewApprovals(storage.In(dir).Approvals())).Attach(context.Background(), by)
}

// Decide is Answer, for callers that have not moved to it yet.
func (in *Inbox) Decide(id string, approved bool) error {
	return in.Answer(context.Background(), id, approved)
}

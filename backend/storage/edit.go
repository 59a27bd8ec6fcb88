package storage

import (
	"crypto/rand"
	"strings"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Edit is one change in progress. It keeps the stores consistent, and leaves it to its caller to judge whether a
// rule makes sense.
type Edit interface {
	// AddConnection saves a new connection. It sets the Revision, and the ID unless there is one.
	AddConnection(c *Connection) error
	// UpdateConnection replaces the connection with that ID, which keeps its rules even under a new name. It
	// refuses when the Revision is not the stored one, and raises it otherwise.
	UpdateConnection(c *Connection) error
	// RemoveConnection removes a connection with its rules, shields and inventory.
	RemoveConnection(name string) error

	// SaveRule adds a rule and sets its ID, or replaces the one whose ID it has.
	SaveRule(r *policy.Rule) error
	// SaveShield does the same for a shield. Rules and shields share one series of IDs, which are never reused.
	SaveShield(s *policy.Shield) error
	// RemoveRule removes a rule or shield.
	RemoveRule(id int64) error

	// AddToken saves a token, and sets Created unless it is set.
	AddToken(t *Token) error
	// RemoveToken revokes a token.
	RemoveToken(name string) error

	// SaveInventory replaces a connection's inventory. Unless the Revision is the stored one plus one, it fails
	// with ErrOvertaken.
	SaveInventory(connectionID string, inventory Inventory) error
}

// NewID makes a connection's ID, for a caller that needs it before the connection is saved.
func NewID() string { return strings.ToLower(rand.Text()) }

// NoConnection is the error for a name that no connection has.
func NoConnection(name string) *fault.Error {
	return fault.New(fault.Invalid, "there is no connection named %q", name).WithID("connection.unknown")
}

// ConnectionExists is the error for a name that is taken.
func ConnectionExists(name string) *fault.Error {
	return fault.New(fault.Invalid, "a connection named %q exists already", name).
		WithHint("Choose another name, or edit that connection.").WithID("connection.duplicate")
}

// ConnectionChanged is the error for an edit of a revision that is no longer the stored one.
func ConnectionChanged(name string) *fault.Error {
	return fault.New(fault.Changed, "connection %q was changed or removed in the meantime", name).
		WithHint("Look at it again, and repeat the change.").WithID("connection.changed")
}

// NoRule is the error for a number that no rule or shield has.
func NoRule(id int64) *fault.Error {
	return fault.New(fault.Invalid, "there is no rule or shield %d", id).
		WithHint("List the rules to see their numbers.").WithID("rule.unknown")
}

// NoToken is the error for a name that no token has.
func NoToken(name string) *fault.Error {
	return fault.New(fault.Invalid, "there is no token named %q", name).WithID("token.unknown")
}

// TokenExists is the error for a token's name that is taken.
func TokenExists(name string) *fault.Error {
	return fault.New(fault.Invalid, "a token named %q exists already", name).
		WithHint("Choose another name, or revoke that token first.").WithID("token.duplicate")
}

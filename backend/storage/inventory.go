package storage

import "errors"

// Inventory is what a connection's database held when it was last surveyed. The zero value is "never surveyed".
type Inventory struct {
	// Revision grows by one with each save.
	Revision int64
	// Held counts the tables and columns that wait for review.
	Held int
	// Tables is in the format of package drift.
	Tables []byte
}

// ErrOvertaken says that another survey was saved since the one that this save builds on.
var ErrOvertaken = errors.New("the inventory changed in the meantime")

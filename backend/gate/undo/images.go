// Package undo encodes the images of a write, and takes the write back.
package undo

import (
	"bytes"
	"encoding/gob"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/policy"
)

// storedTable is the format of a write's images. Gob keeps text that is not UTF-8, and passes over the fields that
// are not exported or no longer declared.
type storedTable struct {
	Schema, Name string
	Columns, Key []string
	Rows         []*change.Row
}

// Encode returns the images of a settled write, for the journal.
func Encode(tables []*change.Table) ([]byte, error) {
	stored := make([]storedTable, len(tables))
	for i, t := range tables {
		stored[i] = storedTable{t.Object.Schema, t.Object.Name, t.Columns, t.Key, t.Rows}
	}
	var images bytes.Buffer
	err := gob.NewEncoder(&images).Encode(stored)
	return images.Bytes(), err
}

// Decode reads what Encode returned, leaving out the tables without rows.
func Decode(images []byte) (tables []*change.Table, err error) {
	var stored []storedTable
	if err := gob.NewDecoder(bytes.NewReader(images)).Decode(&stored); err != nil {
		return nil, fault.New(fault.Unavailable, "this write's images in the undo journal are damaged").
			WithCause(err).WithID("undo.damaged")
	}
	for _, t := range stored {
		if len(t.Rows) > 0 {
			object := policy.Object{Kind: policy.Table, Schema: t.Schema, Name: t.Name}
			tables = append(tables, &change.Table{Object: object, Columns: t.Columns, Key: t.Key, Rows: t.Rows})
		}
	}
	return tables, nil
}

// Package oid has the numbers of PostgreSQL's catalogue rows, and what is known of its built-in types.
package oid

import (
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
)

// OID is the number of a catalogue row.
type OID uint32

// The built-in types that get treatment of their own.
const (
	Bool        OID = 16
	Bytea       OID = 17
	Name        OID = 19
	Int8        OID = 20
	Int2        OID = 21
	Int4        OID = 23
	Text        OID = 25
	Identifier  OID = 26
	JSON        OID = 114
	XML         OID = 142
	Float4      OID = 700
	Float8      OID = 701
	Unknown     OID = 705
	TextArray   OID = 1009
	Bpchar      OID = 1042
	Varchar     OID = 1043
	Date        OID = 1082
	Time        OID = 1083
	Timestamp   OID = 1114
	Timestamptz OID = 1184
	Interval    OID = 1186
	Timetz      OID = 1266
	Varbit      OID = 1562
	Numeric     OID = 1700
	Record      OID = 2249
	UUID        OID = 2950
	JSONB       OID = 3802
	JSONPath    OID = 4072
)

func (o OID) String() string { return strconv.FormatUint(uint64(o), 10) }

// UnmarshalJSON reads a number, which the server puts in quotes.
func (o *OID) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	number, err := strconv.ParseUint(strings.Trim(string(text), `"`), 10, 32)
	*o = OID(number)
	return err
}

// IsBuiltin reports whether the row came with the server.
func (o OID) IsBuiltin() bool { return o < 16384 }

// Class returns the family of a built-in type.
func (o OID) Class() engine.Class {
	switch o { //nolint:exhaustive // most types need no treatment
	case Int2, Int4, Int8, Numeric, Float4, Float8:
		return engine.NumberClass
	case Text, Varchar, Bpchar, Name:
		return engine.TextClass
	case Date, Time, Timetz, Timestamp, Timestamptz, Interval:
		return engine.TimeClass
	case UUID:
		return engine.UUIDClass
	case Bytea:
		return engine.BinaryClass
	case JSON, JSONB:
		return engine.JSONClass
	}
	return engine.OtherClass
}

// Family is shared by built-in types that the server has implicit casts between. It is zero for the rarer ones.
func (o OID) Family() int {
	if o == Bool {
		return -1
	}
	return int(o.Class())
}

// CellKind says how values of the type appear in a reply.
func (o OID) CellKind() engine.CellKind {
	switch o { //nolint:exhaustive // most types need no treatment
	case Int2, Int4, Int8, Identifier:
		return engine.IntegerCell
	case Float4, Float8:
		return engine.FloatCell
	case Bool:
		return engine.BoolCell
	case Bytea:
		return engine.BinaryCell
	case JSON, JSONB:
		return engine.JSONCell
	}
	return engine.TextCell
}

// IsLookup reports whether the type is regclass or one of its kin, or cstring, which input functions take.
func (o OID) IsLookup() bool {
	return slices.Contains([]OID{24, 1033, 1034, 2202, 2203, 2204, 2205, 2206, 2275, 4089, 4096, 4191}, o)
}

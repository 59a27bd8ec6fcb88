package postgres

import (
	"strconv"
	"strings"

	"drawbridge/backend/engine"
)

// oid is the number of a catalogue row.
type oid uint32

// The built-in types that get treatment of their own.
const (
	boolType        oid = 16
	byteaType       oid = 17
	nameType        oid = 19
	int8Type        oid = 20
	int2Type        oid = 21
	int4Type        oid = 23
	textType        oid = 25
	oidType         oid = 26
	jsonType        oid = 114
	xmlType         oid = 142
	float4Type      oid = 700
	float8Type      oid = 701
	unknownType     oid = 705
	textArrayType   oid = 1009
	bpcharType      oid = 1042
	varcharType     oid = 1043
	dateType        oid = 1082
	timeType        oid = 1083
	timestampType   oid = 1114
	timestamptzType oid = 1184
	intervalType    oid = 1186
	timetzType      oid = 1266
	varbitType      oid = 1562
	numericType     oid = 1700
	recordType      oid = 2249
	uuidType        oid = 2950
	jsonbType       oid = 3802
	jsonpathType    oid = 4072
)

// elementTypes has the built-in arrays whose elements a client does not write as the server reads them.
var elementTypes = map[oid]oid{199: jsonType, 1001: byteaType, 3807: jsonbType}

func (o oid) String() string { return strconv.FormatUint(uint64(o), 10) }

// UnmarshalJSON reads a number, which the server puts in quotes.
func (o *oid) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	number, err := strconv.ParseUint(strings.Trim(string(text), `"`), 10, 32)
	*o = oid(number)
	return err
}

// builtin reports whether the row came with the server.
func (o oid) builtin() bool { return o < 16384 }

func (o oid) class() engine.Class {
	switch o { //nolint:exhaustive // most types need no treatment
	case int2Type, int4Type, int8Type, numericType, float4Type, float8Type:
		return engine.NumberClass
	case textType, varcharType, bpcharType, nameType:
		return engine.TextClass
	case dateType, timeType, timetzType, timestampType, timestamptzType, intervalType:
		return engine.TimeClass
	case uuidType:
		return engine.UUIDClass
	case byteaType:
		return engine.BinaryClass
	case jsonType, jsonbType:
		return engine.JSONClass
	}
	return engine.OtherClass
}

// family is shared by built-in types that the server has implicit casts between. It is zero for the rarer ones.
func (o oid) family() int {
	if o == boolType {
		return -1
	}
	return int(o.class())
}

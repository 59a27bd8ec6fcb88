package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/guard"
)

// The limits of one call's arguments.
const (
	maxArgumentBytes = 16 << 20
	maxNameBytes     = 512
	maxEntries       = 4096 // columns, values or parameters
	maxOffset        = 1 << 31
)

// arguments has a field for every argument of every tool. Each tool uses only its own.
type arguments struct {
	connection string
	object     engine.Name // the table, view, routine, role or group
	member     string

	sql, where, orderBy, search, pattern string
	body, language                       string
	defaultSchema, login                 string

	paging           gate.Paging
	explain, preview bool
	expectRows       *int64

	columns, primaryKey []string
	newColumns          []newColumn
	rows                []jsonRow
	values              jsonRow
	expressions         map[string]string
	parameters          guard.Parameters
}

type newColumn struct {
	Name     string          `json:"name"`
	Type     string          `json:"type"`
	Nullable *bool           `json:"nullable"`
	Default  json.RawMessage `json:"default"`
	Identity bool            `json:"is_identity"`
}

// argument is one named argument: its JSON Schema, and how it is read.
type argument struct {
	name     string
	schema   string // without the outer braces
	about    string
	required bool
	hidden   bool // accepted, but left out of the schema
	read     func(*arguments, json.RawMessage) error
}

func (a argument) needed() argument { a.required = true; return a }

func (a argument) unlisted() argument { a.hidden = true; return a }

func (a argument) described(about string) argument { a.about = about; return a }

func field[T any](name, schema string, place func(*arguments) *T, checks ...func(T) error) argument {
	return argument{name: name, schema: schema, read: func(a *arguments, raw json.RawMessage) error {
		if err := decode(raw, place(a)); err != nil {
			if cause, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
				if schema == objectSchema && raw[0] == '{' {
					return errors.New("maps each column to SQL in a string, and holds a JSON " + cause.Value)
				}
				return errors.New("does not fit its schema, {" + schema + "}")
			}
			return errors.New("has an " + strings.TrimPrefix(err.Error(), "json: "))
		}
		for _, check := range checks {
			if err := check(*place(a)); err != nil {
				return err
			}
		}
		return nil
	}}
}

// decode reads a value that is known to be valid JSON. Most are strings without an escape, which need no decoder.
func decode(raw json.RawMessage, into any) error {
	if text, wanted := into.(*string); wanted && raw[0] == '"' && bytes.IndexByte(raw, '\\') < 0 && utf8.Valid(raw) {
		*text = string(raw[1 : len(raw)-1])
		return nil
	}
	switch into.(type) {
	case *int, **int64:
		raw = asDigits(raw)
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// asDigits formats in plain digits a number that JSON Schema counts as an integer, such as 2.0 or 1e2. It clamps the
// number to ±2^53, which is past every limit.
func asDigits(raw json.RawMessage) json.RawMessage {
	n, err := strconv.ParseFloat(string(raw), 64)
	if errors.Is(err, strconv.ErrSyntax) || n != math.Trunc(n) {
		return raw
	}
	return strconv.AppendInt(nil, int64(max(-1<<53, min(n, 1<<53))), 10)
}

func isName(name string) error {
	if len(name) > maxNameBytes || strings.ContainsRune(name, 0) {
		return errors.New("is too long for a name, or holds a NUL")
	}
	return nil
}

func areNames(names []string) error {
	if len(names) > maxEntries {
		return errors.New("has too many entries")
	}
	for _, name := range names {
		if err := isName(name); err != nil {
			return errors.New("has an entry that " + err.Error())
		}
	}
	return nil
}

func keysAreNames[V any](entries map[string]V) error {
	return areNames(slices.Collect(maps.Keys(entries)))
}

func isCount(n int) error {
	if n < 0 {
		return errors.New("cannot be negative")
	}
	return nil
}

func isOffset(n int) error {
	if int64(n) >= maxOffset {
		return errors.New("is too large")
	}
	return isCount(n)
}

func readParameters(a *arguments, raw json.RawMessage) (err error) {
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return errors.New("must be an object that maps each :name to its value")
	}
	a.parameters = make(guard.Parameters, len(given))
	for name, value := range given {
		if a.parameters[strings.TrimPrefix(name, ":")], err = gate.Value(value); err != nil {
			return err
		}
	}
	if len(a.parameters) < len(given) {
		return errors.New("has a name twice, with its colon and without")
	}
	return keysAreNames(given)
}

// readArguments validates a call's arguments, all in this one place. A null counts as an argument left out.
// It goes on after a bad argument, so that even a bad call is on record under its connection.
func readArguments(t *tool, raw json.RawMessage) (a *arguments, failure error) {
	a = &arguments{}
	var given map[string]json.RawMessage
	if len(raw) > maxArgumentBytes {
		return a, fault.New(fault.Refused, "the arguments are larger than %d MiB", maxArgumentBytes>>20).
			WithHint("Split the work into smaller calls.")
	}
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return a, fault.New(fault.Invalid, "the arguments must be a JSON object")
	}
	for _, argument := range t.arguments {
		value := given[argument.name]
		delete(given, argument.name)
		var err error
		if absent := value == nil || string(value) == "null" || string(value) == `""`; !absent {
			err = argument.read(a, value)
		} else if argument.required {
			err = errors.New("is required")
		}
		if err != nil && failure == nil {
			failure = fault.New(fault.Invalid, "the argument %s %s", argument.name, err.Error())
		}
	}
	if len(given) > 0 {
		names := make([]string, len(t.arguments))
		for i, argument := range t.arguments {
			names[i] = argument.name
		}
		unknown := slices.Min(slices.Collect(maps.Keys(given)))
		failure = fault.New(fault.Invalid, "%s has no argument %q", t.name, unknown).
			WithHint("Its arguments are: %s.", strings.Join(names, ", "))
	}
	return a, failure
}

package gate

import (
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
)

// Value reads a JSON value without losing a digit.
func Value(raw json.RawMessage) (engine.Value, error) {
	switch text := string(raw); text[0] {
	case 'n':
		return nil, nil
	case 't', 'f':
		return text[0] == 't', nil
	case '{', '[':
		return engine.JSON(text), nil
	case '"':
		err := json.Unmarshal(raw, &text)
		return text, err
	default:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
		return engine.Decimal(text), nil
	}
}

// settableOnce finds a column that the client may give a value for, and has not yet.
func settableOnce(target *guard.Target, name string, given []string) (*engine.Column, error) {
	column, err := target.Settable(name)
	if err == nil && slices.Contains(given, column.Name) {
		return nil, fault.New(fault.Invalid, "the column %q is set twice", name).
			WithHint("Give each column once. In a query, name them with AS.")
	}
	return column, err
}

// valueFor reads a value for a column in the form in which replies give that column's values.
func valueFor(column *engine.Column, raw json.RawMessage) (engine.Value, error) {
	value, err := Value(raw)
	text, isText := value.(string)
	switch {
	case err != nil || value == nil:
	case column.FromList != nil && raw[0] == '[':
		return column.FromList(engine.JSON(raw)), nil
	case column.Class == engine.BinaryClass && isText && strings.HasPrefix(text, "0x"):
		if value, err = hex.DecodeString(text[2:]); err != nil {
			return nil, fault.New(fault.Invalid,
				"the value for the binary column %q is not 0x and pairs of hex digits", column.Name)
		}
	case column.Class == engine.NumberClass && isText && isWholeNumber(text):
		return Value(json.RawMessage(text)) // MySQL's BIT would store the digits' bytes
	case column.Class == engine.JSONClass:
		// Models often send a document as a string.
		trimmed := strings.TrimSpace(text)
		if strings.IndexAny(trimmed, "{[") == 0 && json.Valid([]byte(text)) {
			return engine.JSON(text), nil
		}
		return engine.JSON(raw), nil
	}
	return value, err
}

func isWholeNumber(text string) bool {
	return strings.Trim(text, "0123456789") == "" && json.Valid([]byte(text))
}

// cellOf shows an argument as a reply would.
func cellOf(value engine.Value) engine.Cell {
	switch value := value.(type) {
	case bool:
		return engine.Cell{Kind: engine.BoolCell, Bytes: strconv.AppendBool(nil, value)}
	case int64:
		return engine.Cell{Kind: engine.IntegerCell, Bytes: strconv.AppendInt(nil, value, 10)}
	case engine.Decimal:
		return engine.Cell{Kind: engine.FloatCell, Bytes: []byte(value)}
	case string:
		return engine.Cell{Kind: engine.TextCell, Bytes: []byte(value)}
	case []byte:
		return engine.Cell{Kind: engine.BinaryCell, Bytes: value}
	case engine.JSON:
		return engine.Cell{Kind: engine.JSONCell, Bytes: []byte(value)}
	}
	return engine.Cell{}
}

// renderParameters gives each parameter as JSON text.
func renderParameters(parameters guard.Parameters) map[string]string {
	rendered := make(map[string]string, len(parameters))
	for name, value := range parameters {
		rendered[name] = string(cellOf(value).AppendJSON(nil))
	}
	return rendered
}

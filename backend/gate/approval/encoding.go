package approval

import (
	"encoding/json"
	"fmt"
	"reflect"

	"drawbridge/backend/fault"
)

// storedRequest is the body of a request in the store.
type storedRequest struct {
	*Request
	Reasons []storedText `json:"reasons"`
	NoUndo  []storedText `json:"no_undo"`
}

func encodeRequest(request *Request) ([]byte, error) {
	return json.Marshal(storedRequest{request, each(request.Reasons, packText), each(request.NoUndo, packText)})
}

func decodeRequest(body []byte) (*Request, error) {
	stored := storedRequest{Request: &Request{}}
	err := json.Unmarshal(body, &stored)
	stored.Request.Reasons = each(stored.Reasons, storedText.unpack)
	stored.Request.NoUndo = each(stored.NoUndo, storedText.unpack)
	return stored.Request, err
}

// storedText keeps the type of each argument, which plain JSON would lose: %d cannot print a float.
type storedText struct {
	ID     string      `json:"id,omitempty"`
	Format string      `json:"format"`
	Args   []storedArg `json:"args"`
}

type storedArg struct {
	Int    *int64      `json:"int,omitempty"`
	Uint   *uint64     `json:"uint,omitempty"`
	Float  *float64    `json:"float,omitempty"`
	Bool   *bool       `json:"bool,omitempty"`
	Text   *storedText `json:"text,omitempty"`
	String string      `json:"string,omitempty"`
}

func packText(text fault.Text) storedText {
	return storedText{ID: text.ID, Format: text.Format, Args: each(text.Args, packArg)}
}

func (t storedText) unpack() fault.Text {
	return fault.Text{ID: t.ID, Format: t.Format, Args: each(t.Args, storedArg.unpack)}
}

func packArg(arg any) storedArg {
	switch arg := arg.(type) {
	case fault.Text:
		return storedArg{Text: new(packText(arg))}
	case fmt.Stringer, error:
		return storedArg{String: fmt.Sprint(arg)}
	}
	switch value := reflect.ValueOf(arg); {
	case value.CanInt():
		return storedArg{Int: new(value.Int())}
	case value.CanUint():
		return storedArg{Uint: new(value.Uint())}
	case value.CanFloat():
		return storedArg{Float: new(value.Float())}
	case value.Kind() == reflect.Bool:
		return storedArg{Bool: new(value.Bool())}
	}
	return storedArg{String: fmt.Sprint(arg)}
}

func (a storedArg) unpack() any {
	switch {
	case a.Int != nil:
		return *a.Int
	case a.Uint != nil:
		return *a.Uint
	case a.Float != nil:
		return *a.Float
	case a.Bool != nil:
		return *a.Bool
	case a.Text != nil:
		return a.Text.unpack()
	}
	return a.String
}

func each[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

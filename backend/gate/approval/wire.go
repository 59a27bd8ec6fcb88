package approval

import (
	"fmt"
	"reflect"

	"drawbridge/backend/fault"
)

// One connection carries three lines of JSON: a question, an answer and, if that answer was the first, a receipt.

type question struct {
	*Request
	Reasons []wireText `json:"reasons"`
	NoUndo  []wireText `json:"no_undo"`
}

type answer struct {
	Approved bool   `json:"approved"`
	By       string `json:"by"`
	Full     bool   `json:"full"` // the approver already holds MaxPending requests
}

type receipt struct {
	Taken bool `json:"taken"`
}

// wireText keeps the type of each argument, which plain JSON would lose: %d cannot print a float.
type wireText struct {
	Format string    `json:"format"`
	Args   []wireArg `json:"args"`
}

type wireArg struct {
	Int    *int64    `json:"int,omitempty"`
	Uint   *uint64   `json:"uint,omitempty"`
	Float  *float64  `json:"float,omitempty"`
	Bool   *bool     `json:"bool,omitempty"`
	Text   *wireText `json:"text,omitempty"`
	String string    `json:"string,omitempty"`
}

func newQuestion(request *Request) question {
	return question{Request: request, Reasons: each(request.Reasons, packText), NoUndo: each(request.NoUndo, packText)}
}

func (q question) unpack() *Request {
	q.Request.Reasons, q.Request.NoUndo = each(q.Reasons, wireText.unpack), each(q.NoUndo, wireText.unpack)
	return q.Request
}

func packText(text fault.Text) wireText {
	return wireText{Format: text.Format, Args: each(text.Args, packArg)}
}

func (t wireText) unpack() fault.Text {
	return fault.Text{Format: t.Format, Args: each(t.Args, wireArg.unpack)}
}

func packArg(arg any) wireArg {
	switch arg := arg.(type) {
	case fault.Text:
		return wireArg{Text: new(packText(arg))}
	case fmt.Stringer, error:
		return wireArg{String: fmt.Sprint(arg)}
	}
	switch value := reflect.ValueOf(arg); {
	case value.CanInt():
		return wireArg{Int: new(value.Int())}
	case value.CanUint():
		return wireArg{Uint: new(value.Uint())}
	case value.CanFloat():
		return wireArg{Float: new(value.Float())}
	case value.Kind() == reflect.Bool:
		return wireArg{Bool: new(value.Bool())}
	}
	return wireArg{String: fmt.Sprint(arg)}
}

func (a wireArg) unpack() any {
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

package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"drawbridge/backend/connect/secret"
	"drawbridge/backend/fault"
)

// Sentence is a fault.Text for the page, which translates it by its id.
type Sentence struct {
	ID      string `json:"id"`
	Args    []any  `json:"args" ts_type:"(string | number)[]"`
	English string `json:"english"`
}

// Problem is an error for the page.
type Problem struct {
	Code    string    `json:"code"`
	Message Sentence  `json:"message"`
	Hint    *Sentence `json:"hint,omitempty"`
	Cause   string    `json:"cause"`
	// Locked says that the vault's master password would fix it.
	Locked bool `json:"locked"`
}

// sentenceOf keeps whole numbers as numbers, which a translation needs for its plurals.
func sentenceOf(text fault.Text) Sentence {
	args := each(text.Args, func(arg any) any {
		_, named := arg.(fmt.Stringer)
		if value := reflect.ValueOf(arg); !named && (value.CanInt() || value.CanUint()) {
			return arg
		}
		return fmt.Sprint(arg)
	})
	return Sentence{ID: text.ID, Args: args, English: text.String()}
}

// problemOf shows the operator what a client would not see: the cause, and the text of an unforeseen error.
func problemOf(err error) *Problem {
	if err == nil {
		return nil
	}
	known := fault.From(err)
	if !errors.As(err, new(*fault.Error)) && known.Code != fault.Timeout {
		return &Problem{Code: "internal", Message: sentenceOf(fault.Textf("%v", err))}
	}
	problem := &Problem{Code: string(known.Code), Message: sentenceOf(known.Message)}
	if !known.Hint.IsZero() {
		problem.Hint = new(sentenceOf(known.Hint))
	}
	problem.Locked = errors.Is(err, secret.ErrVaultLocked)
	causeMatters := known.Cause != nil && known.Code != fault.Timeout && !problem.Locked
	if causeMatters && !strings.Contains(known.Error(), known.Cause.Error()) {
		problem.Cause = known.Cause.Error()
	}
	return problem
}

// EncodeProblem is what a failed call throws. Wails turns anything but a string into "[object Object]".
func EncodeProblem(err error) any {
	text, _ := json.Marshal(problemOf(err)) // strings and numbers cannot fail
	return string(text)
}

// each converts a list. It never returns nil, which would reach the page as null.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// listed turns nil into an empty list.
func listed[Item any](list []Item) []Item {
	if list == nil {
		return []Item{}
	}
	return list
}

package mcp

import (
	"encoding/json"
	"testing"
)

func FuzzAnyMessageIsPassedOnOrAnswered(f *testing.F) {
	for _, line := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"ping"}`,
		`[{"id":[]},3]`, `{"id":"a",`, `x,"id":-7}`, `{"id":null,"error":{}}`,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		message, rejection := Check(line)
		if _, err := json.Marshal(rejection); err != nil {
			t.Errorf("%q cannot be answered: %v", line, err)
		}
		if rejection == nil && !json.Valid(message.JSON) {
			t.Errorf("%q would stop the SDK's transport", line)
		}
	})
}

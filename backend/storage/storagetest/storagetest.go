// Package storagetest is the conformance suite that every implementation of the stores must pass.
package storagetest

import (
	"strings"
	"testing"

	"drawbridge/backend/fault"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantFault ends the test unless the error has that code, and those words in its message.
func WantFault(t testing.TB, err error, code fault.Code, words string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

// runEach runs each test in parallel, on two views of a new store.
func runEach[S any](t *testing.T, open func(*testing.T) (S, S), tests map[string]func(*testing.T, S, S)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, other := open(t)
			test(t, store, other)
		})
	}
}

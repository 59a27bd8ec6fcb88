//go:build !windows

package approval

import (
	"context"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/term"

	"drawbridge/backend/fault"
	"drawbridge/backend/testkit/testterm"
)

const prompt = "[y/N] "

func startTerminal(t *testing.T, person *testterm.Terminal) (dir string, ended <-chan asked) {
	t.Helper()
	dir, result := t.TempDir(), make(chan asked, 1)
	broker := brokerIn(t, dir)
	go func() {
		defer close(result)
		result <- asked{err: broker.RunTerminal(t.Context(), person.Device, person.Device)}
	}()
	t.Cleanup(func() { <-result })
	person.Await("Waiting")
	return dir, result
}

func TestOnlyYesApproves(t *testing.T) {
	t.Parallel()
	person := testterm.Open(t)
	dir, _ := startTerminal(t, person)
	for keys, want := range map[string]bool{
		"y\r": true, " YES\n": true, "n\x7fy\r": true,
		"\r": false, "yn\r": false, "y\x7f\r": false, "\x1by\r": false,
	} {
		result := ask(t, dir, priceRise())
		shown := person.Await(prompt)
		if !strings.Contains(shown, "SET price = :price\r\n") || !strings.Contains(shown, "Time left") {
			t.Errorf("shown:\n%s", shown)
		}
		person.Type(keys)
		if got := await(t, result); got != (asked{verdict: Verdict{Approved: want, By: "terminal"}}) {
			t.Errorf("%q gives %+v", keys, got)
		}
		person.Await("Waiting")
	}
}

func TestTypedAheadKeysDoNotAnswer(t *testing.T) {
	t.Parallel()
	person := testterm.Open(t)
	person.Type("y\ry\r") // before the program starts
	dir, _ := startTerminal(t, person)
	for _, ahead := range []string{"", "y\r", "y", strings.Repeat("y\r", 3000)} {
		person.Type(ahead)
		result := ask(t, dir, priceRise())
		person.Await(prompt)
		person.Type("\ry\r") // and this yes is for no request yet
		if got := await(t, result); got != (asked{verdict: Verdict{By: "terminal"}}) {
			t.Errorf("after %.10q: %+v", ahead, got)
		}
	}
}

func TestYesToAWithdrawnRequestDoesNotReachTheNext(t *testing.T) {
	t.Parallel()
	person := testterm.Open(t)
	dir, _ := startTerminal(t, person)
	ctx, withdraw := context.WithCancel(t.Context())
	askUntil(ctx, brokerIn(t, dir), priceRise())
	person.Await(prompt)
	next := ask(t, dir, priceRise())
	person.Type("y")
	person.Await("y")
	withdraw()
	person.Await("no longer waits")
	person.Await(prompt)
	person.Type("\r")
	if got := await(t, next); got.err != nil || got.verdict.Approved {
		t.Errorf("got %+v", got)
	}
}

func TestInterruptDetachesAndRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	person := testterm.Open(t)
	before, _ := term.GetState(int(person.Device.Fd()))
	dir, ended := startTerminal(t, person)
	result := ask(t, dir, priceRise())
	person.Await(prompt)
	person.Type("y\x03")
	if err := await(t, ended).err; err != nil {
		t.Fatal(err)
	}
	wantCode(t, await(t, result).err, fault.NeedsApproval)
	if after, _ := term.GetState(int(person.Device.Fd())); !reflect.DeepEqual(before, after) {
		t.Error("the terminal's mode was not restored")
	}
}

func TestPipesAreNoTerminal(t *testing.T) {
	person := testterm.Open(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	broker := brokerIn(t, t.TempDir())
	wantCode(t, broker.RunTerminal(t.Context(), reader, person.Device), fault.Invalid)
	wantCode(t, broker.RunTerminal(t.Context(), person.Device, writer), fault.Invalid)
}

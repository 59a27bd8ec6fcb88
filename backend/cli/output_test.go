package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"drawbridge/backend/fault/printable"
)

func printed(t *testing.T, write func(*cobra.Command) error) string {
	t.Helper()
	var out bytes.Buffer
	cmd := &cobra.Command{}
	cmd.SetOut(&out)
	if err := write(cmd); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestATableLinesUpWideCharacters(t *testing.T) {
	list := newTable("NAME", "UNUSED", "N")
	list.add("注文明細", "", 1)
	list.add("a\tb", "", 22)
	if got, want := printed(t, list.print), "NAME      N\n注文明細  1\na\\tb      22\n"; got != want {
		t.Errorf("got\n%s", got)
	}
	if got := []string{clip("注文明細", 8), clip("注文明細", 6), clip("abc", 2)}; strings.Join(got, " ") != "注文明細 注文… a…" {
		t.Errorf("got %q", got)
	}
}

func TestJSONIsHarmlessAndExact(t *testing.T) {
	const text = "<é>\x1b\x7f\u009b\u202e\U000e0041\n"
	got := printed(t, func(cmd *cobra.Command) error { return printJSON(cmd, text) })
	var back string
	if err := json.Unmarshal([]byte(got), &back); err != nil || back != text || got != printable.Text(got) {
		t.Errorf("got %q, %v", got, err)
	}
}

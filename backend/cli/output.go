package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"

	"github.com/rivo/uniseg"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"drawbridge/backend/fault"
	"drawbridge/backend/fault/printable"
)

// Report prints an error, if there is one, with its cause and its hint, and returns the exit code.
func Report(err error) int {
	if err == nil {
		return 0
	}
	lines := []string{"drawbridge: " + strings.TrimSpace(err.Error())}
	if known := (*fault.Error)(nil); errors.As(err, &known) {
		if known.Cause != nil && !strings.Contains(lines[0], known.Cause.Error()) {
			lines = append(lines, "Cause: "+known.Cause.Error())
		}
		if !known.Hint.IsZero() {
			lines = append(lines, known.Hint.String())
		}
	}
	fmt.Fprintln(os.Stderr, printable.Text(strings.Join(lines, "\n")))
	return 1
}

// say prints one line on standard output, with any control character escaped.
func say(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.OutOrStdout(), printable.Line(fmt.Sprintf(format, args...)))
}

// remark prints one line on standard error, so that it stays out of a pipe.
func remark(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), printable.Line(fmt.Sprintf(format, args...)))
}

func warn(cmd *cobra.Command, warnings []fault.Text) {
	for _, warning := range warnings {
		remark(cmd, "warning: %s", warning)
	}
}

// counted formats a number with its noun.
func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(harmlessJSON{cmd.OutOrStdout()})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// harmlessJSON escapes the control characters that encoding/json lets through. It takes whole documents.
type harmlessJSON struct{ io.Writer }

func (w harmlessJSON) Write(document []byte) (int, error) {
	out := bufio.NewWriter(w.Writer)
	for _, r := range string(document) {
		if r == '\n' || printable.Shows(r) {
			_, _ = out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	return len(document), out.Flush()
}

// table lines up columns, and leaves out those that are empty in every row.
type table struct {
	rows [][]string
	// clipped cuts each line at the terminal's width.
	clipped bool
}

func newTable(header ...string) *table { return &table{rows: [][]string{header}} }

// add takes one cell for each column.
func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = printable.Line(fmt.Sprint(cell))
	}
	t.rows = append(t.rows, row)
}

func (t *table) print(cmd *cobra.Command) error {
	// One long cell should not push every other row's columns off the screen.
	const widestPadding = 60
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows[1:] {
		for i, cell := range row {
			if cell != "" {
				widths[i] = min(max(widths[i], uniseg.StringWidth(cell), len(t.rows[0][i])), widestPadding)
			}
		}
	}
	room, _, _ := term.GetSize(int(os.Stdout.Fd()))
	out := bufio.NewWriter(cmd.OutOrStdout())
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				line.WriteString(cell + strings.Repeat(" ", 2+max(widths[i]-uniseg.StringWidth(cell), 0)))
			}
		}
		text := strings.TrimRight(line.String(), " ")
		if t.clipped && room > 0 {
			text = clip(text, room)
		}
		fmt.Fprintln(out, text)
	}
	return out.Flush()
}

// clip shortens a text to a number of terminal cells.
func clip(text string, room int) string {
	used, fits := 0, 0
	for graphemes := uniseg.NewGraphemes(text); graphemes.Next(); {
		used += graphemes.Width()
		if used > room {
			return text[:fits] + "…"
		} else if used < room {
			_, fits = graphemes.Positions()
		}
	}
	return text
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// exportOut is standard output. A file or a pipe gets an export's exact text, and a terminal gets it escaped.
func exportOut(cmd *cobra.Command) io.Writer {
	if isTerminal(os.Stdout) {
		return printable.Writer(cmd.OutOrStdout())
	}
	return cmd.OutOrStdout()
}

// namesFile reports whether --output means something other than standard output.
func namesFile(output string) bool { return output != "" && output != "-" }

// confirm asks before a step that cannot be taken back, unless --yes was given. It fails on any answer but yes.
func confirm(cmd *cobra.Command, yes bool, question string) error {
	if yes {
		return nil
	}
	if !isTerminal(os.Stdin) {
		return fault.New(fault.NeedsApproval, "nothing was changed, as there is no terminal to ask on").
			WithHint("Add --yes to go ahead.")
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s [y/N] ", printable.Line(question))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return fault.New(fault.Declined, "nothing was changed")
}

package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage/audit"
)

func (a *app) addFilterFlags(cmd *cobra.Command) *audit.Filter {
	filter, flags := &audit.Filter{}, cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&filter.Connection, "connection", "",
		"only records of the connection `NAME`, under its former names too, even if it was removed")
	flags.BoolVar(&filter.System, "system", false, "only records that concern no connection")
	flags.StringVar(&filter.Tool, "tool", "", "only the tool or command `NAME`")
	flags.StringSliceVar(&filter.Outcomes, "outcome", nil, "only these outcomes, as `ok,denied,...`")
	flags.StringVar(&filter.Client, "client", "", "only the client `NAME`")
	flags.StringVar(&filter.Identity, "identity", "", "only the identity `NAME`: stdio, a token or an operator")
	flags.StringVar(&filter.Text, "search", "", "only records whose SQL, objects or detail hold `TEXT`")
	flags.Var((*moment)(&filter.Since), "since", "only from `TIME` on: "+momentForms)
	flags.Var((*moment)(&filter.Until), "until", "only before `TIME`")
	flags.Int64Var(&filter.After, "after-id", 0, "only records after number `ID`")
	flags.Int64Var(&filter.Before, "before-id", 0, "only records before number `ID`")
	cmd.MarkFlagsMutuallyExclusive("connection", "system")
	outcomes := []string{audit.OK, audit.Preview, audit.Waiting, audit.Intent}
	for _, code := range []fault.Code{
		fault.Denied, fault.Refused, fault.Invalid, fault.NeedsApproval, fault.Declined, fault.Changed,
		fault.Timeout, fault.Unavailable, fault.Database, fault.Unknown,
	} {
		outcomes = append(outcomes, string(code))
	}
	_ = cmd.RegisterFlagCompletionFunc("connection", a.completeConnections)
	_ = cmd.RegisterFlagCompletionFunc("outcome", oneOf(outcomes...))
	// A mistyped outcome would look like a clean log.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, outcome := range filter.Outcomes {
			if !slices.Contains(outcomes, outcome) {
				return fault.New(fault.Invalid, "%q is not an outcome", outcome).
					WithHint("The outcomes are: %s.", strings.Join(outcomes, ", "))
			}
		}
		return nil
	}
	return filter
}

// moment is a flag that takes a time, or an age counted back from now.
type moment time.Time

const momentForms = "an age (30m, 24h, 7d), a date (2025-03-01) or a time (2025-03-01T14:30)"

func (m *moment) Type() string   { return "time" }
func (m *moment) String() string { return "" }

// parseSpan reads a duration, or a number of days.
func parseSpan(text string) (time.Duration, error) {
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

func (m *moment) Set(text string) error {
	if age, err := parseSpan(text); err == nil && age >= 0 {
		*m = moment(time.Now().Add(-age))
		return nil
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if parsed, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			*m = moment(parsed)
			return nil
		}
	}
	return errors.New("it must be " + momentForms)
}

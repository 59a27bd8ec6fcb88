package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/fault/printable"
	"drawbridge/backend/storage/audit"
)

func newAuditCommand(a *app) *cobra.Command {
	return group(&cobra.Command{Use: "audit", Short: "Read, verify and export the record of every call and change"},
		newAuditListCommand(a),
		newAuditShowCommand(a),
		newAuditStatsCommand(a),
		newAuditVerifyCommand(a),
		newAuditExportCommand(a),
		newAuditPruneCommand(a),
	)
}

// mostListed bounds a listing, which is held in memory. An export streams.
const mostListed = 10_000

func newAuditListCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the latest records, newest last",
		Example: `  drawbridge audit list --outcome denied --since 24h
  drawbridge audit list --connection shop --search salaries --json`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
	}
	filter := a.addFilterFlags(cmd)
	limit := cmd.Flags().IntP("limit", "n", 50, "list at most `N` records")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) error {
		if *limit < 1 || *limit > mostListed {
			return fault.New(fault.Invalid, "--limit must be from 1 to %d", mostListed).
				WithHint("`drawbridge audit export` has no limit.")
		}
		records, err := adm.Records(cmd.Context(), *filter, *limit+1)
		if err != nil {
			return err
		}
		if len(records) > *limit {
			records = records[:*limit]
			remark(cmd, "For older records, add --before-id %d.", records[*limit-1].ID)
		}
		slices.Reverse(records)
		if asJSON {
			return printJSON(cmd, records)
		} else if len(records) == 0 {
			remark(cmd, "No record matches.")
			return nil
		}
		list := newTable("ID", "TIME", "CLIENT", "CONNECTION", "TOOL", "OUTCOME", "ROWS", "WHAT")
		list.clipped = true
		for _, r := range records {
			what := clip(strings.Join(strings.Fields(cmp.Or(r.SQL, r.Detail)), " "), 200)
			list.add(r.ID, r.Time.Local().Format(time.DateTime), clip(r.Client, 20), clip(r.Connection, 20),
				clip(r.Tool, 26), outcomeOf(&r), blankZero(r.Rows), what)
		}
		return list.print(cmd)
	})
	return cmd
}

// outcomeOf points to the later record of the same call, if there is one: a write that waited may be long over.
func outcomeOf(r *audit.Record) string {
	if r.FollowedBy == 0 {
		return r.Outcome
	}
	return fmt.Sprintf("%s, see %d", r.Outcome, r.FollowedBy)
}

func blankZero(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func newAuditShowCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Show one record whole, with the rule that decided each object",
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			id, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return fault.New(fault.Invalid, "%q is not the number of a record", args[0])
			}
			record, err := adm.Record(cmd.Context(), id)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd, record)
			}
			return printRecord(cmd, record)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printRecord(cmd *cobra.Command, r *audit.Record) error {
	field := func(name, value string) {
		for line := range strings.Lines(value) {
			say(cmd, "%-11s %s", name, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
			name = ""
		}
	}
	field("Record", blankZero(r.ID))
	field("Time", r.Time.Local().Format("2006-01-02 15:04:05.000 -07:00"))
	field("Client", r.Client)
	field("Identity", r.Identity)
	field("Role", r.Role)
	field("Connection", r.Connection)
	field("Tool", r.Tool)
	field("Outcome", outcomeOf(r))
	field("Rows", blankZero(r.Rows))
	if r.DurationMS > 0 {
		field("Duration", strconv.FormatFloat(r.DurationMS, 'f', 2, 64)+" ms")
	}
	field("Follows", blankZero(r.Follows))
	field("Undo", blankZero(r.Undo))
	field("SQL", r.SQL)
	field("Detail", r.Detail)
	field("Hash", r.Hash)
	if len(r.Objects) == 0 {
		return nil
	}
	say(cmd, "")
	objects := newTable("TYPE", "OBJECT", "ACTION", "VIA", "DECISION", "RULE", "PROBLEM")
	for _, o := range r.Objects {
		decision := "denied"
		if o.Allowed {
			decision = "allowed"
		}
		rule := strings.TrimSpace(blankZero(o.RuleID) + " " + cmp.Or(o.Rule, "none"))
		objects.add(o.Kind, o.Object, o.Action, o.Via, decision, rule, o.Problem)
	}
	return objects.print(cmd)
}

func newAuditStatsCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "stats",
		Short:             "Count records by connection, tool and outcome, each call once",
		Example:           `  drawbridge audit stats --since 7d`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
	}
	filter := a.addFilterFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) error {
		stats, err := adm.LogStats(cmd.Context(), *filter)
		if err != nil {
			return err
		} else if asJSON {
			return printJSON(cmd, stats)
		}
		say(cmd, "%s", counted(stats.Records, "record"))
		if stats.Records == 0 {
			return nil
		}
		outcomes := slices.SortedFunc(maps.Keys(stats.Outcomes), func(x, y string) int {
			return cmp.Or(cmp.Compare(stats.Outcomes[y], stats.Outcomes[x]), cmp.Compare(x, y))
		})
		if err := printGroups(cmd, "CONNECTION", stats.Connections, outcomes); err != nil {
			return err
		}
		return printGroups(cmd, "TOOL", stats.Tools, outcomes)
	})
	return cmd
}

func printGroups(cmd *cobra.Command, title string, groups []audit.Group, outcomes []string) error {
	header := []string{title, "RECORDS"}
	for _, outcome := range outcomes {
		header = append(header, printable.Line(strings.ToUpper(outcome)))
	}
	list := newTable(append(header, "LATEST")...)
	for _, group := range groups {
		row := []any{cmp.Or(group.Name, "(none)"), group.Records}
		for _, outcome := range outcomes {
			row = append(row, group.Outcomes[outcome])
		}
		list.add(append(row, group.Latest.Local().Format(time.DateTime))...)
	}
	say(cmd, "")
	return list.print(cmd)
}

func newAuditVerifyCommand(a *app) *cobra.Command {
	var asJSON bool
	var head string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check the hash chain, and print its head",
		Long: `Check that no record was edited, removed or reordered, and print the head of the chain.

Whoever can write the file can also cut off its end, or write the whole chain afresh. To find that too,
keep the head somewhere else, and give it to a later check with --head.`,
		Example: `  drawbridge audit verify
  drawbridge audit verify --head "$(cat /mnt/elsewhere/audit-head)"`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) (err error) {
			var kept audit.Head
			if cmd.Flags().Changed("head") {
				if kept, err = audit.ParseHead(head); err != nil {
					return err
				}
			}
			verdict, err := adm.VerifyLog(cmd.Context(), kept)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd, verdict)
			}
			say(cmd, "The chain of %s is intact.", counted(verdict.Records, "record"))
			if verdict.Pruned.ID > 0 {
				say(cmd, "Records up to %d were pruned.", verdict.Pruned.ID)
			}
			if kept.ID > 0 {
				say(cmd, "Record %d has the hash that was kept.", kept.ID)
			}
			if verdict.Records > 0 {
				say(cmd, "Head: %s", verdict.Head)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&head, "head", "", "also check a head from an earlier run, written `ID:HASH`")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func newAuditExportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write records as JSON lines or CSV, oldest first",
		Example: `  drawbridge audit export --format jsonl > audit.jsonl
  drawbridge audit export --format csv --since 30d --output audit.csv`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
	}
	name := cmd.Flags().String("format", "",
		"`FORMAT`: csv or jsonl (default jsonl, or csv for a FILE that ends in .csv)")
	_ = cmd.RegisterFlagCompletionFunc("format", oneOf(string(audit.CSV), string(audit.JSONLines)))
	output := cmd.Flags().StringP("output", "o", "", "write to `FILE` in place of standard output")
	filter := a.addFilterFlags(cmd)
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) error {
		format := audit.JSONLines
		if strings.EqualFold(filepath.Ext(*output), ".csv") {
			format = audit.CSV
		}
		format = cmp.Or(audit.Format(*name), format)
		if namesFile(*output) {
			exported, err := adm.SaveLog(cmd.Context(), *output, format, *filter)
			if err == nil {
				say(cmd, "Wrote %s to %s.", counted(exported, "record"), *output)
			}
			return err
		}
		_, err := adm.ExportLog(cmd.Context(), exportOut(cmd), format, *filter)
		return err
	})
	return cmd
}

func newAuditPruneCommand(a *app) *cobra.Command {
	var before moment
	cmd := &cobra.Command{
		Use:   "prune --before TIME --output FILE",
		Short: "Move old records to a file, leaving the chain verifiable",
		Long: `Check the records older than TIME, write them to FILE as JSON lines, and only then remove them.
FILE must not exist. The prune is itself a record, which says where the chain now starts.`,
		Example:           `  drawbridge audit prune --before 90d --output audit-old.jsonl`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: positions(),

		DisableFlagsInUseLine: true,
	}
	cmd.Flags().Var(&before, "before", "prune records older than `TIME`: "+momentForms)
	output := cmd.Flags().StringP("output", "o", "", "the new `FILE` that receives them")
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) error {
		if time.Time(before).IsZero() || *output == "" {
			return usageError(cmd, "both --before and --output are needed")
		}
		pruned, err := adm.PruneLog(cmd.Context(), time.Time(before), *output)
		if err == nil && pruned == 0 {
			say(cmd, "No record is that old.")
		} else if err == nil {
			say(cmd, "Moved %s to %s.", counted(pruned, "record"), *output)
		}
		return err
	})
	return cmd
}

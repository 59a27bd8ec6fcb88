package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
)

func newAllowCallCommand(a *app) *cobra.Command {
	var yes, dryRun, asJSON bool
	var digest string
	cmd := &cobra.Command{
		Use:   "allow-call RECORD",
		Short: "Allow a denied call from the audit log, and nothing more",
		Long: `Work out the narrowest change of rules that lets a denied call through, show the difference in who can
do what, and apply it. RECORD is the call's number in the audit log. If the rules or the database change before
you confirm, nothing is saved.`,
		Example: `  drawbridge rule allow-call 412
  drawbridge rule allow-call 412 --dry-run --json
  drawbridge rule allow-call 412 --digest 5f1c09ab3e77d240`,
		Args:              argsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	role := a.roleFlag(cmd, "of the caller's several roles, give the grants to `NAME`")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the change")
	cmd.Flags().StringVar(&digest, "digest", "", "apply without asking, if the change still has this `DIGEST`")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
		record, err := strconv.ParseInt(args[0], 10, 64)
		hasDigest := cmd.Flags().Changed("digest")
		switch {
		case err != nil || record < 1:
			return usageError(cmd, "RECORD must be the number of an audit record")
		case asJSON && !dryRun:
			return usageError(cmd, "--json goes with --dry-run")
		case dryRun && (yes || hasDigest):
			return usageError(cmd, "--dry-run applies nothing, so it takes neither --yes nor --digest")
		}
		if !hasDigest {
			proposal, err := adm.Propose(cmd.Context(), record, *role)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, proposal)
			}
			if err := printProposal(cmd, proposal); err != nil || dryRun {
				return err
			}
			if err := confirm(cmd, yes, "Save this change?"); err != nil {
				return err
			}
			digest = proposal.Digest
		}
		outcome, err := adm.Allow(cmd.Context(), record, *role, digest)
		if err == nil {
			printOutcome(cmd, outcome)
		}
		return err
	})
	return cmd
}

func printProposal(cmd *cobra.Command, proposal *admin.Proposal) error {
	for _, part := range proposal.Obstacles {
		say(cmd, "No rule can allow %s on %s. %s", part.Action, part.Object, part.Problem)
	}
	if len(proposal.Saved)+len(proposal.Replaced) == 0 {
		return fault.New(fault.Refused, "no rule can let this call through")
	}
	for _, role := range proposal.NewRoles {
		say(cmd, "No rule names the role %s, so it reaches nothing. "+
			"Its first rule also gives it everybody's grants.", role)
	}
	say(cmd, "Change %s:", proposal.Digest)
	for _, rule := range proposal.Replaced {
		say(cmd, "  - %s", admin.Entry{Rule: &rule})
	}
	for _, rule := range proposal.Saved {
		say(cmd, "  + %s", admin.Entry{Rule: &rule})
	}
	access := newTable("CONNECTION", "OBJECT", "GAINS", "LOSES", "WHO")
	for _, change := range proposal.Access {
		object := string(change.Object.Kind) + " " + change.Object.String()
		if change.Parent != "" {
			object += " (later partitions of " + change.Parent + ")"
		} else if change.Pattern {
			object += " (later ones too)"
		}
		who := strings.Join(change.Callers, ", ")
		if change.Everybody {
			who = "everybody"
		} else if change.Callers[0] == "" {
			who = "(no role)" + who
		}
		access.add(change.Connection, object, change.Gains, change.Loses, who)
	}
	return access.print(cmd)
}

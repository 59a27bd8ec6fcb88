package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func newRuleCommand(a *app) *cobra.Command {
	return group(&cobra.Command{
		Use: "rule", Aliases: []string{"rules"}, Short: "Allow, deny and shield what clients can reach",
		Long: `Nothing is reachable without a rule. A change applies to the very next call of every running server.`,
	},
		newGrantCommand(a, policy.Allow, &cobra.Command{
			Short: "Allow actions on the objects that a pattern matches",
			Example: `  drawbridge rule allow shop table 'public.*' select
  drawbridge rule allow shop table public.orders insert,update --role support
  drawbridge rule allow shop view 'public.Order Details' select
  drawbridge rule allow shop function public.monthly_report execute,trust`,
		}),
		newGrantCommand(a, policy.Deny, &cobra.Command{
			Short: "Deny actions, unless a strictly narrower rule allows them",
			Example: `  drawbridge rule deny shop table public.salaries all
  drawbridge rule deny shop table '*.audit_*' update,delete --label 'Kept for the auditors'`,
		}),
		newColumnShieldCommand(a, policy.Hide, &cobra.Command{
			Short:   "Hide columns, as if the table did not have them",
			Example: `  drawbridge rule hide shop public.users password_hash,reset_token`,
		}),
		newColumnShieldCommand(a, policy.Mask, &cobra.Command{
			Short: "Mask the values of columns",
			Example: `  drawbridge rule mask shop public.customers phone
  drawbridge rule mask shop public.payments card_number --style last4
  drawbridge rule mask shop public.customers email --style hash`,
		}),
		newFilterCommand(a),
		newAllowCallCommand(a),
		newRuleListCommand(a),
		newRuleRemoveCommand(a),
		newRuleExportCommand(a),
		newRuleImportCommand(a),
	)
}

const onlyForRole = "apply only to callers with the role `NAME`"

func grantHelp() string {
	var types strings.Builder
	for _, kind := range policy.Kinds {
		fmt.Fprintf(&types, "  %-10s %s\n", kind, strings.Join(kind.Actions().Names(), " "))
	}
	return `In SCHEMA.NAME, * matches any run of characters: quote it for the shell. Put double quotes around a
part that holds a dot. On MySQL the schema is the database, and on SQLite it is main. Roles, users,
groups and databases need only NAME.

The types and their actions:
` + types.String() + `
"all" is every action but trust, and any granted action brings describe. Trust lets one view, routine or
trigger run without being looked into, until its definition changes. Nothing can allow drop or edit.`
}

func newGrantCommand(a *app, effect policy.Effect, cmd *cobra.Command) *cobra.Command {
	cmd.Use = string(effect) + " CONNECTION TYPE SCHEMA.NAME ACTION,..."
	cmd.Long = cmd.Short + ".\n\n" + grantHelp()
	cmd.Args = argsOfUse
	cmd.ValidArgsFunction = positions(a.completeConnections, oneOf(admin.KindNames()...), a.completeObjects,
		completeActions)
	role := a.roleFlag(cmd, onlyForRole)
	label := cmd.Flags().String("label", "", "`TEXT` that says why the rule exists")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		rule, err := admin.ParseRule(effect, args[1], args[2], args[3])
		if err != nil {
			return err
		}
		rule.Connection = args[0]
		rule.Role = *role
		rule.Label = *label
		if !rule.Kind.InSchema() && strings.HasSuffix(args[2], "."+rule.Name) && args[2] != "*."+rule.Name {
			remark(cmd,
				`warning: A %s has no schema, so this rule names %s. If the dot is part of the name, write '"%s"'.`,
				rule.Kind, rule.Name, args[2])
		}
		return a.changeRules(cmd, admin.RuleChanges{Rules: []policy.Rule{rule}})
	}
	return cmd
}

func newColumnShieldCommand(a *app, treatment policy.Treatment, cmd *cobra.Command) *cobra.Command {
	cmd.Use = string(treatment) + " CONNECTION SCHEMA.TABLE COLUMN,..."
	cmd.Args = argsOfUse
	cmd.ValidArgsFunction = positions(a.completeConnections, a.completeObjects)
	role := a.roleFlag(cmd, onlyForRole)
	var style string
	if treatment == policy.Mask {
		cmd.Flags().StringVar(&style, "style", string(policy.Redact),
			"`STYLE`: redact (***), last4, or hash (keyed, so that joins and distinct counts work)")
		_ = cmd.RegisterFlagCompletionFunc("style",
			oneOf(string(policy.Redact), string(policy.Last4), string(policy.Hash)))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		schema, table, targetErr := admin.ParseTarget(policy.Table, args[1])
		columns, err := admin.ParseColumns(args[2])
		if err = cmp.Or(targetErr, err); err != nil {
			return err
		}
		var shields []policy.Shield
		for _, column := range columns {
			shields = append(shields, policy.Shield{
				Connection: args[0], Role: *role, Treatment: treatment, Schema: schema, Table: table, Column: column,
				Style: policy.Style(style),
			})
		}
		return a.changeRules(cmd, admin.RuleChanges{Shields: shields})
	}
	return cmd
}

func newFilterCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "filter CONNECTION SCHEMA.TABLE PREDICATE",
		Short: "Show only the rows for which a condition holds",
		Long: `Show only the rows for which PREDICATE holds. It is one condition in the database's own SQL.
With several filters on a table, a row must pass them all.`,
		Example:           `  drawbridge rule filter shop public.orders "region = 'EU'" --role support`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(a.completeConnections, a.completeObjects),
	}
	role := a.roleFlag(cmd, onlyForRole)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		schema, table, err := admin.ParseTarget(policy.Table, args[1])
		if err != nil {
			return err
		}
		return a.changeRules(cmd, admin.RuleChanges{Shields: []policy.Shield{
			{
				Connection: args[0], Role: *role, Treatment: policy.Filter, Schema: schema, Table: table,
				Predicate: args[2],
			},
		}})
	}
	return cmd
}

func (a *app) changeRules(cmd *cobra.Command, changes admin.RuleChanges) error {
	// Trust pins a definition, and a deny or shield starts from the tables that are there now.
	needsDatabase := func(r policy.Rule) bool { return r.Actions&policy.Trust != 0 || r.Effect == policy.Deny }
	if len(changes.Shields) == 0 && !slices.ContainsFunc(changes.Rules, needsDatabase) {
		a.options.Prompt = nil // checking the spelling of a name is not worth asking for the vault's password
	}
	adm, err := a.open()
	if err != nil {
		return err
	}
	outcome, err := adm.ChangeRules(cmd.Context(), changes)
	if err == nil {
		printOutcome(cmd, outcome)
	}
	return err
}

func printOutcome(cmd *cobra.Command, outcome admin.RuleOutcome) {
	for _, part := range []struct {
		verb    string
		entries []admin.Entry
	}{
		{"Removed", outcome.Removed}, {"Added", outcome.Added}, {"Updated", outcome.Edited},
		{"Already there as", outcome.Kept},
	} {
		for _, entry := range part.entries {
			say(cmd, "%s %d on %s: %s", part.verb, entry.ID(), entry.Parts().Connection, entry)
		}
	}
	warn(cmd, outcome.Warnings)
}

func newRuleListCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "list [CONNECTION]",
		Aliases:           []string{"ls"},
		Short:             "List rules and shields with their numbers",
		Args:              argsOfUse,
		ValidArgsFunction: positions(a.completeConnections),
	}
	var roles policy.Roles
	a.rolesFlag(cmd, &roles, "list only what applies to the role `NAME`")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
		entries, err := adm.Entries(cmd.Context(), cmp.Or(args...))
		if err != nil {
			return err
		}
		entries = forRoles(entries, roles)
		if asJSON {
			return printJSON(cmd, flattened(entries))
		} else if len(entries) == 0 {
			remark(cmd, "There are no rules, so nothing is reachable. See `drawbridge rule allow --help`.")
			return nil
		}
		return printEntries(cmd, entries, len(args) == 0)
	})
	return cmd
}

// forRoles keeps what applies to the roles. For no role it keeps everything.
func forRoles(entries []admin.Entry, roles policy.Roles) []admin.Entry {
	return slices.DeleteFunc(entries, func(e admin.Entry) bool {
		return len(roles) > 0 && !roles.Include(e.Parts().Role)
	})
}

func flattened(entries []admin.Entry) []any {
	list := make([]any, len(entries))
	for i, entry := range entries {
		if list[i] = entry.Shield; entry.Rule != nil {
			list[i] = entry.Rule
		}
	}
	return list
}

func printEntries(cmd *cobra.Command, entries []admin.Entry, withConnection bool) error {
	list := newTable("ID", "CONNECTION", "ROLE", "RULE", "TYPE", "OBJECT", "WHAT", "LABEL")
	for _, entry := range entries {
		p := entry.Parts()
		if !withConnection {
			p.Connection = ""
		}
		list.add(entry.ID(), p.Connection, p.Role, p.Verb, p.Kind, p.Target, p.Detail, entry.Label())
	}
	return list.print(cmd)
}

func newRuleRemoveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "remove ID ...",
		Aliases:           []string{"rm"},
		Short:             "Remove rules and shields by their numbers",
		Example:           `  drawbridge rule remove 3 7`,
		Args:              argsOfUse,
		ValidArgsFunction: a.completeRuleIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			ids := make([]int64, len(args))
			for i, arg := range args {
				var err error
				if ids[i], err = strconv.ParseInt(arg, 10, 64); err != nil {
					return fault.New(fault.Invalid, "%q is not the number of a rule", arg).
						WithHint("`drawbridge rule list` shows the numbers.")
				}
			}
			return a.changeRules(cmd, admin.RuleChanges{Remove: ids})
		},
	}
}

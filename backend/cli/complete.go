package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault/printable"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

const noFiles = cobra.ShellCompDirectiveNoFileComp

// positions completes each argument with its own function, and those after them with nothing.
func positions(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(each) {
			return nil, noFiles
		}
		return each[len(args)](cmd, args, typed)
	}
}

func oneOf(words ...string) cobra.CompletionFunc { return cobra.FixedCompletions(words, noFiles) }

func anyFile(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

// snapshot is empty when the stores cannot be read: a completion has nowhere to say why.
func (a *app) snapshot(ctx context.Context) *storage.Snapshot {
	a.options.Prompt = nil
	if adm, err := a.open(); err == nil {
		if snapshot, err := adm.Snapshot(ctx); err == nil {
			return snapshot
		}
	}
	return &storage.Snapshot{}
}

func (a *app) completeConnections(
	cmd *cobra.Command, _ []string, _ string,
) (names []string, _ cobra.ShellCompDirective) {
	for _, c := range a.snapshot(cmd.Context()).Connections {
		names = append(names, cobra.CompletionWithDesc(c.Name, c.Engine))
	}
	return names, noFiles
}

func (a *app) completeRoles(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.snapshot(cmd.Context()).Roles(), noFiles
}

func (a *app) completeRuleIDs(cmd *cobra.Command, _ []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if adm, err := a.open(); err == nil {
		entries, _ := adm.Entries(cmd.Context(), "")
		for _, entry := range entries {
			ids = append(ids, cobra.CompletionWithDesc(fmt.Sprint(entry.ID()),
				printable.Line(entry.Parts().Connection+": "+entry.String())))
		}
	}
	return ids, noFiles | cobra.ShellCompDirectiveKeepOrder
}

// completeObjects asks the database. The arguments so far are the connection and, but for a shield, the type.
func (a *app) completeObjects(
	cmd *cobra.Command, args []string, typed string,
) (names []string, _ cobra.ShellCompDirective) {
	const most = 10_000
	if a.snapshot(cmd.Context()).Connection(args[0]) == nil {
		return nil, noFiles
	}
	rule := policy.Rule{Connection: args[0], Effect: policy.Allow, Kind: policy.Table, Schema: "*", Name: "*"}
	if len(args) > 1 {
		rule.Kind = policy.Kind(args[1])
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), time.Second)
	defer cancel()
	found, _ := a.opened.Matches(ctx, rule, most)
	for _, object := range found.Objects {
		// Whoever can create a table chooses its name, and some shells expand what they are offered.
		name := admin.FormatTarget(object.Schema, object.Name)
		if strings.HasPrefix(name, typed) && name == printable.Line(name) &&
			!strings.ContainsAny(name, "$`\\;&|<>()'\"!") {
			names = append(names, name)
		}
	}
	return names, noFiles
}

// completeActions goes on after a comma, with the actions of the type in the second argument.
func completeActions(_ *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	done := typed[:strings.LastIndexByte(typed, ',')+1]
	actions := policy.Kind(args[1]).Actions()
	names := actions.Names()
	if actions&^policy.Trust != 0 {
		names = append(names, "all")
	}
	for _, name := range names {
		if !slices.Contains(strings.Split(done, ","), name) {
			words = append(words, done+name)
		}
	}
	return words, noFiles
}

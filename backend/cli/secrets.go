package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/fault"
	"drawbridge/backend/fault/printable"
)

func newConnectionPasswordCommand(a *app) *cobra.Command {
	var (
		change admin.PasswordChange
		clear  bool
	)
	cmd := &cobra.Command{
		Use:   "password NAME",
		Short: "Store a connection's password in the keyring or the vault",
		Long: `Store a connection's password, in place of any variable or command that gave it before.
It is asked for on a terminal, and is otherwise the first line of standard input.`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(a.completeConnections),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			c, err := adm.Connection(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if _, err := change.Target(c); err != nil {
				return err
			}
			change.Connection = c.Name
			if !clear {
				if change.Password, err = newSecretReader(cmd.Context()).read("Password for " + c.Name); err != nil {
					return err
				}
			}
			where, err := adm.SetPassword(cmd.Context(), change)
			switch {
			case err != nil:
				return err
			case clear:
				say(cmd, "The password is cleared.")
			default:
				say(cmd, "The password is in the %s.", where)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&change.SSH, "ssh", false, "set the tunnel's password, or its key's passphrase")
	cmd.Flags().StringVar(&change.In, "in", "", "keep it in this `PLACE`: keyring or vault")
	cmd.Flags().BoolVar(&clear, "clear", false, "delete it, and sign in without one")
	cmd.MarkFlagsMutuallyExclusive("in", "clear")
	_ = cmd.RegisterFlagCompletionFunc("in", oneOf(secret.InKeyring, secret.InVault))
	return cmd
}

func newVaultCommand(a *app) *cobra.Command {
	return group(&cobra.Command{Use: "vault", Short: "Keep passwords encrypted where there is no keyring"},
		newVaultStatusCommand(a),
		&cobra.Command{
			Use:   "create",
			Short: "Make the vault, with the master password in DMCP_VAULT_PASSWORD or one that you type",
			Args:  argsOfUse,
			RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) (err error) {
				if adm.HasVault() {
					return fault.New(fault.Invalid, "there is a vault already").
						WithHint("`drawbridge vault password` changes its master password.")
				}
				master := os.Getenv(secret.VaultVariable)
				if master == "" {
					if master, err = newSecretReader(cmd.Context()).readNewMaster(); err != nil {
						return err
					}
				}
				if err := adm.UnlockVault(cmd.Context(), master); err != nil {
					return err
				}
				say(cmd, "Made %s. Nothing can recover its master password.", adm.Vault().Path)
				return nil
			}),
		},
		&cobra.Command{
			Use:   "password",
			Short: "Change the master password",
			Long: "Change the master password. Without a terminal, standard input gives the current one and then " +
				"the new one, a line each.",
			Args: argsOfUse,
			RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) error {
				reader := newSecretReader(cmd.Context())
				current, err := reader.read("Current master password")
				if err != nil {
					return err
				}
				next, err := reader.readNewMaster()
				if err != nil {
					return err
				}
				if err := adm.ChangeVaultPassword(cmd.Context(), current, next); err != nil {
					return err
				}
				say(cmd, "Changed. Set the new one wherever %s is set.", secret.VaultVariable)
				return nil
			}),
		},
	)
}

func newVaultStatusCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether the keyring works, and whether the vault is open",
		Args:  argsOfUse,
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) error {
			places := adm.SecretPlaces(cmd.Context())
			if asJSON {
				return printJSON(cmd, places)
			}
			say(cmd, "Keyring: %s", cmp.Or(places.KeyringProblem, "works"))
			switch vault := places.Vault; {
			case vault.Unlocked:
				say(cmd, "Vault:   %s, unlocked by %s", vault.Path, secret.VaultVariable)
			case vault.Exists:
				say(cmd, "Vault:   %s, locked", vault.Path)
			default:
				say(cmd, "Vault:   none")
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

// vaultPrompt is nil without a terminal, where standard input is a script's or a client's.
func (a *app) vaultPrompt(ctx context.Context) func() (string, error) {
	if !isTerminal(os.Stdin) {
		return nil
	}
	return func() (string, error) {
		if a.opened.HasVault() {
			return newSecretReader(ctx).read("Master password of the vault")
		}
		fmt.Fprintln(os.Stderr, "The password will be kept in a new encrypted vault.")
		return newSecretReader(ctx).readNewMaster()
	}
}

// secretReader asks on the terminal without echo, or else takes lines from standard input.
type secretReader struct {
	ctx   context.Context
	lines *bufio.Reader
}

const maxSecret = 64 << 10

func newSecretReader(ctx context.Context) secretReader {
	return secretReader{ctx, bufio.NewReader(io.LimitReader(os.Stdin, 2*maxSecret+4))}
}

func (r secretReader) read(question string) (string, error) {
	answers, input := make(chan string, 1), int(os.Stdin.Fd())
	if before, err := term.GetState(input); err == nil {
		fmt.Fprintf(os.Stderr, "%s: ", printable.Line(question))
		defer fmt.Fprintln(os.Stderr)
		defer func() { _ = term.Restore(input, before) }() // after Ctrl-C too
		go func() {
			typed, _ := term.ReadPassword(input)
			answers <- string(typed)
		}()
	} else {
		go func() {
			line, _ := r.lines.ReadString('\n')
			answers <- strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\uFEFF")
		}()
	}
	select {
	case <-r.ctx.Done():
		return "", fault.New(fault.Declined, "nothing was changed")
	case answer := <-answers:
		if answer == "" || len(answer) > maxSecret {
			return "", fault.New(fault.Invalid, "a password must be one line of 1 to %d bytes", maxSecret)
		}
		return answer, nil
	}
}

func (r secretReader) readNewMaster() (string, error) {
	master, err := r.read("New master password")
	if err != nil || !isTerminal(os.Stdin) {
		return master, err
	}
	if again, err := r.read("Once more"); err != nil || again != master {
		return "", cmp.Or[error](err, fault.New(fault.Invalid, "the two passwords differ"))
	}
	return master, nil
}

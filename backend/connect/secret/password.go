package secret

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

const (
	commandTimeout   = 60 * time.Second // a password manager may ask for a fingerprint
	maxCommandOutput = 64 << 10
)

// PasswordName names the database password of a connection.
func PasswordName(connectionID string) string { return connectionID + "/password" }

// SSHName names the password or key passphrase of a connection's tunnel.
func SSHName(connectionID string) string { return connectionID + "/ssh" }

// Password fetches a password from wherever auth says. It is empty when auth names no source.
func (k *Keeper) Password(ctx context.Context, auth storage.Auth, name string) (string, error) {
	switch {
	case auth.Stored != "":
		return k.Get(ctx, auth.Stored, name)
	case auth.Command != "":
		return runPasswordCommand(ctx, auth.Command)
	case auth.Env != "":
		password, isSet := os.LookupEnv(auth.Env)
		if !isSet {
			return "", fault.New(fault.Unavailable, "the variable %s, which should hold the password, is not set",
				auth.Env).
				WithHint("Set it where Drawbridge is started: for an MCP client, in the env part of its configuration.")
		}
		return password, nil
	}
	return "", nil
}

// runPasswordCommand takes the first line that the command prints. Nothing that it prints goes into an error.
func runPasswordCommand(ctx context.Context, line string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var output boundedOutput
	command := shellCommand(ctx, line)
	command.Stdout = &output
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, VaultVariable+"=")
	})
	command.WaitDelay = 200 * time.Millisecond // an agent that it started may keep the pipe open
	err := command.Run()
	password, _, _ := strings.Cut(string(output), "\n")
	password = strings.TrimSuffix(password, "\r")

	var failure *fault.Error
	switch {
	case ctx.Err() != nil:
		failure = fault.New(fault.Unavailable, "the password command did not finish in time")
	case len(output) > maxCommandOutput:
		failure = fault.New(fault.Unavailable, "the password command printed more than %d bytes", maxCommandOutput)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		failure = fault.New(fault.Unavailable, "the password command failed: %s", err.Error())
	case password == "":
		failure = fault.New(fault.Unavailable, "the password command printed no password")
	default:
		return password, nil
	}
	return "", failure.WithHint("The operator can run it in a terminal to see why. " +
		"Name programs by their full path: MCP clients pass a short PATH.")
}

type boundedOutput []byte

func (b *boundedOutput) Write(chunk []byte) (int, error) {
	*b = append(*b, chunk...)
	if len(*b) > maxCommandOutput {
		return 0, errors.New("too much output")
	}
	return len(chunk), nil
}

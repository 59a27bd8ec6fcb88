package cli

import (
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/mcp"
	"drawbridge/backend/policy"
	"drawbridge/backend/server"
	"drawbridge/backend/storage"
)

const (
	stdio      = "stdio"
	streamable = "streamable-http"
	sse        = "sse"
)

type serveFlags struct {
	wanted, demo     bool
	transport, tools string
	http             server.Options
}

func (f *serveFlags) add(root *cobra.Command) {
	flags := root.Flags()
	flags.BoolVar(&f.wanted, "cli", false, "be an MCP server")
	flags.StringVar(&f.transport, "transport", stdio,
		"with --cli, the `KIND` of transport: stdio, streamable-http or sse")
	flags.StringVar(&f.tools, "tools", "all", "with --cli, the `SET` of tools to list: all, or lean for few tokens")
	flags.BoolVar(&f.demo, "demo", false, "with --cli, serve a made-up shop and leave your own stores alone")
	flags.StringVar(&f.http.Listen, "listen", "",
		"for HTTP, the `ADDRESS` to listen on (default 127.0.0.1, on the first free port from 8089 to 8098)")
	flags.StringVar(&f.http.CertFile, "tls-cert", "",
		"for HTTP, the PEM `FILE` of a certificate; needed on any address but loopback")
	flags.StringVar(&f.http.KeyFile, "tls-key", "", "for HTTP, the PEM `FILE` of the certificate's key")
	flags.StringSliceVar(&f.http.AllowHosts, "allow-host", nil,
		"for HTTP, another host `NAME` to answer to, such as a reverse proxy's")
	_ = root.RegisterFlagCompletionFunc("transport", oneOf(stdio, streamable, sse))
	_ = root.RegisterFlagCompletionFunc("tools", oneOf("all", "lean"))
}

// check refuses a flag that would have no effect, since its user believes that it has one.
func (f *serveFlags) check(cmd *cobra.Command, roles policy.Roles) error {
	changed := cmd.Flags().Changed
	httpFlags := []string{"listen", "tls-cert", "tls-key", "allow-host"}
	for _, name := range append([]string{"transport", "tools", "demo"}, httpFlags...) {
		if changed(name) && !f.wanted {
			return usageError(cmd, "--"+name+" needs --cli")
		}
	}
	switch {
	case !slices.Contains([]string{stdio, streamable, sse}, f.transport):
		return usageError(cmd, "--transport is stdio, streamable-http or sse")
	case f.tools != "all" && f.tools != "lean":
		return usageError(cmd, "--tools is all or lean")
	case f.transport == stdio && slices.ContainsFunc(httpFlags, changed):
		return usageError(cmd,
			"--listen, --tls-cert, --tls-key and --allow-host need --transport streamable-http or sse")
	case f.transport != stdio && changed("role"):
		return usageError(cmd, "over HTTP each token has its own role: use `drawbridge token add NAME --role ROLE`")
	}
	return admin.CheckRoles(roles)
}

func (a *app) serve(cmd *cobra.Command, flags serveFlags) error {
	// A client that stops reading must not kill the process before its other calls are on record.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if os.Getenv("GOGC") == "" {
		// The SDK allocates 160 KiB to decode each request, so the default would collect every few calls.
		debug.SetGCPercent(150)
	}
	a.options.Prompt = nil // no person is at a server's input
	if flags.demo {
		remove, err := a.openDemo(cmd)
		if err != nil {
			return err
		}
		defer remove()
		remark(cmd, "Serving the demo shop. To approve its writes, run `drawbridge approvals` with DMCP_DB_DIR=%s",
			a.opened.Paths().Dir())
	}
	adm, err := a.open()
	if err != nil {
		return err
	}
	service := &mcp.Service{Gate: adm.Gate(), Presence: adm, Version: a.version, Lean: flags.tools == "lean"}
	if flags.transport != stdio {
		return a.serveHTTP(cmd, service, flags)
	}
	a.warnOfUnknownRoles(cmd, a.roles)
	if isTerminal(os.Stdin) {
		remark(cmd, "This is an MCP server, which reads JSON-RPC from its input. "+
			"`drawbridge config CLIENT` shows how a client starts it.")
	}
	in, restore := mcp.OpenStdin()
	defer restore()
	out := os.Stdout
	os.Stdout = os.Stderr // for whatever a library prints
	return service.ServeStdio(cmd.Context(), in, out, a.roles)
}

func (a *app) serveHTTP(cmd *cobra.Command, service *mcp.Service, flags serveFlags) error {
	tokens, err := a.opened.Tokens(cmd.Context())
	if err != nil {
		return err
	}
	listener, err := server.Listen(service, flags.http)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	if flags.demo {
		token, err := a.opened.AddToken(cmd.Context(), storage.Token{Name: "demo"})
		if err != nil {
			return err
		}
		say(cmd, "%s", token)
	} else if len(tokens) == 0 {
		remark(cmd, "There is no token yet, so every request will be refused. "+
			"Make one with `drawbridge token add NAME`.")
	}
	url := listener.URL()
	if flags.transport == sse {
		url = listener.SSEURL()
	}
	remark(cmd, "Listening on %s", url)
	select {
	case <-cmd.Context().Done():
		return nil
	case <-listener.Done():
		return fault.New(fault.Unavailable, "the listener stopped")
	}
}

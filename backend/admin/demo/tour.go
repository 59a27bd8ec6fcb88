package demo

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage/audit"
)

const clientName = "drawbridge demo"

type stop struct {
	title, sql string
	outcome    string
}

func stops() []stop {
	return []stop{
		{
			"A question that the rules allow",
			"SELECT product, sold, revenue FROM product_sales ORDER BY revenue DESC LIMIT 3", audit.OK,
		},
		{
			"A masked column stays masked, whatever it is called",
			"SELECT name, upper(email) AS contact FROM customers LIMIT 2", audit.OK,
		},
		{
			"The view is granted, but it reads the salaries, which are not", "SELECT * FROM team_costs",
			string(fault.Denied),
		},
	}
}

// Log is the audit log, from which the tour shows its own calls.
type Log interface {
	Records(ctx context.Context, filter audit.Filter, limit int) ([]audit.Record, error)
}

// Tour starts a server as any MCP client would, asks it about the shop, and shows the answers and their records.
func Tour(ctx context.Context, server *exec.Cmd, connection string, log Log, out io.Writer) error {
	client := mcp.NewClient(&mcp.Implementation{Name: clientName}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return fault.New(fault.Unavailable, "the demo's server did not start: %v", err)
	}
	defer func() { _ = session.Close() }()
	for i, stop := range stops() {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{
			Name: "run-read-query", Arguments: map[string]any{"connection": connection, "sql": stop.sql},
		})
		if err != nil {
			return fault.New(fault.Unavailable, "the demo's server did not answer: %v", err)
		}
		fmt.Fprintf(out, "\n%d. %s\n   client  %s\n", i+1, stop.title, stop.sql)
		for _, content := range result.Content {
			if text, ok := content.(*mcp.TextContent); ok {
				fmt.Fprintf(out, "   server  %s\n", text.Text)
			}
		}
	}
	return showRecords(ctx, log, out)
}

// showRecords also checks the tour: it fails if a call did not end as its title says.
func showRecords(ctx context.Context, log Log, out io.Writer) error {
	records, err := log.Records(ctx, audit.Filter{}, len(stops()))
	if err != nil {
		return err
	}
	slices.Reverse(records)
	fmt.Fprintf(out, "\n%d. Each call was on record before its answer left, with the rule that decided\n",
		len(stops())+1)
	for _, record := range records {
		fmt.Fprintf(out, "   #%d %-6s  %s\n", record.ID, record.Outcome, record.SQL)
		for _, object := range record.Objects {
			reached := object.String()
			if object.Via != "" {
				reached += ", through " + object.Via
			}
			fmt.Fprintf(out, "%14s%-50s %s\n", "", reached, object.Rule)
		}
	}
	if !slices.EqualFunc(records, stops(), func(r audit.Record, s stop) bool { return r.Outcome == s.outcome }) {
		return fault.New(fault.Refused, "the demo's calls did not end as they should")
	}
	return nil
}

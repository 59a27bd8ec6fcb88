package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/admin"
	"drawbridge/backend/mcp"
	"drawbridge/backend/storage"
)

type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

type connector func(*sdk.ClientOptions) *sdk.ClientSession

// eachClient runs a test with the SDK's client on every transport, in old and new protocol revisions.
func eachClient(t *testing.T, test func(t *testing.T, s *shop, connect connector)) {
	for _, way := range []string{"stdio 2025-06-18", "stdio " + newest, "http 2025-11-25", "http " + newest, "sse 2024-11-05"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			kind, revision, _ := strings.Cut(way, " ")
			test(t, s, func(options *sdk.ClientOptions) *sdk.ClientSession {
				client := sdk.NewClient(&sdk.Implementation{Name: "sdk", Version: "1"}, options)
				session := must(client.Connect(context.Background(), s.transport(kind), &sdk.ClientSessionOptions{ProtocolVersion: revision}))
				t.Cleanup(func() { _ = session.Close() })
				if got := session.InitializeResult().ProtocolVersion; got != revision {
					t.Fatalf("agreed on revision %s", got)
				}
				return session
			})
		})
	}
}

func (s *shop) transport(kind string) sdk.Transport {
	if kind == "stdio" {
		w := s.stdio(false)
		return &sdk.IOTransport{Reader: w.out, Writer: w.in}
	}
	listener := s.listen(mcp.HTTPOptions{})
	client := &http.Client{Transport: withToken(must(s.AddToken(context.Background(), storage.Token{Name: "team"})))}
	if kind == "sse" {
		return &sdk.SSEClientTransport{Endpoint: listener.SSEURL(), HTTPClient: client}
	}
	return &sdk.StreamableClientTransport{Endpoint: listener.URL(), HTTPClient: client}
}

func TestListsAndCalls(t *testing.T) {
	eachClient(t, func(t *testing.T, s *shop, connect connector) {
		session := connect(nil)
		wantText(t, session.InitializeResult().Instructions, "tea merchant")
		if listed := must(session.ListTools(t.Context(), nil)).Tools; len(listed) != 38 {
			t.Errorf("%d tools", len(listed))
		}
		answer := must(session.CallTool(t.Context(), query("SELECT name FROM customers WHERE city = 'Kyoto'")))
		if wantText(t, textOf(answer), "喫茶 月の橋"); answer.IsError || len(answer.Content) != 1 || answer.StructuredContent != nil {
			t.Errorf("got %+v", answer)
		}
		denial := must(session.CallTool(t.Context(), query("SELECT * FROM team_costs")))
		if wantText(t, textOf(denial), `"denied"`); !denial.IsError {
			t.Error("a denial is not marked as an error")
		}
		if record := s.awaitRecord("run-read-query", "denied"); record.Client != "sdk" {
			t.Errorf("recorded as %+v", record)
		}
	})
}

func TestToolListFollowsTheOperator(t *testing.T) {
	eachClient(t, func(t *testing.T, s *shop, connect connector) {
		var changes atomic.Int64
		session := connect(&sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { changes.Add(1) }})
		must(session.ListTools(t.Context(), nil))
		s.connection.Name = "renamed"
		must(s.operator().UpdateConnection(t.Context(), *s.connection, admin.Passwords{}))
		eventually(t, "list_changed", func() bool { return changes.Load() > 0 })
		var schemas string
		for _, tool := range must(session.ListTools(t.Context(), nil)).Tools {
			schemas += fmt.Sprint(tool.InputSchema)
		}
		wantText(t, schemas, "enum:[renamed]")
	})
}

func TestApprovalSendsProgressAndCancelWithdrawsIt(t *testing.T) {
	eachClient(t, func(t *testing.T, s *shop, connect connector) {
		var progress atomic.Int64
		inbox := s.approver()
		session := connect(&sdk.ClientOptions{
			ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) { progress.Add(1) },
			ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				t.Error("the client was asked, though the connection has not opted in")
				return &sdk.ElicitResult{Action: "accept", Content: object{"approve": true}}, nil
			},
		})
		call := deletion("id = 1")
		call.SetProgressToken("p")
		results := make(chan *sdk.CallToolResult, 2)
		start := func(ctx context.Context) {
			result, _ := session.CallTool(ctx, call)
			results <- result
		}
		ctx, cancel := context.WithCancel(t.Context())
		go start(ctx)
		s.awaitPending(inbox, 1)
		eventually(t, "progress", func() bool { return progress.Load() > 0 })
		cancel()
		<-results
		s.awaitPending(inbox, 0)
		s.wantReviews(reviews)

		go start(t.Context())
		if err := inbox.Decide(s.awaitPending(inbox, 1)[0].ID, true); err != nil {
			t.Fatal(err)
		}
		wantText(t, textOf(<-results), `"affected":1`)
		s.wantReviews(reviews - 1)
	})
}

func TestApprovalInsideTheClient(t *testing.T) {
	eachClient(t, func(t *testing.T, s *shop, connect connector) {
		s.letClientApprove()
		answers := make(chan func() *sdk.ElicitResult, 1)
		session := connect(&sdk.ClientOptions{ElicitationHandler: func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			wantText(t, r.Params.Message, "DELETE FROM")
			return (<-answers)(), nil
		}})
		for _, c := range []struct {
			action    string
			approve   bool
			meanwhile string
			want      string
			left      int
		}{
			{"decline", true, "", `"declined"`, reviews},
			{"cancel", true, "", `"declined"`, reviews},
			{"accept", false, "", `"declined"`, reviews},
			{"accept", true, "UPDATE reviews SET stars = 1 WHERE id = 1", `"changed"`, reviews},
			{"accept", true, "", `"affected":2`, reviews - 2},
		} {
			answers <- func() *sdk.ElicitResult {
				if c.meanwhile != "" {
					must(s.db.Exec(c.meanwhile))
				}
				return &sdk.ElicitResult{Action: c.action, Content: object{"approve": c.approve}}
			}
			wantText(t, textOf(must(session.CallTool(t.Context(), deletion("stars = 1")))), c.want)
			s.wantReviews(c.left)
		}
	})
}

func TestClientWithoutFormsFallsBackToTheOperator(t *testing.T) {
	eachClient(t, func(t *testing.T, s *shop, connect connector) {
		s.letClientApprove()
		wantText(t, textOf(must(connect(nil).CallTool(t.Context(), deletion("id = 1")))), `"needs_approval"`)
	})
}

package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/admin"
	"drawbridge/backend/server"
	"drawbridge/backend/storage"
	. "drawbridge/backend/testkit/mcptest"
)

type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

type connector func(*sdk.ClientOptions) *sdk.ClientSession

// eachClient runs a test with the SDK's client on every transport, in old and new protocol revisions.
func eachClient(t *testing.T, test func(t *testing.T, s *Shop, connect connector)) {
	ways := []string{"stdio 2025-06-18", "stdio " + Newest, "http 2025-11-25", "http " + Newest, "sse 2024-11-05"}
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := NewShop(t)
			kind, revision, _ := strings.Cut(way, " ")
			test(t, s, func(options *sdk.ClientOptions) *sdk.ClientSession {
				client := sdk.NewClient(&sdk.Implementation{Name: "sdk", Version: "1"}, options)
				wanted := &sdk.ClientSessionOptions{ProtocolVersion: revision}
				session := Must(client.Connect(context.Background(), transport(s, kind), wanted))
				t.Cleanup(func() { _ = session.Close() })
				if got := session.InitializeResult().ProtocolVersion; got != revision {
					t.Fatalf("agreed on revision %s", got)
				}
				return session
			})
		})
	}
}

func transport(s *Shop, kind string) sdk.Transport {
	if kind == "stdio" {
		w := s.Stdio(false)
		return &sdk.IOTransport{Reader: w.Out, Writer: w.In}
	}
	listener := listen(s, server.Options{})
	secret := Must(s.AddToken(context.Background(), storage.Token{Name: "team"}))
	client := &http.Client{Transport: withToken(secret)}
	if kind == "sse" {
		return &sdk.SSEClientTransport{Endpoint: listener.SSEURL(), HTTPClient: client}
	}
	return &sdk.StreamableClientTransport{Endpoint: listener.URL(), HTTPClient: client}
}

func TestListsAndCalls(t *testing.T) {
	eachClient(t, func(t *testing.T, s *Shop, connect connector) {
		session := connect(nil)
		WantText(t, session.InitializeResult().Instructions, "tea merchant")
		if listed := Must(session.ListTools(t.Context(), nil)).Tools; len(listed) != 38 {
			t.Errorf("%d tools", len(listed))
		}
		answer := Must(session.CallTool(t.Context(), Query("SELECT name FROM customers WHERE city = 'Kyoto'")))
		WantText(t, TextOf(answer), "喫茶 月の橋")
		if answer.IsError || len(answer.Content) != 1 || answer.StructuredContent != nil {
			t.Errorf("got %+v", answer)
		}
		denial := Must(session.CallTool(t.Context(), Query("SELECT * FROM team_costs")))
		if WantText(t, TextOf(denial), `"denied"`); !denial.IsError {
			t.Error("a denial is not marked as an error")
		}
		if record := s.AwaitRecord("run-read-query", "denied"); record.Client != "sdk" {
			t.Errorf("recorded as %+v", record)
		}
	})
}

func TestToolListFollowsTheOperator(t *testing.T) {
	eachClient(t, func(t *testing.T, s *Shop, connect connector) {
		var changes atomic.Int64
		session := connect(&sdk.ClientOptions{
			ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { changes.Add(1) },
		})
		Must(session.ListTools(t.Context(), nil))
		s.Saved.Name = "renamed"
		Must(s.Operator().UpdateConnection(t.Context(), *s.Saved, admin.Passwords{}))
		Eventually(t, "list_changed", func() bool { return changes.Load() > 0 })
		var schemas string
		for _, tool := range Must(session.ListTools(t.Context(), nil)).Tools {
			schemas += fmt.Sprint(tool.InputSchema)
		}
		WantText(t, schemas, "enum:[renamed]")
	})
}

func TestApprovalSendsProgressAndCancelWithdrawsIt(t *testing.T) {
	eachClient(t, func(t *testing.T, s *Shop, connect connector) {
		var progress atomic.Int64
		inbox := s.Approver()
		session := connect(&sdk.ClientOptions{
			ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) {
				progress.Add(1)
			},
			ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				t.Error("the client was asked, though the connection has not opted in")
				return &sdk.ElicitResult{Action: "accept", Content: Object{"approve": true}}, nil
			},
		})
		call := Deletion("id = 1")
		call.SetProgressToken("p")
		results := make(chan *sdk.CallToolResult, 2)
		start := func(ctx context.Context) {
			result, _ := session.CallTool(ctx, call)
			results <- result
		}
		ctx, cancel := context.WithCancel(t.Context())
		go start(ctx)
		s.AwaitPending(inbox, 1)
		Eventually(t, "progress", func() bool { return progress.Load() > 0 })
		cancel()
		<-results
		s.AwaitPending(inbox, 0)
		s.WantReviews(Reviews)

		go start(t.Context())
		if err := inbox.Answer(t.Context(), s.AwaitPending(inbox, 1)[0].ID, true); err != nil {
			t.Fatal(err)
		}
		WantText(t, TextOf(<-results), `"affected":1`)
		s.WantReviews(Reviews - 1)
	})
}

func TestApprovalInsideTheClient(t *testing.T) {
	eachClient(t, func(t *testing.T, s *Shop, connect connector) {
		s.LetClientApprove()
		answers := make(chan func() *sdk.ElicitResult, 1)
		fillForm := func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			WantText(t, r.Params.Message, "DELETE FROM")
			return (<-answers)(), nil
		}
		session := connect(&sdk.ClientOptions{ElicitationHandler: fillForm})
		for _, c := range []struct {
			action    string
			approve   bool
			meanwhile string
			want      string
			left      int
		}{
			{"decline", true, "", `"declined"`, Reviews},
			{"cancel", true, "", `"declined"`, Reviews},
			{"accept", false, "", `"declined"`, Reviews},
			{"accept", true, "UPDATE reviews SET stars = 1 WHERE id = 1", `"changed"`, Reviews},
			{"accept", true, "", `"affected":2`, Reviews - 2},
		} {
			answers <- func() *sdk.ElicitResult {
				if c.meanwhile != "" {
					Must(s.DB.Exec(c.meanwhile))
				}
				return &sdk.ElicitResult{Action: c.action, Content: Object{"approve": c.approve}}
			}
			WantText(t, TextOf(Must(session.CallTool(t.Context(), Deletion("stars = 1")))), c.want)
			s.WantReviews(c.left)
		}
	})
}

func TestClientWithoutFormsFallsBackToTheOperator(t *testing.T) {
	eachClient(t, func(t *testing.T, s *Shop, connect connector) {
		s.LetClientApprove()
		WantText(t, TextOf(Must(connect(nil).CallTool(t.Context(), Deletion("id = 1")))), `"needs_approval"`)
	})
}

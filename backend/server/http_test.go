package server_test

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/mcp"
	"drawbridge/backend/policy"
	"drawbridge/backend/server"
	"drawbridge/backend/storage"
	. "drawbridge/backend/testkit/mcptest"
)

func listen(s *Shop, options server.Options) *server.Server {
	options.Listen = cmp.Or(options.Listen, "127.0.0.1:0")
	listener := Must(server.Listen(s.Service(false), options))
	s.T.Cleanup(func() { _ = listener.Close() })
	return listener
}

// caller sends HTTP requests as they are, with one token.
type caller struct {
	t       testing.TB
	client  *http.Client
	url     string
	headers []string // names and values, in turn
}

func newCaller(s *Shop, listener *server.Server, name string) caller {
	return callerWith(s, listener, storage.Token{Name: name})
}

func callerWith(s *Shop, listener *server.Server, token storage.Token) caller {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	s.T.Cleanup(client.CloseIdleConnections)
	secret := Must(s.AddToken(context.Background(), token))
	headers := []string{"Authorization", "Bearer " + secret, "Content-Type", "application/json"}
	return caller{s.T, client, listener.URL(), headers}
}

func (c caller) with(headers ...string) caller {
	c.headers = append(c.headers[:len(c.headers):len(c.headers)], headers...)
	return c
}

func (c caller) do(ctx context.Context, method, body string) (*http.Response, error) {
	r := Must(http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body)))
	for i := 0; i < len(c.headers); i += 2 {
		r.Header.Set(c.headers[i], c.headers[i+1])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	return c.client.Do(r)
}

func (c caller) want(status int, method, body string) (text string, header http.Header) {
	c.t.Helper()
	got := Must(c.do(c.t.Context(), method, body))
	defer got.Body.Close()
	if text = string(Must(io.ReadAll(got.Body))); got.StatusCode != status {
		c.t.Errorf("%s %.80s with %q: got %d %s, want %d",
			method, body, c.headers[4:], got.StatusCode, text, status)
	}
	return text, got.Header
}

func (c caller) post(status int, body string) Response {
	c.t.Helper()
	text, _ := c.want(status, http.MethodPost, body)
	if !strings.HasPrefix(text, "{") { // some of the SDK's refusals are plain text
		return Response{Line: text}
	}
	return ParseResponse(c.t, text)
}

func (c caller) initialize() caller {
	_, header := c.want(http.StatusOK, http.MethodPost, InitializeRequest)
	return c.with("Mcp-Session-Id", header.Get("Mcp-Session-Id"))
}

func (c caller) stream() *bufio.Reader {
	got := Must(c.do(c.t.Context(), http.MethodGet, ""))
	c.t.Cleanup(func() { _ = got.Body.Close() })
	return bufio.NewReader(got.Body)
}

// nextEvent returns the data of a stream's next event.
func nextEvent(events *bufio.Reader) string {
	for {
		if data, found := strings.CutPrefix(Must(events.ReadString('\n')), "data:"); found {
			return strings.TrimSpace(data)
		}
	}
}

// stateless readies a call in the newest revision.
func (c caller) stateless(call *sdk.CallToolParams) (caller, string) {
	capabilities := Object{"elicitation": Object{}}
	call.Meta = sdk.Meta{sdk.MetaKeyProtocolVersion: Newest, sdk.MetaKeyClientCapabilities: capabilities}
	c = c.with("Mcp-Protocol-Version", Newest, "Mcp-Method", "tools/call", "Mcp-Name", call.Name)
	return c, Request(1, "tools/call", call)
}

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

func TestHeadersAreChecked(t *testing.T) {
	s := NewShop(t)
	listener := listen(s, server.Options{AllowHosts: []string{"db.team.example"}})
	c := newCaller(s, listener, "a").initialize()
	token := strings.TrimPrefix(c.headers[1], "Bearer ")
	for _, change := range []struct {
		header, value string
		status        int
	}{
		{"Authorization", "", 401}, {"Authorization", "Bearer ", 401},
		{"Authorization", "Bearer " + token + "x", 401},
		{"Authorization", "Basic " + token, 401},
		{"Authorization", "Bearer " + Must(s.Tokens(t.Context()))[0].SHA256, 401},
		{"Authorization", "bearer " + token, 200},
		{"Origin", "https://other.example", 403}, {"Origin", "null", 403}, {"Origin", "http://127.0.0.1:1", 403},
		{"Origin", strings.TrimSuffix(c.url, "/mcp"), 200},
		{"Host", "other.example", 403}, {"Host", "localhost.other.example", 403},
		{"Host", "127.0.0.1.other.example:80", 403},
		{"Host", "localhost:8089", 200}, {"Host", "[::1]:8089", 200}, {"Host", "DB.team.example", 200},
		{"Content-Type", "text/plain", 415}, {"Content-Type", "application/json; charset=utf-8", 200},
		{"Mcp-Session-Id", "", 400}, {"Mcp-Session-Id", "other", 404}, {"Mcp-Protocol-Version", "1999-01-01", 400},
	} {
		c.with(change.header, change.value).post(change.status, ping)
		if change.status == 401 || change.status == 403 {
			sse := c.with(change.header, change.value)
			sse.url = listener.SSEURL()
			sse.want(change.status, http.MethodGet, "")
		}
	}
	c.post(400, "{")
	huge := Query(strings.Repeat(" ", mcp.MaxMessageBytes))
	if got := c.post(413, Request(5, "tools/call", huge)); string(got.ID) != "5" {
		t.Errorf("got %s", got.Line)
	}
	c.want(202, http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	if _, header := c.with("Authorization", "").want(401, http.MethodPost, ping); header.Get("WWW-Authenticate") == "" {
		t.Error("a 401 has no challenge")
	}
	c.want(405, http.MethodPut, ping)
	c.with("Mcp-Protocol-Version", "1999-01-01").want(400, http.MethodDelete, "")
	c.want(204, http.MethodDelete, "")
	c.post(404, ping)
}

func TestStatelessHeadersMustMatchTheBody(t *testing.T) {
	s := NewShop(t)
	c, body := newCaller(s, listen(s, server.Options{}), "a").stateless(Query("SELECT 1"))
	WantText(t, c.post(200, body).Line, `"resultType":"complete"`)
	for _, header := range []string{"Mcp-Name", "Mcp-Method", "Mcp-Protocol-Version"} {
		if got := c.with(header, "").post(400, body); got.Error.Code != sdk.CodeHeaderMismatch {
			t.Errorf("without %s: %s", header, got.Line)
		}
	}
	c.with("Mcp-Name", "list-tables").post(400, body)
	future := strings.ReplaceAll(body, Newest, "2999-01-01")
	overHTTP := c.with("Mcp-Protocol-Version", "2999-01-01").post(400, future)
	for _, got := range []Response{overHTTP, s.Stdio(false).Ask(future)} {
		WantText(t, got.Line, fmt.Sprintf(`"id":1,"error":{"code":%d`, sdk.CodeUnsupportedProtocolVersion))
		WantText(t, got.Line, `"supported":["`+Newest)
	}
	ancient := strings.ReplaceAll(body, Newest, "1900-01-01")
	c.with("Mcp-Protocol-Version", "1900-01-01").post(400, ancient)
	c.want(405, http.MethodGet, "")
	c.want(405, http.MethodDelete, "")
	c.with("Mcp-Method", "no/such").post(404, strings.ReplaceAll(body, "tools/call", "no/such"))
	if got := sdk.SupportedProtocolVersions()[0]; got != Newest {
		t.Errorf("the SDK now offers revision %s, which these tests must cover", got)
	}
}

func TestOneTokenCannotUseAnothersSession(t *testing.T) {
	s := NewShop(t)
	listener := listen(s, server.Options{})
	owner, other := newCaller(s, listener, "owner").initialize(), newCaller(s, listener, "other")
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		owner.with(other.headers...).want(404, method, ping)
	}
	owner.post(200, ping)

	owner.url = listener.SSEURL()
	events := owner.stream()
	owner.url = strings.TrimSuffix(owner.url, "/sse") + nextEvent(events)
	owner.with(other.headers...).post(404, ping)
	owner.want(202, http.MethodPost, ping)
}

func TestTokenCarriesRoleRowCapAndIdentity(t *testing.T) {
	s := NewShop(t)
	Must(s.ChangeRules(t.Context(), admin.RuleChanges{Rules: []policy.Rule{{
		Connection: "demo", Role: "intern", Effect: policy.Deny,
		Kind: policy.Table, Schema: "main", Name: "orders", Actions: policy.Select,
	}}}))
	listener := listen(s, server.Options{})
	limited := storage.Token{Name: "new", Roles: policy.Roles{"intern"}, MaxRows: 2}
	intern := callerWith(s, listener, limited).initialize()
	anyone := newCaller(s, listener, "old").initialize()
	orders := Request(1, "tools/call", Query("SELECT count(*) FROM orders"))
	WantText(t, anyone.post(200, orders).Text(), "[[180]]")
	WantText(t, intern.post(200, orders).Text(), `"denied"`)
	products := Request(1, "tools/call", Query("SELECT id FROM products ORDER BY id"))
	WantText(t, intern.post(200, products).Text(), "[[1],[2]]")
	if record := s.AwaitRecord("run-read-query", "denied"); record.Identity != "new" || record.Role != "intern" {
		t.Errorf("recorded as %+v", record)
	}
	Eventually(t, "both clients are listed", func() bool { return len(Must(s.AttachedClients(t.Context()))) == 2 })

	misspelt := callerWith(s, listener, storage.Token{Name: "typo", Roles: policy.Roles{"intern", "itnern"}})
	WantText(t, misspelt.post(200, InitializeRequest).Line, "no rule names the role")
	WantText(t, misspelt.initialize().post(200, products).Text(), "no rule names the role")
}

func TestResponseIsAStreamOnlyIfTheClientAcceptsOne(t *testing.T) {
	s := NewShop(t)
	c := newCaller(s, listen(s, server.Options{}), "a")
	for accept, want := range map[string]string{
		"application/json":                    "application/json", // as `curl --json` sends it
		"*/*":                                 "application/json",
		"application/json, text/event-stream": "text/event-stream",
	} {
		text, header := c.with("Accept", accept).initialize().want(200, http.MethodPost, ping)
		if WantText(t, text, `"result":{}`); header.Get("Content-Type") != want {
			t.Errorf("Accept: %s got %s", accept, header.Get("Content-Type"))
		}
	}
}

func TestWaitingWriteIsWithdrawn(t *testing.T) {
	for _, by := range []string{"hanging up", "ending the session", "revoking the token", "stopping the listener"} {
		t.Run(by, func(t *testing.T) {
			t.Parallel()
			s := NewShop(t)
			inbox, listener := s.Approver(), listen(s, server.Options{})
			c := newCaller(s, listener, "a").initialize()
			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			go func() {
				if got, err := c.do(ctx, http.MethodPost, Request(1, "tools/call", Deletion("id = 1"))); err == nil {
					_ = got.Body.Close()
				}
			}()
			s.AwaitPending(inbox, 1)
			switch by {
			case "hanging up":
				hangUp()
			case "ending the session":
				c.want(204, http.MethodDelete, "")
			case "revoking the token":
				Must(0, s.Operator().RevokeToken(ctx, "a"))
				c.post(401, ping)
			default:
				Must(0, listener.Close())
			}
			s.AwaitPending(inbox, 0)
			s.AwaitRecord("delete-rows", "declined")
			s.WantReviews(Reviews)
		})
	}
}

func TestTokenExpires(t *testing.T) {
	t.Parallel()
	s := NewShop(t)
	expires := time.Now().Add(time.Second)
	c := callerWith(s, listen(s, server.Options{}), storage.Token{Name: "a", Expires: expires})
	time.Sleep(time.Until(expires))
	c.post(401, InitializeRequest)
}

func TestStatelessApprovalCannotBeForgedMovedOrReplayed(t *testing.T) {
	s := NewShop(t)
	s.LetClientApprove()
	listener := listen(s, server.Options{})
	owner, other := newCaller(s, listener, "owner"), newCaller(s, listener, "other")
	call := func(c caller, where, state string) Response {
		params := Deletion(where)
		params.RequestState = state
		yes := &sdk.ElicitResult{Action: "accept", Content: Object{"approve": true}}
		params.InputResponses = sdk.InputResponseMap{"approval": yes}
		c, body := c.stateless(params)
		return c.post(200, body)
	}
	unasked := call(owner, "id = 12", "")
	WantText(t, unasked.Line, `"input_required"`)
	WantText(t, call(owner, "id = 12", "forged").Text(), `"declined"`)
	WantText(t, call(other, "id = 12", unasked.Result.RequestState).Text(), `"declined"`)
	WantText(t, call(owner, "id > 0", unasked.Result.RequestState).Text(), `"changed"`)
	WantText(t, call(owner, "id = 12", unasked.Result.RequestState).Text(), `"declined"`)
	s.WantReviews(Reviews)

	state := call(owner, "id = 12", "").Result.RequestState
	WantText(t, call(owner, "id = 12", state).Text(), `"affected":1`)
	Must(s.DB.Exec("INSERT INTO reviews VALUES (12, 15, 1, 4, NULL)")) // the very same row
	WantText(t, call(owner, "id = 12", state).Text(), `"declined"`)
	s.WantReviews(Reviews)
}

func TestSessionLimitEvictsOnlyTheIdle(t *testing.T) {
	s := NewShop(t)
	listener := listen(s, server.Options{}.WithLimits(2, 0, 0))
	c := newCaller(s, listener, "a")
	busy, idle := c.initialize(), c.initialize()
	busy.stream()
	newer := c.initialize()
	idle.post(404, ping)
	newer.stream()
	c.post(429, InitializeRequest)
	busy.post(200, ping)
	newCaller(s, listener, "b").initialize()
}

func TestIdleSessionEnds(t *testing.T) {
	t.Parallel()
	s := NewShop(t)
	listener := listen(s, server.Options{}.WithLimits(0, 0, time.Second))
	c := newCaller(s, listener, "a")
	listening := c.initialize()
	listening.stream()
	idle := c.initialize()
	Eventually(t, "one session is left", func() bool { return len(listener.Clients()) == 1 })
	idle.post(404, ping)
	listening.post(200, ping)
}

func TestRateIsLimitedPerToken(t *testing.T) {
	s := NewShop(t)
	listener := listen(s, server.Options{}.WithLimits(0, 5, 0))
	c := newCaller(s, listener, "a").initialize()
	var pings []string
	for id := range 10 {
		pings = append(pings, Request(id, "ping", nil))
	}
	batch := "[" + strings.Join(pings, ",") + "]"
	if _, header := c.want(429, http.MethodPost, batch); header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	Eventually(t, "a plain request is turned away", func() bool {
		got := Must(c.do(t.Context(), http.MethodPost, ping))
		defer got.Body.Close()
		return got.StatusCode == http.StatusTooManyRequests
	})
	newCaller(s, listener, "b").initialize()
}

func TestManyBusyClients(t *testing.T) {
	s := NewShop(t)
	token := newCaller(s, listen(s, server.Options{}), "a")
	var clients sync.WaitGroup
	for client := range 64 {
		clients.Go(func() {
			c := token.initialize()
			for call := range 10 {
				count := Query(fmt.Sprintf("SELECT %d, count(*) FROM orders", client))
				got := c.post(200, Request(call, "tools/call", count))
				WantText(t, got.Text(), fmt.Sprintf("[[%d,180]]", client))
			}
		})
	}
	clients.Wait()
}

func TestAddressesAndTLS(t *testing.T) {
	s := NewShop(t)
	for _, options := range []server.Options{
		{Listen: "0.0.0.0:0"}, {Listen: "[::]:0"}, {CertFile: "only.pem"}, {CertFile: "no.pem", KeyFile: "no.key"},
	} {
		if _, err := server.Listen(s.Service(false), options); !fault.Is(err, fault.Invalid) {
			t.Errorf("%+v: %v", options, err)
		}
	}
	first := listen(s, server.Options{Listen: "127.0.0.1"}).URL()
	second := listen(s, server.Options{Listen: "127.0.0.1"}).URL()
	if !strings.HasPrefix(first, "http://127.0.0.1:80") || first == second {
		t.Errorf("the first free ports are %s and %s", first, second)
	}

	sample := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1 and example.com
	sample.Close()
	file := filepath.Join(t.TempDir(), "both.pem")
	private := Must(x509.MarshalPKCS8PrivateKey(sample.TLS.Certificates[0].PrivateKey))
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	both := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw})) + string(key)
	Must(0, os.WriteFile(file, []byte("\uFEFF"+strings.ReplaceAll(both, "\n", "\r\n")), 0o600)) // as Notepad saves it
	c := newCaller(s, listen(s, server.Options{CertFile: file, KeyFile: file}), "a")
	roots := x509.NewCertPool()
	roots.AddCert(sample.Certificate())
	c.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	c = c.initialize()
	c.with("Host", "example.com").post(200, ping)
	c.with("Host", "other.example").post(403, ping)
}

func BenchmarkHTTP(b *testing.B) {
	s := NewShop(b)
	byKey := Query("SELECT * FROM products WHERE id = 3")
	c, body := newCaller(s, listen(s, server.Options{}), "a").stateless(byKey)
	b.ReportAllocs()
	for b.Loop() {
		c.want(200, http.MethodPost, body)
	}
}

func TestRefusalHoldsWhenTheWriteNoLongerNeedsApproval(t *testing.T) {
	s := NewShop(t)
	s.LetClientApprove()
	arguments := Object{"connection": "demo", "table": "reviews", "values": Object{"stars": 3}, "where": "id < 99"}
	params := &sdk.CallToolParams{Name: "update-rows", Arguments: arguments}
	c, body := newCaller(s, listen(s, server.Options{}), "a").stateless(params)
	params.RequestState = c.post(200, body).Result.RequestState // asked, since it matches every row
	params.InputResponses = sdk.InputResponseMap{"approval": &sdk.ElicitResult{Action: "decline"}}
	Must(s.DB.Exec("INSERT INTO reviews VALUES (99, 1, 1, 4, NULL)"))
	WantText(t, c.post(200, Request(2, "tools/call", params)).Text(), `"declined"`)
}

func TestStreamThatOpensLateHearsOfAChange(t *testing.T) {
	s := NewShop(t)
	c := newCaller(s, listen(s, server.Options{}), "a")
	late, witness := c.initialize(), c.initialize().stream()
	late.post(http.StatusOK, Request(1, "tools/list", nil))
	for range 2 { // by the second, the other session has noticed too
		s.ChangeTools()
		nextEvent(witness)
	}
	events := late.stream()
	WantText(t, nextEvent(events), "notifications/tools/list_changed")
}

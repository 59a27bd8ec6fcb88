package mcp_test

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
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
	"drawbridge/backend/storage"
)

func (s *shop) listen(options mcp.HTTPOptions) *mcp.HTTP {
	options.Listen = cmp.Or(options.Listen, "127.0.0.1:0")
	listener := must(s.Server("test", false).ListenHTTP(context.Background(), options))
	s.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// caller sends HTTP requests as they are, with one token.
type caller struct {
	t       testing.TB
	client  *http.Client
	url     string
	headers []string // names and values, in turn
}

func (s *shop) caller(listener *mcp.HTTP, token storage.Token) caller {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	s.t.Cleanup(client.CloseIdleConnections)
	return caller{s.t, client, listener.URL(), []string{"Authorization", "Bearer " + must(s.AddToken(context.Background(), token)), "Content-Type", "application/json"}}
}

func (c caller) with(headers ...string) caller {
	c.headers = append(c.headers[:len(c.headers):len(c.headers)], headers...)
	return c
}

func (c caller) do(ctx context.Context, method, body string) (*http.Response, error) {
	r := must(http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body)))
	for i := 0; i < len(c.headers); i += 2 {
		r.Header.Set(c.headers[i], c.headers[i+1])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	return c.client.Do(r)
}

func (c caller) want(status int, method, body string) (text string, header http.Header) {
	c.t.Helper()
	got := must(c.do(c.t.Context(), method, body))
	defer got.Body.Close()
	if text = string(must(io.ReadAll(got.Body))); got.StatusCode != status {
		c.t.Errorf("%s %.80s with %q: got %d %s, want %d", method, body, c.headers[4:], got.StatusCode, text, status)
	}
	return text, got.Header
}

func (c caller) post(status int, body string) response {
	c.t.Helper()
	text, _ := c.want(status, http.MethodPost, body)
	return parseResponse(c.t, text)
}

func (c caller) greet() caller {
	_, header := c.want(http.StatusOK, http.MethodPost, initialize)
	return c.with("Mcp-Session-Id", header.Get("Mcp-Session-Id"))
}

func (c caller) stream() *bufio.Reader {
	got := must(c.do(c.t.Context(), http.MethodGet, ""))
	c.t.Cleanup(func() { _ = got.Body.Close() })
	return bufio.NewReader(got.Body)
}

// stateless readies a call in the newest revision.
func (c caller) stateless(call *sdk.CallToolParams) (caller, string) {
	call.Meta = sdk.Meta{sdk.MetaKeyProtocolVersion: newest, sdk.MetaKeyClientCapabilities: object{"elicitation": object{}}}
	return c.with("Mcp-Protocol-Version", newest, "Mcp-Method", "tools/call", "Mcp-Name", call.Name), request(1, "tools/call", call)
}

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

func TestDoor(t *testing.T) {
	s := newShop(t)
	listener := s.listen(mcp.HTTPOptions{AllowHosts: []string{"db.team.example"}})
	c := s.caller(listener, storage.Token{Name: "a"}).greet()
	token := strings.TrimPrefix(c.headers[1], "Bearer ")
	for _, door := range []struct {
		header, value string
		status        int
	}{
		{"Authorization", "", 401}, {"Authorization", "Bearer ", 401}, {"Authorization", "Bearer " + token + "x", 401},
		{"Authorization", "Basic " + token, 401}, {"Authorization", "Bearer " + must(s.Tokens(t.Context()))[0].SHA256, 401},
		{"Authorization", "bearer " + token, 200},
		{"Origin", "https://other.example", 403}, {"Origin", "null", 403}, {"Origin", "http://127.0.0.1:1", 403},
		{"Origin", strings.TrimSuffix(c.url, "/mcp"), 200},
		{"Host", "other.example", 403}, {"Host", "localhost.other.example", 403}, {"Host", "127.0.0.1.other.example:80", 403},
		{"Host", "localhost:8089", 200}, {"Host", "[::1]:8089", 200}, {"Host", "DB.team.example", 200},
		{"Content-Type", "text/plain", 415}, {"Content-Type", "application/json; charset=utf-8", 200},
		{"Mcp-Session-Id", "", 400}, {"Mcp-Session-Id", "other", 404}, {"Mcp-Protocol-Version", "1999-01-01", 400},
	} {
		c.with(door.header, door.value).post(door.status, ping)
		if door.status == 401 || door.status == 403 {
			sse := c.with(door.header, door.value)
			sse.url = listener.SSEURL()
			sse.want(door.status, http.MethodGet, "")
		}
	}
	c.post(400, "{")
	if got := c.post(413, request(5, "tools/call", query(strings.Repeat(" ", mcp.MaxMessageBytes)))); string(got.ID) != "5" {
		t.Errorf("got %s", got.line)
	}
	c.want(202, http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	c.want(405, http.MethodPut, ping)
	c.with("Mcp-Protocol-Version", "1999-01-01").want(400, http.MethodDelete, "")
	c.want(204, http.MethodDelete, "")
	c.post(404, ping)
}

func TestStatelessHeadersMustMatchTheBody(t *testing.T) {
	s := newShop(t)
	c, body := s.caller(s.listen(mcp.HTTPOptions{}), storage.Token{Name: "a"}).stateless(query("SELECT 1"))
	wantText(t, c.post(200, body).line, `"resultType":"complete"`)
	for _, header := range []string{"Mcp-Name", "Mcp-Method", "Mcp-Protocol-Version"} {
		if got := c.with(header, "").post(400, body); got.Error.Code != sdk.CodeHeaderMismatch {
			t.Errorf("without %s: %s", header, got.line)
		}
	}
	c.with("Mcp-Name", "=?base64?"+base64.StdEncoding.EncodeToString([]byte("run-read-query"))+"?=").post(200, body)
	c.with("Mcp-Name", "=?base64?run-read-query?=").post(400, body)
	for _, unknown := range []string{"2999-01-01", "1900-01-01"} {
		body := strings.ReplaceAll(body, newest, unknown)
		for _, got := range []response{c.with("Mcp-Protocol-Version", unknown).post(400, body), s.stdio(false).ask(body)} {
			wantText(t, got.line, fmt.Sprintf(`"id":1,"error":{"code":%d`, sdk.CodeUnsupportedProtocolVersion))
			wantText(t, got.line, `"supported":["`+newest)
		}
	}
	c.want(405, http.MethodGet, "")
	c.want(405, http.MethodDelete, "")
	c.with("Mcp-Method", "no/such").post(404, strings.ReplaceAll(body, "tools/call", "no/such"))
	if got := sdk.SupportedProtocolVersions()[0]; got != newest {
		t.Errorf("the SDK now offers revision %s, whose calls this package must learn to answer", got)
	}
}

func TestOneTokenCannotUseAnothersSession(t *testing.T) {
	s := newShop(t)
	listener := s.listen(mcp.HTTPOptions{})
	owner, other := s.caller(listener, storage.Token{Name: "owner"}).greet(), s.caller(listener, storage.Token{Name: "other"})
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		owner.with(other.headers...).want(404, method, ping)
	}
	owner.post(200, ping)

	owner.url = listener.SSEURL()
	events := owner.stream()
	must(events.ReadString('\n'))
	owner.url = strings.TrimSuffix(owner.url, "/sse") + strings.TrimSpace(strings.TrimPrefix(must(events.ReadString('\n')), "data:"))
	owner.with(other.headers...).post(404, ping)
	owner.want(202, http.MethodPost, ping)
}

func TestTokenCarriesRoleRowCapAndIdentity(t *testing.T) {
	s := newShop(t)
	must(s.ChangeRules(t.Context(), admin.RuleChanges{Rules: []policy.Rule{
		{Connection: "demo", Role: "intern", Effect: policy.Deny, Kind: policy.Table, Schema: "main", Name: "orders", Actions: policy.Select},
	}}))
	listener := s.listen(mcp.HTTPOptions{})
	intern, anyone := s.caller(listener, storage.Token{Name: "new", Roles: policy.Roles{"intern"}, MaxRows: 2}).greet(), s.caller(listener, storage.Token{Name: "old"}).greet()
	orders := request(1, "tools/call", query("SELECT count(*) FROM orders"))
	wantText(t, anyone.post(200, orders).text(), "[[180]]")
	wantText(t, intern.post(200, orders).text(), `"denied"`)
	wantText(t, intern.post(200, request(1, "tools/call", query("SELECT id FROM products ORDER BY id"))).text(), "[[1],[2]]")
	if record := s.awaitRecord("run-read-query", "denied"); record.Identity != "new" || record.Role != "intern" {
		t.Errorf("recorded as %+v", record)
	}
	eventually(t, "both clients are listed", func() bool { return len(s.Clients()) == 2 })
}

func TestWaitingWriteIsWithdrawn(t *testing.T) {
	for _, by := range []string{"hanging up", "ending the session", "revoking the token", "stopping the listener"} {
		t.Run(by, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			inbox, listener := s.approver(), s.listen(mcp.HTTPOptions{})
			c := s.caller(listener, storage.Token{Name: "a"}).greet()
			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			go func() {
				if got, err := c.do(ctx, http.MethodPost, request(1, "tools/call", deletion("id = 1"))); err == nil {
					_ = got.Body.Close()
				}
			}()
			s.awaitPending(inbox, 1)
			switch by {
			case "hanging up":
				hangUp()
			case "ending the session":
				c.want(204, http.MethodDelete, "")
			case "revoking the token":
				must(0, s.operator().RevokeToken(ctx, "a"))
				c.post(401, ping)
			default:
				must(0, listener.Close())
			}
			s.awaitPending(inbox, 0)
			s.awaitRecord("delete-rows", "declined")
			s.wantReviews(reviews)
		})
	}
}

func TestTokenExpires(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	expires := time.Now().Add(time.Second)
	c := s.caller(s.listen(mcp.HTTPOptions{}), storage.Token{Name: "a", Expires: expires})
	time.Sleep(time.Until(expires))
	c.post(401, initialize)
}

func TestStatelessApprovalCannotBeForgedMovedOrReplayed(t *testing.T) {
	s := newShop(t)
	s.letClientApprove()
	listener := s.listen(mcp.HTTPOptions{})
	owner, other := s.caller(listener, storage.Token{Name: "owner"}), s.caller(listener, storage.Token{Name: "other"})
	call := func(c caller, where, state string) response {
		params := deletion(where)
		params.RequestState = state
		params.InputResponses = sdk.InputResponseMap{"approval": &sdk.ElicitResult{Action: "accept", Content: object{"approve": true}}}
		c, body := c.stateless(params)
		return c.post(200, body)
	}
	unasked := call(owner, "id = 12", "")
	wantText(t, unasked.line, `"input_required"`)
	wantText(t, call(owner, "id = 12", "forged").text(), `"declined"`)
	wantText(t, call(other, "id = 12", unasked.Result.RequestState).text(), `"declined"`)
	wantText(t, call(owner, "id > 0", unasked.Result.RequestState).text(), `"changed"`)
	wantText(t, call(owner, "id = 12", unasked.Result.RequestState).text(), `"declined"`)
	s.wantReviews(reviews)

	state := call(owner, "id = 12", "").Result.RequestState
	wantText(t, call(owner, "id = 12", state).text(), `"affected":1`)
	must(s.db.Exec("INSERT INTO reviews VALUES (12, 15, 1, 4, NULL)")) // the very same row
	wantText(t, call(owner, "id = 12", state).text(), `"declined"`)
	s.wantReviews(reviews)
}

func TestSessionLimitEvictsOnlyTheIdle(t *testing.T) {
	s := newShop(t)
	listener := s.listen(mcp.HTTPOptions{}.WithLimits(2, 0, 0))
	c := s.caller(listener, storage.Token{Name: "a"})
	busy, idle := c.greet(), c.greet()
	busy.stream()
	newer := c.greet()
	idle.post(404, ping)
	newer.stream()
	c.post(429, initialize)
	busy.post(200, ping)
	s.caller(listener, storage.Token{Name: "b"}).greet()
}

func TestIdleSessionEnds(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	listener := s.listen(mcp.HTTPOptions{}.WithLimits(0, 0, time.Second))
	c := s.caller(listener, storage.Token{Name: "a"})
	listening := c.greet()
	listening.stream()
	idle := c.greet()
	eventually(t, "one session is left", func() bool { return len(listener.Clients()) == 1 })
	idle.post(404, ping)
	listening.post(200, ping)
}

func TestRateIsLimitedPerToken(t *testing.T) {
	s := newShop(t)
	listener := s.listen(mcp.HTTPOptions{}.WithLimits(0, 5, 0))
	c := s.caller(listener, storage.Token{Name: "a"}).greet()
	if _, header := c.want(429, http.MethodPost, "["+strings.Repeat(ping+",", 9)+ping+"]"); header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	eventually(t, "a plain request is turned away", func() bool {
		got := must(c.do(t.Context(), http.MethodPost, ping))
		defer got.Body.Close()
		return got.StatusCode == http.StatusTooManyRequests
	})
	s.caller(listener, storage.Token{Name: "b"}).greet()
}

func TestManyBusyClients(t *testing.T) {
	s := newShop(t)
	token := s.caller(s.listen(mcp.HTTPOptions{}), storage.Token{Name: "a"})
	var clients sync.WaitGroup
	for client := range 64 {
		clients.Go(func() {
			c := token.greet()
			for call := range 10 {
				got := c.post(200, request(call, "tools/call", query(fmt.Sprintf("SELECT %d, count(*) FROM orders", client))))
				wantText(t, got.text(), fmt.Sprintf("[[%d,180]]", client))
			}
		})
	}
	clients.Wait()
}

func TestAddressesAndTLS(t *testing.T) {
	s := newShop(t)
	for _, options := range []mcp.HTTPOptions{{Listen: "0.0.0.0:0"}, {Listen: "[::]:0"}, {CertFile: "only.pem"}, {CertFile: "no.pem", KeyFile: "no.key"}} {
		if _, err := s.Server("test", false).ListenHTTP(t.Context(), options); !fault.Is(err, fault.Invalid) {
			t.Errorf("%+v: %v", options, err)
		}
	}
	first, second := s.listen(mcp.HTTPOptions{Listen: "127.0.0.1"}).URL(), s.listen(mcp.HTTPOptions{Listen: "127.0.0.1"}).URL()
	if !strings.HasPrefix(first, "http://127.0.0.1:80") || first == second {
		t.Errorf("the first free ports are %s and %s", first, second)
	}

	sample := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1 and example.com
	sample.Close()
	file := filepath.Join(t.TempDir(), "both.pem")
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(sample.TLS.Certificates[0].PrivateKey))})
	both := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw})) + string(key)
	must(0, os.WriteFile(file, []byte("\uFEFF"+strings.ReplaceAll(both, "\n", "\r\n")), 0o600)) // as Notepad saves it
	c := s.caller(s.listen(mcp.HTTPOptions{CertFile: file, KeyFile: file}), storage.Token{Name: "a"})
	roots := x509.NewCertPool()
	roots.AddCert(sample.Certificate())
	c.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	c = c.greet()
	c.with("Host", "example.com").post(200, ping)
	c.with("Host", "other.example").post(403, ping)
}

func BenchmarkHTTP(b *testing.B) {
	s := newShop(b)
	c, body := s.caller(s.listen(mcp.HTTPOptions{}), storage.Token{Name: "a"}).stateless(query("SELECT * FROM products WHERE id = 3"))
	b.ReportAllocs()
	for b.Loop() {
		c.want(200, http.MethodPost, body)
	}
}

func TestRefusalHoldsWhenTheWriteNoLongerNeedsApproval(t *testing.T) {
	s := newShop(t)
	s.letClientApprove()
	params := &sdk.CallToolParams{Name: "update-rows", Arguments: object{"connection": "demo", "table": "reviews", "values": object{"stars": 3}, "where": "id < 99"}}
	c, body := s.caller(s.listen(mcp.HTTPOptions{}), storage.Token{Name: "a"}).stateless(params)
	params.RequestState = c.post(200, body).Result.RequestState // asked, since it matches every row
	params.InputResponses = sdk.InputResponseMap{"approval": &sdk.ElicitResult{Action: "decline"}}
	must(s.db.Exec("INSERT INTO reviews VALUES (99, 1, 1, 4, NULL)"))
	wantText(t, c.post(200, request(2, "tools/call", params)).text(), `"declined"`)
}

package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	methodInitialize   = "initialize"
	methodCall         = "tools/call"
	methodList         = "tools/list"
	methodListen       = "subscriptions/listen"
	methodCancelled    = "notifications/cancelled"
	methodToolsChanged = "notifications/tools/list_changed"
)

// statelessRevision is the first in which each request says who sends it, and there is no handshake.
const statelessRevision = "2026-07-28"

// message is what a client sends, read in one pass as far as this package acts on it.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  params          `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   json.RawMessage `json:"error"`

	raw     []byte
	batch   []*message
	problem *jsonrpc.Error // why it cannot be acted on
}

type params struct {
	Meta meta `json:"_meta"`

	Name           string          `json:"name"`
	Arguments      json.RawMessage `json:"arguments"`
	RequestState   string          `json:"requestState"`
	InputResponses struct {
		Approval json.RawMessage `json:"approval"`
	} `json:"inputResponses"`

	RequestID json.RawMessage `json:"requestId"`

	Notifications *subscription `json:"notifications"`

	ClientInfo   clientInfo   `json:"clientInfo"`
	Capabilities capabilities `json:"capabilities"`
}

type meta struct {
	ProgressToken json.RawMessage `json:"progressToken"`
	Revision      string          `json:"io.modelcontextprotocol/protocolVersion"`
	ClientInfo    clientInfo      `json:"io.modelcontextprotocol/clientInfo"`
	Capabilities  *capabilities   `json:"io.modelcontextprotocol/clientCapabilities"`
}

type clientInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type capabilities struct {
	Elicitation *struct {
		Form json.RawMessage `json:"form"`
		URL  json.RawMessage `json:"url"`
	} `json:"elicitation"`
}

// showsForms is true too of a client that names no mode, as the oldest ones do.
func (c capabilities) showsForms() bool {
	return c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

func (m *message) stateless() bool { return m.Params.Meta.Revision >= statelessRevision }

// speaks is true of no revision too, which is how the oldest clients name theirs.
func speaks(revision string) bool {
	return revision == "" || slices.Contains(sdk.SupportedProtocolVersions(), revision)
}

func unsupported(revision string) *jsonrpc.Error {
	supported := sdk.SupportedProtocolVersions()
	problem := problemf(sdk.CodeUnsupportedProtocolVersion, "the protocol revisions are %s", strings.Join(supported, ", "))
	problem.Data = encode(sdk.UnsupportedProtocolVersionData{Supported: supported, Requested: revision})
	return problem
}

func problemf(code int64, format string, args ...any) *jsonrpc.Error {
	return &jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// parse never fails: a message that cannot be acted on says why, so that its sender is told.
func parse(data []byte) *message {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	var items []json.RawMessage
	if !bytes.HasPrefix(data, []byte("[")) || json.Unmarshal(data, &items) != nil {
		return parseOne(data)
	}
	if len(items) == 0 || len(items) > MaxBatch {
		return &message{problem: problemf(jsonrpc.CodeInvalidRequest, "a batch holds 1 to %d messages", MaxBatch)}
	}
	m := &message{}
	for _, item := range items {
		m.batch = append(m.batch, parseOne(item))
	}
	return m
}

func parseOne(data []byte) *message {
	m := &message{raw: data}
	err := json.Unmarshal(data, m)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err != nil && !isMistyped:
		m.ID, m.problem = guessID(data, data), problemf(jsonrpc.CodeParseError, "this is not JSON: %v", err)
	case m.ID != nil && !isID(m.ID) && m.Error == nil:
		m.ID, m.problem = nil, problemf(jsonrpc.CodeInvalidRequest, "an id is a string or a number")
	case m.JSONRPC != "2.0":
		m.problem = problemf(jsonrpc.CodeInvalidRequest, `a message is an object with "jsonrpc":"2.0"`)
	case m.Method == "" && m.Result == nil && m.Error == nil:
		m.problem = problemf(jsonrpc.CodeInvalidRequest, "a request needs a method")
	case isMistyped && m.ID != nil: // a notification is never answered
		m.problem = problemf(jsonrpc.CodeInvalidParams, "%s cannot be of type %s", mistyped.Field, mistyped.Value)
	}
	return m
}

func isID(id json.RawMessage) bool {
	return id[0] == '"' || id[0] == '-' || '0' <= id[0] && id[0] <= '9'
}

func oversized(head, tail []byte) *message {
	return &message{
		ID:      guessID(head, tail),
		problem: problemf(jsonrpc.CodeInvalidRequest, "a message may hold %d MiB at most", MaxMessageBytes>>20),
	}
}

// idReach is how far from either end of a message its id is looked for.
const idReach = 256

var idPatterns = sync.OnceValues(func() (first, last *regexp.Regexp) {
	const id, other = `"id"\s*:\s*(0|-?[1-9]\d*|"[\w.:-]*")\s*`, `"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*`
	return regexp.MustCompile(`^\s*\{\s*(?:` + other + `,\s*)*` + id + `,`), regexp.MustCompile(`,\s*` + id + `(?:,\s*` + other + `)*\}\s*$`)
})

// guessID finds the id of a message that cannot be read whole. Without it, a client waits until it times out.
func guessID(head, tail []byte) json.RawMessage {
	first, last := idPatterns()
	found := first.FindSubmatch(head[:min(len(head), idReach)])
	if found == nil {
		found = last.FindSubmatch(tail[max(0, len(tail)-idReach):])
	}
	if found == nil {
		return nil
	}
	return bytes.Clone(found[1])
}

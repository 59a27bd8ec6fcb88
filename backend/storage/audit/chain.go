package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"drawbridge/backend/fault"
)

// Head is a place in the chain. Its hash vouches for that record and for all before it.
type Head struct {
	ID   int64  `json:"id"`
	Hash string `json:"hash"`
}

func (h Head) String() string { return fmt.Sprintf("%d:%s", h.ID, h.Hash) }

// ParseHead reads what Head.String wrote.
func ParseHead(text string) (Head, error) {
	number, hash, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	id, err := strconv.ParseInt(number, 10, 64)
	sum, hexErr := hex.DecodeString(hash)
	if err != nil || hexErr != nil || id < 1 || len(sum) != sha256.Size {
		return Head{}, fault.New(fault.Invalid, "%q is not the head of an audit chain", text).
			WithHint("A head is a record's number, a colon and 64 hex digits, as verifying prints it.").
			WithID("audit.invalidHead")
	}
	return Head{id, hash}, nil
}

// Verdict describes an intact chain.
type Verdict struct {
	Records int64 `json:"records"`
	Head    Head  `json:"head"`
	// Pruned is the last record that was pruned; zero when none was.
	Pruned Head `json:"pruned,omitzero"`
}

// Verifier checks a chain, one row at a time, oldest first. Tampering gives the code fault.Changed.
type Verifier struct {
	verdict  Verdict
	kept     Head
	keptHash string // the hash that the chain has at kept.ID
}

// NewVerifier starts after the last pruned record. kept, unless zero, is a head from an earlier check: only with
// one can a cut tail, or a chain that was written afresh, be found.
func NewVerifier(pruned, kept Head) (*Verifier, error) {
	if kept.ID > 0 && kept.ID < pruned.ID {
		return nil, fault.New(fault.Invalid,
			"record %d has been pruned, so that head cannot be checked here", kept.ID).
			WithHint("Look for its hash in the file that the prune wrote.").WithID("audit.headPruned")
	}
	return &Verifier{verdict: Verdict{Head: pruned, Pruned: pruned}, kept: kept, keptHash: pruned.Hash}, nil
}

// Check checks the next row.
func (v *Verifier) Check(r *Row) error {
	expected := v.verdict.Head.ID + 1
	if r.ID > expected {
		return Tampered(fault.New(fault.Changed, "audit records are missing: %d comes where %d should", r.ID, expected).
			WithID("audit.recordsMissing"))
	}
	if r.ID < expected || r.Hash != r.hashAfter(v.verdict.Head.Hash) {
		return Tampered(fault.New(fault.Changed, "audit record %d was edited or moved", r.ID).
			WithID("audit.recordEdited"))
	}
	v.verdict.Records++
	v.verdict.Head = r.Head()
	if r.ID == v.kept.ID {
		v.keptHash = r.Hash
	}
	return nil
}

// Finish gives the verdict after the last row.
func (v *Verifier) Finish() (Verdict, error) {
	if last := v.verdict.Head.ID; v.kept.ID > last {
		return Verdict{}, Tampered(fault.New(fault.Changed,
			"the audit log ends at record %d, but once reached %d", last, v.kept.ID).WithID("audit.truncated"))
	}
	if v.kept.ID > 0 && v.kept.Hash != v.keptHash {
		return Verdict{}, Tampered(fault.New(fault.Changed,
			"audit record %d does not have the hash that was kept", v.kept.ID).WithID("audit.headDiffers"))
	}
	return v.verdict, nil
}

// Tampered adds what to do about a broken chain.
func Tampered(problem *fault.Error) error {
	return problem.WithHint("Something other than Drawbridge changed the audit log. " +
		"Keep a copy of the file, and compare it with a backup or an export.").WithID("audit.tampered")
}

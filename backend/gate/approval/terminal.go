package approval

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"drawbridge/backend/fault"
)

// Keys count only after the keyboard has been still for quietTicks ticks in a row. Many short waits, unlike one
// long one, cannot all be used up by a stall of this process.
const (
	quietTick  = 50 * time.Millisecond
	quietTicks = 8
)

const (
	keyInterrupt = 0x03
	keyEndOfFile = 0x04
	keyBackspace = 0x08
	keyDelete    = 0x7f
	maxAnswer    = 16
)

var errGone = errors.New("the request no longer waits")

// RunTerminal puts each request to the person at a terminal, until they leave or the context ends.
func (b *Broker) RunTerminal(ctx context.Context, in, out *os.File) error {
	if !term.IsTerminal(int(in.Fd())) || !term.IsTerminal(int(out.Fd())) {
		return fault.New(fault.Invalid,
			"approvals need a person at a terminal, and the input or output here is not one").
			WithHint("Run it in a terminal with no pipe or redirection; over SSH, use ssh -t.")
	}
	// In raw mode each key arrives as it is pressed, so no half-typed line can wait in the terminal for a prompt.
	before, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return fault.New(fault.Unavailable, "cannot read keys from this terminal: %v", err)
	}
	defer func() { _ = term.Restore(int(in.Fd()), before) }()
	inbox, err := b.Attach(ctx, "terminal")
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Close() }()
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	t := &terminal{inbox: inbox, out: out, keys: make(chan byte, 4096)}
	go t.readKeys(in, leave)
	for ctx.Err() == nil {
		if request := t.next(ctx); request != nil {
			t.review(ctx, request)
		}
	}
	t.print("\n")
	return nil
}

type terminal struct {
	inbox *Inbox
	out   *os.File
	keys  chan byte
}

func (t *terminal) print(text string) {
	_, _ = io.WriteString(t.out, strings.ReplaceAll(text, "\n", "\r\n"))
}

func (t *terminal) readKeys(in io.Reader, leave func()) {
	defer leave()
	buffer := make([]byte, 256)
	for {
		n, err := in.Read(buffer)
		if err != nil {
			return
		}
		for _, key := range buffer[:n] {
			if key == keyInterrupt || key == keyEndOfFile {
				return
			}
			select {
			case t.keys <- key:
			default: // only while nobody is asked
			}
		}
	}
}

func (t *terminal) next(ctx context.Context) *Request {
	for said := false; ; said = true {
		if pending := t.inbox.Pending(); len(pending) > 0 {
			return pending[0]
		}
		if !said {
			t.print("Waiting for writes that need approval. Ctrl-C leaves.\n")
		}
		select {
		case <-t.inbox.Changed():
		case <-ctx.Done():
			return nil
		}
	}
}

func (t *terminal) review(ctx context.Context, request *Request) {
	width, _, err := term.GetSize(int(t.out.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	width-- // some terminals wrap a line that fills the last column
	t.print("\a\n" + strings.Repeat("─", width) + "\n" + request.Describe(width) + "\n")
	approved, err := t.ask(ctx, request)
	if err == nil {
		err = t.inbox.Answer(ctx, request.ID, approved)
	}
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, errGone):
		t.print("\nThis request no longer waits: it lapsed, was withdrawn, or was answered elsewhere.\n\n")
	case err != nil:
		t.print(fmt.Sprintf("Not confirmed: %v.\n\n", err))
	case approved:
		t.print("Approved. It runs only if the rules and the rows are still the same.\n\n")
	default:
		t.print("Declined.\n\n")
	}
}

func (t *terminal) ask(ctx context.Context, request *Request) (approved bool, err error) {
	t.discardKeys(ctx)
	if others := len(t.inbox.Pending()) - 1; others > 0 {
		t.print(fmt.Sprintf("(%d more after this one) ", others))
	}
	t.print("Approve? [y/N] ")
	var line []byte
	for slices.Contains(t.inbox.Pending(), request) {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-t.inbox.Changed():
		case key := <-t.keys:
			switch {
			case key == '\r' || key == '\n':
				t.print("\n")
				answer := strings.ToLower(strings.TrimSpace(string(line)))
				return answer == "y" || answer == "yes", nil
			case (key == keyBackspace || key == keyDelete) && len(line) > 0:
				line = line[:len(line)-1]
				t.print("\b \b")
			case key != keyBackspace && key != keyDelete && len(line) < maxAnswer:
				if key < ' ' || key > '~' {
					key = '?'
				}
				line = append(line, key)
				t.print(string(key))
			}
		}
	}
	return false, errGone
}

// discardKeys drops what was typed ahead, and what is still being typed in answer to the request before.
func (t *terminal) discardKeys(ctx context.Context) {
	for quiet := 0; quiet < quietTicks && ctx.Err() == nil; quiet++ {
		time.Sleep(quietTick)
		for len(t.keys) > 0 {
			<-t.keys
			quiet = -1
		}
	}
}

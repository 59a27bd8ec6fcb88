package approval

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"path/filepath"
	"time"

	"drawbridge/backend/fault"
)

// lookAgain is how often a waiting request is offered to approvers that have attached since.
const lookAgain = 250 * time.Millisecond

func approvers(dir string) board { return board(filepath.Join(dir, "approvers")) }

// Desk is the Asker of a server process. It does nothing until it is asked.
type Desk struct {
	board board
}

// NewDesk asks the approvers that are attached to the stores in dir.
func NewDesk(dir string) *Desk { return &Desk{board: approvers(dir)} }

// Ask implements Asker. Every approver sees the request, and the first answer counts. A refusal by the person
// is a Verdict and no error. Ask fills in the request's ID and Expires where they are empty.
func (d *Desk) Ask(ctx context.Context, request *Request) (Verdict, error) {
	if request.ID == "" {
		request.ID = rand.Text()
	}
	if request.Expires.IsZero() {
		request.Expires = time.Now().Add(Lapse)
	}
	line, err := json.Marshal(newQuestion(request))
	if err != nil {
		return Verdict{}, err
	}
	waiting, withdraw := context.WithDeadline(ctx, request.Expires)
	defer withdraw()
	r := round{board: d.board, line: append(line, '\n'), asked: map[string]bool{}, outcomes: make(chan outcome)}
	verdict, err := r.run(waiting)
	switch {
	case err == nil:
		return verdict, nil
	case ctx.Err() != nil:
		return Verdict{}, fault.New(fault.Declined, "the request was withdrawn before anybody answered it")
	case waiting.Err() != nil:
		return Verdict{}, fault.New(fault.Declined, "nobody answered the request in time, so it lapsed").
			WithHint("Nothing was written. Ask the operator to watch for the request, then call again.")
	}
	return Verdict{}, err
}

// A round puts one request to every approver.
type round struct {
	board    board
	line     []byte
	asked    map[string]bool
	open     int // approvers that may still answer
	outcomes chan outcome
}

type outcome struct {
	conn   net.Conn
	answer answer
	err    error
}

func (r *round) run(ctx context.Context) (Verdict, error) {
	ticker := time.NewTicker(lookAgain)
	defer ticker.Stop()
	failure := fault.New(fault.NeedsApproval, "this write needs a person's approval, and nobody is there to give it").
		WithHint("Nothing was written. Ask the operator to open the Drawbridge window or run `drawbridge approvals`, then call again.")
	for r.offer(ctx); r.open > 0; r.offer(ctx) {
		select {
		case <-ctx.Done():
			return Verdict{}, ctx.Err()
		case <-ticker.C:
		case got := <-r.outcomes:
			r.open--
			switch {
			case ctx.Err() != nil: // an answer that crossed the withdrawal does not count
				return Verdict{}, ctx.Err()
			case got.err != nil:
			case got.answer.Full:
				failure = TooMany()
			default:
				_ = json.NewEncoder(got.conn).Encode(receipt{Taken: true})
				return Verdict{Approved: got.answer.Approved, By: got.answer.By}, nil
			}
		}
	}
	return Verdict{}, failure
}

// offer sends the request to each approver that has not had it. Its connections close with the context.
func (r *round) offer(ctx context.Context) {
	for _, address := range r.board.notices() {
		if r.asked[address] || ctx.Err() != nil {
			continue
		}
		r.asked[address] = true
		conn, err := dial(address)
		if err != nil {
			continue
		}
		r.open++
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		go func() {
			got := outcome{conn: conn}
			if _, got.err = conn.Write(r.line); got.err == nil {
				got.err = json.NewDecoder(conn).Decode(&got.answer)
			}
			select {
			case r.outcomes <- got:
			case <-ctx.Done():
			}
		}()
	}
}

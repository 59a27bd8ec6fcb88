package sqlite

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// haltGrace is how long SQLite has to notice an interrupt by itself.
const haltGrace = 250 * time.Millisecond

// runOrHalt is run for work that may never notice an interrupt. SQLite looks for one only between instructions,
// and a single instr, LIKE or trim over huge strings can take days, with the file locked. But all of a handle's
// state lies in one memory mapping of its own: once that is made inaccessible, the work panics at its next step.
// To the file this is a crash, which SQLite is built to survive.
func (h *handle) runOrHalt(ctx context.Context, work func() error) error {
	ended := make(chan struct{})
	halted := make(chan bool)
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-ended:
			halted <- false
		case <-time.After(haltGrace):
			if err := setAccess(h.memory, false); err != nil {
				slog.Error("a runaway SQLite statement could not be halted", "error", err)
			}
			halted <- true // even after an error, part of the memory may be inaccessible
		}
	})
	err := h.run(ctx, work)
	if stop() {
		return err
	}
	close(ended)
	if !<-halted {
		return err
	}
	h.retired, h.halted = true, true
	// Closing the handle reads its memory.
	if err := setAccess(h.memory, true); err != nil {
		slog.Error("a halted SQLite connection's memory could not be made accessible again", "error", err)
	}
	return ctx.Err()
}

// memoryOf returns all the addresses that are reserved for a connection's own copy of SQLite. The driver shows them
// only to an extension, so this loads one that does nothing. We never read or write them.
func memoryOf(conn *sqlite3.Conn) (memory []byte, err error) {
	load := func(env *sqlite3.ExtEnv) emptyExtension {
		memory = env.Buf[:cap(env.Buf)]
		return emptyExtension{}
	}
	sizes := func() (_, _, _, _ int64) { return 0, 0, 0, 0 }
	err = sqlite3.ExtensionInit(conn, load, sizes) //nolint:staticcheck // its successor needs Go 1.27
	if err == nil && len(memory) == 0 {
		err = errors.New("the SQLite driver did not show its memory, so no statement could be halted")
	}
	return memory, err
}

type emptyExtension struct{}

func (emptyExtension) Xsqlite3_extension_init(_, _, _ int32) int32 { return 0 } //nolint:revive // the driver's name

//go:build !windows

// Package testterm gives tests a real terminal to read and type at.
package testterm

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// Terminal is a pseudo-terminal, seen from the person's side.
type Terminal struct {
	// Device is the program's side.
	Device *os.File

	t      testing.TB
	person *os.File
	shown  chan string
	unread string
}

// Open makes a terminal that lasts as long as the test.
func Open(t testing.TB) *Terminal {
	t.Helper()
	person, device, err := pty.Open()
	if err == nil {
		err = pty.Setsize(person, &pty.Winsize{Rows: 40, Cols: 100})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = device.Close()
		_ = person.Close()
	})
	terminal := &Terminal{Device: device, t: t, person: person, shown: make(chan string, 1024)}
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := person.Read(buffer)
			if err != nil {
				return
			}
			terminal.shown <- string(buffer[:n])
		}
	}()
	return terminal
}

// Type presses keys.
func (m *Terminal) Type(keys string) {
	m.t.Helper()
	if _, err := m.person.WriteString(keys); err != nil {
		m.t.Fatal(err)
	}
}

// Await waits for text to appear, and returns what was shown since the last Await, up to its end.
func (m *Terminal) Await(text string) string {
	m.t.Helper()
	for timeout := time.After(30 * time.Second); ; {
		if before, after, found := strings.Cut(m.unread, text); found {
			m.unread = after
			return before + text
		}
		select {
		case more := <-m.shown:
			m.unread += more
		case <-timeout:
			m.t.Fatalf("the terminal never showed %q, only:\n%s", text, m.unread)
		}
	}
}

package desktop

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"

	"drawbridge/backend/fault"
)

// Preferences are the page's choices, kept from one run to the next.
type Preferences struct {
	Theme    string `json:"theme"`    // light or dark; empty follows the system
	Language string `json:"language"` // a locale; empty follows the system
	Page     string `json:"page"`
	Listen   string `json:"listen"` // the HTTP server's address; empty for the default
	// GuideDone says that the first steps were taken or dismissed.
	GuideDone bool `json:"guideDone"`
}

// WindowSize is the window's geometry. A maximised window keeps the size that it goes back to.
type WindowSize struct {
	Width     int  `json:"width"`
	Height    int  `json:"height"`
	Maximised bool `json:"maximised"`
}

var (
	smallestWindow = WindowSize{Width: 900, Height: 600}
	firstWindow    = WindowSize{Width: 1200, Height: 760}
)

type remembered struct {
	Preferences
	Window WindowSize `json:"window"`
}

type preferenceFile struct {
	mu   sync.Mutex
	path string
}

// read gives the defaults for a file that is missing or damaged: nothing in it is worth stopping for.
func (f *preferenceFile) read() remembered {
	saved := remembered{Window: firstWindow}
	if text, err := os.ReadFile(f.path); err == nil {
		_ = json.Unmarshal(text, &saved)
	}
	saved.Window.Width = max(saved.Window.Width, smallestWindow.Width)
	saved.Window.Height = max(saved.Window.Height, smallestWindow.Height)
	return saved
}

func (f *preferenceFile) change(edit func(*remembered)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	saved := f.read()
	edit(&saved)
	text, err := json.MarshalIndent(saved, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(f.path), 0o700)
	}
	if err == nil {
		err = os.WriteFile(f.path, text, 0o600)
	}
	if err != nil {
		return fault.New(fault.Unavailable, "cannot write %s", f.path).WithCause(err).WithID("file.unwritable")
	}
	return nil
}

// Preferences returns what was last saved.
func (w *Window) Preferences() Preferences { return w.preferences.read().Preferences }

// SavePreferences keeps the page's choices.
func (w *Window) SavePreferences(preferences Preferences) error {
	return w.preferences.change(func(saved *remembered) { saved.Preferences = preferences })
}

func (w *Window) rememberSize() {
	size := w.system.Size()
	_ = w.preferences.change(func(saved *remembered) { // the window is closing: there is nobody left to tell
		saved.Window.Maximised = size.Maximised
		if !size.Maximised {
			saved.Window = size
		}
	})
}

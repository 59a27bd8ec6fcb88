package desktop

import (
	"os"
	"testing"
)

// fixedSystem has only a size. The browser tests use the real window.
type fixedSystem struct {
	system
	size WindowSize
}

func (s *fixedSystem) Size() WindowSize { return s.size }

func TestASearchCancelsOnlyTheLastOfItsKind(t *testing.T) {
	user := newWindow(t.Context(), App{}, nil).user
	older, other, newer := user.SearchContext("log"), user.SearchContext("tree"), user.SearchContext("log")
	if older.Err() == nil || other.Err() != nil || newer.Err() != nil {
		t.Errorf("got %v, %v and %v", older.Err(), other.Err(), newer.Err())
	}
}

func TestTheWindowKeepsItsSizeAndChoices(t *testing.T) {
	dir, screen := t.TempDir(), &fixedSystem{}
	window := newWindow(t.Context(), App{Dir: dir}, screen)
	if err := os.WriteFile(window.preferences.path, []byte(`{"window": {"wid`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := window.preferences.read().Window; got != firstWindow {
		t.Errorf("a damaged file gives %+v", got)
	}
	screen.size = WindowSize{Width: 1000, Height: 700}
	window.rememberSize()
	choices := Preferences{Theme: "dark", Page: "logs"}
	if err := window.SavePreferences(choices); err != nil {
		t.Fatal(err)
	}
	screen.size = WindowSize{Width: 1920, Height: 1080, Maximised: true}
	window.rememberSize()
	want := remembered{choices, WindowSize{Width: 1000, Height: 700, Maximised: true}}
	if got := newWindow(t.Context(), App{Dir: dir}, screen).preferences.read(); got != want {
		t.Errorf("the next run gets %+v, want %+v", got, want)
	}
}

func TestTheFirstFormatOfPreferencesIsRead(t *testing.T) {
	want := remembered{
		Preferences{Theme: "dark", Language: "de-DE", Page: "logs", Listen: "127.0.0.1:9000", GuideDone: true},
		WindowSize{Width: 1000, Height: 700, Maximised: true},
	}
	if got := newWindow(t.Context(), App{Dir: "testdata/format1"}, nil).preferences.read(); got != want {
		t.Errorf("got %+v", got)
	}
}

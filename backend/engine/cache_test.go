package engine

import (
	"maps"
	"slices"
	"testing"
)

func TestASessionSeesOneValueForEachKey(t *testing.T) {
	var cache Cache[string, int]
	first, second := cache.View(), cache.View()
	first.Add("a", 1)
	first.Add("unused", 1)
	second.Add("a", 2)
	cache.Clear()
	third := cache.View()
	if missing := third.Missing([]string{"a", "b", "a"}); !slices.Equal(missing, []string{"a", "b"}) {
		t.Errorf("after Clear, %v are missing", missing)
	}
	third.Add("a", 3)
	second.Use("a")
	second.Use("a")
	if used := maps.Collect(second.Used()); !maps.Equal(used, map[string]int{"a": 1}) || second.UsedCount() != 1 {
		t.Errorf("used %v", used)
	}
}

func TestAFullCacheStartsAgain(t *testing.T) {
	var cache Cache[int, int]
	view := cache.View()
	for key := range maxCached + 1 {
		view.Add(key, key)
	}
	_, keptForSession := view.Peek(0)
	_, keptForNext := cache.View().Peek(0)
	if !keptForSession || keptForNext {
		t.Errorf("kept for the session: %v, for the next: %v", keptForSession, keptForNext)
	}
}

package audit

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
)

func TestTextIsFoundInEverySpanAndInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	log, _ := fresh(t)
	const records = 4*longestSpan + 1
	want := []int64{records, 2*longestSpan + 1, 2 * longestSpan, 1}
	for id := int64(1); id <= records; id++ {
		record := &Record{SQL: "hay"}
		if slices.Contains(want, id) {
			record.SQL = "a Needle"
		}
		must(t, log.Append(t.Context(), record))
	}
	filter := Filter{Text: "needle"}
	found, err := log.List(t.Context(), filter, 10)
	must(t, err)
	stats, err := log.Stats(t.Context(), filter)
	must(t, err)
	if !slices.EqualFunc(found, want, func(r Record, id int64) bool { return r.ID == id }) || stats.Records != int64(len(want)) {
		t.Errorf("found %+v, and counted %d", found, stats.Records)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := log.List(cancelled, Filter{Text: "absent"}, 10); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled search gave %v", err)
	}
}

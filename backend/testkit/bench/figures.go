package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// samples are times in milliseconds.
type samples []float64

func (s *samples) add(d time.Duration) { *s = append(*s, ms(d)) }

func (s samples) median() float64 { return s.quantile(0.5) }

func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// figure gives three significant digits, or a whole number.
func figure(value float64) string {
	if value >= 100 || value == math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', min(3, 2-int(math.Floor(math.Log10(value)))), 64)
}

// table is filled a cell at a time, and prints as Markdown. Rows and columns keep the order of their first use.
type table struct {
	title         string
	rows, columns []string
	cells         map[[2]string]string
}

func newTable(title string) *table { return &table{title: title, cells: map[[2]string]string{}} }

func (t *table) set(row, column, text string) {
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	t.cells[[2]string{row, column}] = text
}

func (t *table) print() {
	fmt.Printf("\n| %s | %s |\n", t.title, strings.Join(t.columns, " | "))
	fmt.Printf("|---|%s\n", strings.Repeat("--:|", len(t.columns)))
	for _, row := range t.rows {
		line := "| " + row + " |"
		for _, column := range t.columns {
			line += " " + t.cells[[2]string{row, column}] + " |"
		}
		fmt.Println(line)
	}
}

// procField reads a "name: value" line. It is empty once the process has gone.
func procField(path, name string) string {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func firstWord(path string) string {
	content, _ := os.ReadFile(path)
	word, _, _ := strings.Cut(string(content), " ")
	return word
}

func load() string { return firstWord("/proc/loadavg") }

// peakMB is the most that a process has had resident. The figure that wait gives would count its parent's too.
func peakMB(pid int) float64 { return statusMB(pid, "VmHWM") }

// privateMB leaves out the pages of the program's file, which processes share and the kernel can drop.
func privateMB(pid int) float64 { return statusMB(pid, "RssAnon") }

func statusMB(pid int, name string) float64 {
	kB, _ := strconv.ParseFloat(strings.TrimSuffix(procField(fmt.Sprintf("/proc/%d/status", pid), name), " kB"), 64)
	return math.Round(kB * 1024 / 1e6)
}

// cpuTime is how long the threads of a process have run.
func cpuTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		nanoseconds, _ := strconv.ParseInt(firstWord(thread), 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total
}

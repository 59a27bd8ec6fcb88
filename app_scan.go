package main

import "drawbridge/backend/policy"

// Suggestion is a shield that the scan proposes.
type Suggestion struct {
	Shield  policy.Shield `json:"shield"`
	Kind    string        `json:"kind"`
	Matched int           `json:"matched"` // sampled values of that shape; zero when only the name speaks for it
}

// ScanResult holds no value from the database.
type ScanResult struct {
	Suggestions []Suggestion `json:"suggestions"`
	Unread      []string     `json:"unread"` // the tables that could not be sampled
}

// Scan changes nothing.
func (a *App) Scan(connection, role string) (ScanResult, error) {
	panic("local only")
}

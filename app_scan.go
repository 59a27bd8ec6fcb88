package main

import "drawbridge/backend/admin"

// Scan suggests shields, and changes nothing. Its result holds no value from the database.
func (a *App) Scan(connection, role string) (admin.ScanResult, error) {
	stores, err := a.shown()
	if err != nil {
		return admin.ScanResult{}, err
	}
	return stores.Scan(a.scan.begin(a.ctx), connection, role)
}

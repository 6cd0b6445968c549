package state

import "path/filepath"

// LastRun is what @failed and @lost select. Hosts are listed by roster.Host.Key,
// so a new instance that took over a name is not retried in the old one's place.
type LastRun struct {
	Header
	Failed []string `json:"failed"`
	Lost   []string `json:"lost"`
}

// LastRunPath returns where the last run of an inventory is recorded.
func LastRunPath(dir, inventory string) string {
	return filepath.Join(dir, "last-run", Key(inventory)+".json")
}

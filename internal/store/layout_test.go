package store

import "testing"

// If this test fails, the records that users already have would no longer be found.
// Each hash is the first 12 bytes of the SHA-256 of its parts, joined by NUL bytes.
func TestKeysNeverChange(t *testing.T) {
	s := Open("/state", FleetName{Name: "/etc/roster", AsGiven: "/etc/roster/config.yaml"})
	host := instance("web", "i-1").Identity()
	const schedule = "schedule/82b1f2e23cb9b4d77ddbe01b"
	tests := []struct {
		slot Slot
		want string
	}{
		{s.WorkingUser(host, []string{"admin", "ubuntu"}), "users/39af44e81f7d8b5fc471fc7a.json"},
		{s.SyncSources("/out", "*", []string{"b", "a"}), "sync/8007ff9bb66f79c0a46e49e5.json"},
		{s.SyncStamp("/out"), "sync-stamps/a5bcd92e5ab3b071d95f7c84.json"},
		{s.lastRunSlot(s.runsName()), "last-run/82b1f2e23cb9b4d77ddbe01b.json"},
		{s.Clocks(), "schedule/1aa27d0436decbca3b7c655e/clocks.json"},
		{s.jobResultSlot(host, "backup"), schedule + "/results/c8c46106c3c6c91013c0ef5c.json"},
		{s.Claims(), "claims/claims.json"},
		{s.LockedHosts("l1"), "claims/locks/l1.json"},
	}
	for _, tt := range tests {
		if tt.slot.key != tt.want {
			t.Errorf("got the key %s, want %s", tt.slot.key, tt.want)
		}
	}
	if got, want := s.runsFolder(s.RunsKey()), "/state/runs/82b1f2e23cb9b4d77ddbe01b"; got != want {
		t.Errorf("got the runs folder %s, want %s", got, want)
	}
}

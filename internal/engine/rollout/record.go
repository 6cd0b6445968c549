package rollout

import "github.com/cloudroster/roster/internal/store/journal"

// unknownBootID is how the journal stores [HostRun.Down]. The journal's format has no field for that,
// but its readers treat any host with a boot id as one that may be down.
const unknownBootID = "unknown"

// Restore sets the host's state from a journal entry, in order to resume it.
func (r *HostRun) Restore(entry journal.Entry) {
	r.Entry = entry
	r.Down = !r.started() && entry.Boot == unknownBootID
	if r.Down {
		r.Boot = ""
	}
}

// storedEntry returns the host's state as the journal stores it. It is the reverse of Restore.
func (r *HostRun) storedEntry() journal.Entry {
	entry := r.Entry
	if r.Down {
		entry.Boot = unknownBootID
	}
	return entry
}

// Record adds the host's state to the journal. It does not wait for the disk.
func (r *HostRun) Record() { r.Recorder.Add(r.storedEntry()) }

// recordAndSync writes the host's state to disk. If it returns an error,
// the caller must not begin the action that the entry announces.
func (r *HostRun) recordAndSync() error {
	r.Record()
	if !r.Recorder.Sync() {
		return errInterrupted
	}
	return nil
}

// RecordMade records on disk that a copy is about to create its remote folder.
func (r *HostRun) RecordMade(c journal.Copy) error {
	r.Made = c
	return r.recordAndSync()
}

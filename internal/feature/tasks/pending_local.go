package tasks

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cloudroster/roster/internal/store/state"
	"github.com/cloudroster/roster/roster"
)

// Versions 1 and 2 kept a host's pending handlers in the state folder. An apply moves them to the host.

// localV2 lists each pending handler as "ENV/TASK WATCHID".
type localV2 struct {
	state.Header
	Steps []string `json:"steps"`
}

// FormatVersion implements state.Record.
func (*localV2) FormatVersion() int { return 2 }

// localV1 is the same, under another name: it knew an instance by its id alone, and a machine by its name.
type localV1 struct{ localV2 }

// FormatVersion implements state.Record.
func (*localV1) FormatVersion() int { return 1 }

// localKey splits a handler's key into its task, and its watchID with the paths in that.
var localKey = regexp.MustCompile(`^(.*?) (([/~].*) #\d+)$`)

// readLocal returns a marker for each handler in a host's local records, and the paths of those records.
func readLocal(stateDir, inventory string, h *roster.Host) (markers []*marker, paths []string, _ error) {
	var keys []string
	var v2 localV2
	paths = append(paths, filepath.Join(stateDir, "owed", state.HostKey(h.Identity(), inventory)+".json"))
	if _, err := state.Read(paths[0], &v2); err != nil {
		return nil, nil, err
	}
	for _, name := range state.Names(inventory) {
		var v1 localV1
		path := filepath.Join(stateDir, "due", state.Key(name, cmp.Or(h.InstanceID(), h.Name))+".json")
		if _, err := state.Read(path, &v1); err != nil {
			return nil, nil, err
		}
		keys = append(keys, v1.Steps...)
		paths = append(paths, path)
	}
	for _, key := range append(keys, v2.Steps...) {
		if parts := localKey.FindStringSubmatch(key); parts != nil {
			markers = append(markers, &marker{Task: parts[1], Watch: parts[2], Files: strings.Fields(parts[3])})
		}
	}
	return markers, paths, nil
}

// Package journal records each run as it happens, so that the record is true even if roster is killed.
//
// A journal is a file of JSON lines: a summary, what the run is about, its plan, and then
// an [Entry] each time that a host moves on. A host's last entry says where it stands.
package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

const version = 1

// A summary is the first line. It has a fixed width, so that it can be rewritten in place when the run ends.
type summary struct {
	Version int `json:"version"`
	// Incomplete is set if an entry could not be written. Nothing in the file can then be relied on.
	Incomplete bool `json:"incomplete,omitempty"`
	// Counts holds only while the file has this Size. They save a listing from reading every entry.
	Size   int64                 `json:"size,omitempty"`
	Counts map[sshrun.Status]int `json:"counts,omitempty"`
}

const summaryWidth = 200

func (s summary) line() []byte {
	return fmt.Appendf(nil, "%-*s\n", summaryWidth-1, bytes.TrimSpace(line(s)))
}

// Summary is the second line: what a listing shows of a run.
type Summary struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	User   string    `json:"user"`
	Target string    `json:"target"`
	Work   string    `json:"work"`
}

// A Plan is the third line: what the run set out to do.
type Plan struct {
	Hosts []Member     `json:"hosts"`
	Waves []waves.Wave `json:"waves"`
	// Stages are those that each host goes through, after its login.
	Stages []Stage `json:"stages"`
	// Durable is set if the work can be picked up again after it has started.
	Durable bool `json:"durable,omitempty"`
	// Spec is what a run of roster's own was asked to do.
	Spec *spec.Spec `json:"spec,omitempty"`
	// Request is what another program needs in order to resume its run.
	// Earlier releases kept their own command line here: see store.SpecOf.
	Request json.RawMessage `json:"request,omitempty"`
}

// A Member is one host of a run. Its name is only for messages.
type Member struct {
	roster.Identity
	Name string `json:"name"`
	// Address is set for a machine, whose identity is only a name that may be given to another.
	Address string `json:"address,omitempty"`
}

// MemberOf returns the member for a host.
func MemberOf(h *roster.Host) Member {
	m := Member{Identity: h.Identity(), Name: h.Name}
	if h.Instance == nil {
		m.Address = net.JoinHostPort(h.Address, strconv.Itoa(cmp.Or(h.Port, 22)))
	}
	return m
}

// Members returns the members for hosts.
func Members(hosts []*roster.Host) []Member {
	members := make([]Member, len(hosts))
	for i, h := range hosts {
		members[i] = MemberOf(h)
	}
	return members
}

// A Run is a journal as it was read.
type Run struct {
	Summary
	Plan
	// Entries holds the latest entry of each host.
	Entries []Entry
	// Running is set if some process is still at work on it.
	Running bool
	// Changed is when it was last added to.
	Changed time.Time
}

// Counts returns how many hosts have each status.
func (r *Run) Counts() map[sshrun.Status]int {
	counts := map[sshrun.Status]int{}
	for _, e := range r.Entries {
		counts[e.Status()]++
	}
	return counts
}

func line(record any) []byte {
	encoded, _ := json.Marshal(record) // these records hold nothing that JSON cannot
	return append(encoded, '\n')
}

// Runs are the journals of one fleet. Get them from the store.
type Runs struct {
	// Dir is the folder that holds them.
	Dir  string
	Last Pointer
	// Aside keeps the runs that are written through this value from becoming the last one.
	Aside bool
}

const extension = ".jsonl"

func (s Runs) path(id string) string { return filepath.Join(s.Dir, id+extension) }

// Scratch returns a folder for the files that a run needs only until it has ended.
func (s Runs) Scratch(id string) string { return filepath.Join(s.Dir, id+".d") }

// NewID returns an id for a run. It has no vowels, so that it spells no word such as "last".
func NewID() string {
	const letters = "0123456789bcdfghjkmnpqrstvwxz"
	id := make([]byte, 8)
	for i := range id {
		id[i] = letters[rand.IntN(len(letters))]
	}
	return string(id)
}

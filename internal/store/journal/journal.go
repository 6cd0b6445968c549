// Package journal records each run as it happens, so that the record is accurate even if roster is killed.
//
// A journal is JSON lines, in a file or in a [Bucket]. It starts with a fixed-width header, a [Summary] and a [Plan].
// An [Entry] is then appended each time that a host makes progress. A host's last entry is its current state.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

const version = 1

// A header is the first line. It has a fixed width, so that it can be rewritten in place when the run ends.
type header struct {
	Version int `json:"version"`
	// Incomplete is set if an entry could not be written. Nothing in the file can then be relied on.
	Incomplete bool `json:"incomplete,omitempty"`
	// Behind is set while the entries of a Required journal cannot be written.
	Behind bool `json:"behind,omitempty"`
	// Counts saves [Runs.List] from reading every entry. It is valid only while the file's length equals Size.
	Size   int64                 `json:"size,omitempty"`
	Counts map[sshrun.Status]int `json:"counts,omitempty"`
}

const headerWidth = 200

// encode returns the header's line, padded with spaces to headerWidth.
func (h header) encode() []byte {
	return fmt.Appendf(nil, "%-*s\n", headerWidth-1, bytes.TrimSpace(encodeLine(h)))
}

// A Summary is the second line: what "roster history" shows of a run.
type Summary struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	User   string    `json:"user"`
	Target string    `json:"target"`
	Work   string    `json:"work"`
	// Actor is the person whose run it is, and Machine is where they started it.
	Actor   string `json:"actor,omitempty"`
	Machine string `json:"machine,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// Rollout is set if the run locks its hosts.
	Rollout bool `json:"rollout,omitempty"`
}

// A Plan is the third line: what the run set out to do.
type Plan struct {
	Hosts []Member     `json:"hosts"`
	Waves []waves.Wave `json:"waves"`
	// Stages lists the stages that each host goes through after its login.
	Stages []Stage `json:"stages"`
	// Durable is set if the work can be resumed after it has started.
	Durable bool `json:"durable,omitempty"`
	// Spec is what the run was asked to do. It is nil if another program started the run.
	Spec *spec.Spec `json:"spec,omitempty"`
	// Request is where earlier releases stored their command line. See store.SpecOf.
	Request json.RawMessage `json:"request,omitempty"`
}

// A Member is one host of a run. Its name is only for messages.
type Member struct {
	roster.Identity
	Name string `json:"name"`
	// Address is set for a machine. Its identity is only a name, which may later be given to a different machine.
	Address string `json:"address,omitempty"`
}

// MemberOf returns the member for a host.
func MemberOf(h *roster.Host) Member {
	m := Member{Identity: h.Identity(), Name: h.Name}
	if h.IsMachine() {
		m.Address = net.JoinHostPort(h.Address, strconv.Itoa(netname.Port(h.Port)))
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
	// History holds, for each host, every stage that it has entered, in order.
	History [][]StageRun
	// Running is set if a process is still working on the run, and Abandoned if the run may not be resumed.
	Running, Abandoned bool
	// Silence is set if that process is overdue with a sign of life. It is the time since the last.
	Silence time.Duration
	// Behind is set if hosts may have passed later stages than their entries say, because the disk was full.
	Behind bool
	// Changed is when the journal was last written.
	Changed time.Time

	// size is the total length of the journal's valid lines.
	size int64

	// These are as in the head of a journal in a bucket.
	runner      string
	unconfirmed bool
}

// HadInput reports whether the run's command may have been given input.
func (p Plan) HadInput() bool {
	return p.Spec != nil && p.Spec.Work.CommandOrZero().Stdin || bytes.Contains(p.Request, []byte("stdin"))
}

// AssumeEnded makes the run look as it does once its process has died.
func (r *Run) AssumeEnded() {
	r.Running = false
	for i, e := range r.Entries {
		if r.unconfirmed && e.Time.IsZero() {
			r.Entries[i] = r.unconfirmedEntry(i)
		}
	}
}

// Counts returns how many hosts have each status.
func (r *Run) Counts() map[sshrun.Status]int {
	counts := map[sshrun.Status]int{}
	for _, e := range r.Entries {
		counts[e.Outcome(r.Running).Status]++
	}
	return counts
}

func encodeLine(record any) []byte {
	encoded, _ := json.Marshal(record) // every type in a journal can be encoded
	return append(encoded, '\n')
}

package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A Run is the hosts of a recorded run that were not ok.
type Run struct {
	// Failed hosts failed, timed out, were unreachable or were skipped. The outcome on Lost hosts is unknown.
	Failed, Lost Hosts
}

// Hosts is a set of recorded hosts.
type Hosts struct {
	// Names are those that the hosts had at the time.
	Names []string

	byIdentity map[roster.Identity]string
	byOldKey   state.OldKeys[string]
}

// Find returns the name under which a host is in the set, or "" if it is not.
func (s Hosts) Find(h *roster.Host) string {
	if names := s.byOldKey.Of(h); len(names) > 0 {
		return names[0]
	}
	return s.byIdentity[h.Identity()]
}

// Read reads the record at path. The error wraps fs.ErrNotExist if there is none.
func Read(path string) (*Run, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var first struct {
		header
		// Version 1 was this one object, with hosts as NAME-INSTANCEID.
		Failed, Lost []string
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	if err := decoder.Decode(&first); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	switch first.Version {
	case 1:
		return &Run{Failed: oldHosts(first.Failed), Lost: oldHosts(first.Lost)}, nil
	case version:
		run, err := replay(first.Hosts, content[decoder.InputOffset():])
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", path, err)
		}
		return run, nil
	}
	return nil, fmt.Errorf("%s has format version %d, and this roster reads versions up to %d", path, first.Version, version)
}

func oldHosts(keys []string) Hosts {
	s := Hosts{Names: keys}
	for _, key := range keys {
		s.byOldKey.Add(key, key)
	}
	return s
}

func replay(hosts []member, events []byte) (*Run, error) {
	statuses := make([]sshrun.Status, len(hosts))
	for line := range bytes.Lines(bytes.TrimLeft(events, "\n")) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // a write that was cut short
		}
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		if e.Host < 0 || e.Host >= len(hosts) {
			return nil, fmt.Errorf("it has no host %d", e.Host)
		}
		statuses[e.Host] = e.Status
	}
	run := new(Run)
	for i, host := range hosts {
		switch statuses[i] {
		case sshrun.OK:
		case sshrun.Lost:
			run.Lost.add(host)
		default:
			run.Failed.add(host)
		}
	}
	return run, nil
}

func (s *Hosts) add(host member) {
	if s.byIdentity == nil {
		s.byIdentity = map[roster.Identity]string{}
	}
	s.Names, s.byIdentity[host.Identity] = append(s.Names, host.Name), host.Name
}

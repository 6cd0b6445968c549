// Package format writes hosts for other tools, and reads rosters back.
//
// Whoever can tag an instance controls its text, and Salt and Ansible both run
// templates over their inventories. In every format here that text is never
// evaluated: it reads back unchanged, or it is left out with a warning. The
// same hosts always give the same bytes.
package format

import (
	"bufio"
	"fmt"
	"io"

	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/roster"
)

// A Format names a kind of file.
type Format string

// The formats that [Write] produces. [Read] takes the first two.
const (
	Salt      Format = "salt"
	JSON      Format = "json"
	Ansible   Format = "ansible"
	SSHConfig Format = "ssh-config"
)

// Names returns the name of every format.
func Names() []string {
	return []string{string(Salt), string(JSON), string(Ansible), string(SSHConfig)}
}

// Parse returns the format of that name.
func Parse(name string) (Format, error) {
	switch f := Format(name); f {
	case Salt, JSON, Ansible, SSHConfig:
		return f, nil
	}
	return "", fmt.Errorf("unknown format %q; %s", name, spelling.Suggest(name, Names()))
}

// Options adjust what [Write] produces. The zero value is usable.
type Options struct {
	// GroupBy lists facts that each give Ansible a group for every value.
	GroupBy []string
	// Config, if set, keeps instances from taking the Ansible names of its
	// groups, providers and profiles, even of those that have no host.
	Config *roster.Config
	// PinsFile, if set, makes the consumer check instances' host keys against that file.
	PinsFile string
	// TunnelCommand returns the arguments of a program that opens a host's
	// tunnel. Hosts with a tunnel cannot be written without it.
	TunnelCommand func(h *roster.Host) []string
	// Warn is told what had to be left out.
	Warn func(message string)
}

const signature = "# Written by roster.\n"

// Write writes hosts in the given format. On an error, part may have been written.
func Write(w io.Writer, f Format, hosts []*roster.Host, o Options) error {
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	write := map[Format]func(*bufio.Writer, []*roster.Host, Options) error{
		Salt: writeSalt, JSON: writeJSON, Ansible: writeAnsible, SSHConfig: writeSSHConfig,
	}[f]
	if write == nil {
		_, err := Parse(string(f))
		return err
	}
	// It keeps its first error for Flush, so the writers need not check each write.
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffered, hosts, o); err != nil {
		return err
	}
	return buffered.Flush()
}

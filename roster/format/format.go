// Package format writes hosts as a Salt roster, an Ansible inventory, an ssh config or JSON.
//
// Whoever can tag an instance controls its name and tags, and both Salt and Ansible evaluate templates in their
// inventories. No format here lets that text be evaluated: it either reaches the other tool unchanged, or is left out
// with a warning. The same hosts always give the same bytes.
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

// The formats that [Write] produces. roster can read the first two back as a roster file.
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
	return "", unknownFormat(name)
}

func unknownFormat(name string) error {
	return fmt.Errorf("unknown format %q; %s", name, spelling.Suggest(name, Names()))
}

// Options adjust what [Write] produces. The zero value is usable.
type Options struct {
	// GroupBy lists facts that each give Ansible a group for every value.
	GroupBy []string
	// Config, if set, keeps instances from taking the Ansible names of its
	// groups, providers and profiles, even of those that have no host.
	Config *roster.Config
	// PinsFile, if set, is the file of pinned host keys. The other tool then checks instances' host keys against it.
	PinsFile string
	// TunnelCommand returns the arguments of a program that opens a host's
	// tunnel. Hosts with a tunnel cannot be written without it.
	TunnelCommand func(h *roster.Host) []string
	// Warn, if set, is called for each thing that had to be left out or renamed.
	Warn func(message string)
}

const signature = "# Written by roster.\n"

// Write writes hosts in the given format. If it returns an error, the output may be incomplete.
func Write(w io.Writer, f Format, hosts []*roster.Host, o Options) error {
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	var write func(*bufio.Writer, []*roster.Host, Options) error
	switch f {
	case Salt:
		write = writeSalt
	case JSON:
		write = writeJSON
	case Ansible:
		write = writeAnsible
	case SSHConfig:
		write = writeSSHConfig
	default:
		return unknownFormat(string(f))
	}
	// A bufio.Writer keeps its first error for Flush, so the format functions need not check each write.
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffered, hosts, o); err != nil {
		return err
	}
	return buffered.Flush()
}

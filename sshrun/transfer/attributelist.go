package transfer

import (
	"context"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/sshrun"
)

var listAttributesScript = script("list_attributes")

// withOtherAttributes returns the replacements whose staged file may lack something that the old file has. Most files
// have no attributes, or only the ACL and the SELinux label that any new file in their folder gets.
func (f *Files) withOtherAttributes(ctx context.Context, replaced []*replacement) (rest []*replacement) {
	sequence := sshrun.Sequence{Functions: listAttributesScript, As: f.as, Helper: true}
	groups := groupForListing(replaced)
	for _, group := range groups {
		sequence.Steps = append(sequence.Steps, group.steps()...)
	}
	_, _ = f.conn.RunSequence(ctx, sequence) // a group whose output is incomplete is returned whole
	for _, group := range groups {
		rest = append(rest, group.evaluate()...)
	}
	return rest
}

// A listingGroup is as many replacements as fit on one command line.
type listingGroup struct {
	replaced []*replacement
	// These receive the output of the functions in list_attributes.sh.
	attributes, linkCounts capped.Buffer
}

func groupForListing(replaced []*replacement) (groups []*listingGroup) {
	const maxArgumentBytes = 64 << 10 // half of what every Linux allows
	size := 0
	for _, r := range replaced {
		size += len(r.path) + len(r.tempPath)
		if len(groups) == 0 || size > maxArgumentBytes {
			groups = append(groups, new(listingGroup))
			size = len(r.path) + len(r.tempPath)
		}
		last := groups[len(groups)-1]
		last.replaced = append(last.replaced, r)
	}
	return groups
}

// steps returns the commands that list each old file, followed by its staged file.
// They succeed even on a host that lacks the programs, where their output is then incomplete.
func (g *listingGroup) steps() []sshrun.Step {
	const maxOutput = 1 << 20
	g.attributes.Limit = maxOutput
	g.linkCounts.Limit = maxOutput
	var pairs, olds []string
	for _, r := range g.replaced {
		pairs = append(pairs, r.path, r.tempPath)
		olds = append(olds, r.path)
	}
	return []sshrun.Step{
		{Line: "list_attributes " + shellescape.QuoteCommand(pairs), Stdout: &g.attributes},
		{Line: "count_links " + shellescape.QuoteCommand(olds), Stdout: &g.linkCounts},
	}
}

// evaluate records a report for each file that needs nothing copied, and returns the other files.
// It returns all of them unless the output is exactly as expected.
func (g *listingGroup) evaluate() (rest []*replacement) {
	listed := parseAttributeList(string(g.attributes.Bytes))
	linkCounts := strings.Fields(string(g.linkCounts.Bytes))
	if len(listed) != 2*len(g.replaced) || len(linkCounts) != len(g.replaced) {
		return g.replaced
	}
	for i, r := range g.replaced {
		if old, staged := listed[2*i], listed[2*i+1]; old.isKnownToEqual(staged) {
			r.record(attributeReport{linkCount: linkCounts[i], result: "kept"})
		} else {
			rest = append(rest, r)
		}
	}
	return rest
}

// listedAttributes are what tar lists of one regular file.
type listedAttributes struct {
	// flag follows the file's mode. It is a space if the file has no attributes of any kind.
	flag       byte
	acl, label string
	// names are the names of the extended attributes. tar does not list their values.
	names []string
}

// parseAttributeList parses the output of list_attributes. It returns nil if any line is not as expected.
//
//	-rw-r--r--+ 0/0               2 2026-01-02 03:04 /etc/motd
//	  a: user::rw-,user:1001:r--,group::r--,mask::r--,other::r--
//	  s: system_u:object_r:etc_t:s0
//	  x: 44 system.posix_acl_access
//	status 0
func parseAttributeList(output string) (listed []listedAttributes) {
	const modeLength = len("-rw-r--r--")
	output, isComplete := strings.CutSuffix(output, "\nstatus 0\n")
	if !isComplete {
		return nil
	}
	for line := range strings.SplitSeq(output, "\n") {
		if strings.HasPrefix(line, "-") && len(line) > modeLength {
			listed = append(listed, listedAttributes{flag: line[modeLength]})
			continue
		}
		if len(listed) == 0 {
			return nil
		}
		file := &listed[len(listed)-1]
		switch kind, value, _ := strings.Cut(line, ": "); kind {
		case "  a":
			file.acl = value
		case "  s":
			file.label = value
		case "  x":
			_, name, _ := strings.Cut(value, " ") // after the size
			file.names = append(file.names, name)
		default:
			return nil
		}
	}
	return listed
}

// isKnownToEqual reports whether two files have the same attributes, and none whose value was not listed.
func (a listedAttributes) isKnownToEqual(b listedAttributes) bool {
	return a.isFullyListed() && b.isFullyListed() && a.acl == b.acl && a.label == b.label
}

func (a listedAttributes) isFullyListed() bool {
	isUnlisted := func(name string) bool {
		isListed := name == "system.posix_acl_access" && a.acl != "" || name == "security.selinux" && a.label != ""
		return !isListed
	}
	flagIsExplained := a.flag == ' ' || len(a.names) > 0
	return flagIsExplained && !slices.ContainsFunc(a.names, isUnlisted)
}

package ansible

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// A Gap is an entry that is missing from the config.
type Gap struct {
	roster.Origin
	Reason string
	// Entry is how it was written, or "" if it may hold a secret.
	Entry string
}

func (g Gap) String() string { return g.Origin.String() + ": " + g.Reason }

// gap records that d is not translated.
func (f *file) gap(d *tree.Node, format string, args ...any) {
	g := Gap{Origin: d.Origin, Reason: escape.Line(fmt.Sprintf(format, args...))}
	if !mayBeSecret(d) {
		g.Entry = d.Key + ": " + d.String()
	}
	f.gaps = append(f.gaps, g)
}

// unknown never repeats the value, since the key may be a secret's, misspelt.
func (f *file) unknown(d *tree.Node, known []string) {
	var dec yamlfile.Decoder
	dec.Unknown(d, known)
	f.gaps = append(f.gaps, Gap{Origin: d.Origin, Reason: escape.Line(errors.Unwrap(dec.Err).Error()) + " (Ansible ignores it too)"})
}

func isSecretName(name string) bool {
	return redact.IsSecretName(name) && !strings.HasSuffix(name, "_file") || name == "service_account_contents"
}

func mayBeSecret(d *tree.Node) bool {
	return isSecretName(d.Key) || redact.Credentials(d.Text) != d.Text || slices.ContainsFunc(d.Items, mayBeSecret)
}

// noteAt is for a note about one entry.
func (f *file) noteAt(d *tree.Node, format string, args ...any) {
	f.note(d.Origin.String() + ": " + fmt.Sprintf(format, args...))
}

func (f *file) notesAt(d *tree.Node) func(string) {
	return func(note string) { f.noteAt(d, "%s", note) }
}

func (f *file) gapFor(d *tree.Node, err error) {
	if mayBeSecret(d) { // the reason could quote a part of it
		err = errors.New("it is not plain quoted text")
	}
	f.gap(d, "%s: %v", d.Key, err)
}

var nonWord = regexp.MustCompile(`\W`)

// secretFromEnv stands in for a secret.
// Each gets a new variable: with a shared one, or one that the SDK reads, two accounts would become one.
func (f *file) secretFromEnv(d *tree.Node) scalar {
	name := strings.ToUpper(nonWord.ReplaceAllString("secret_"+f.name+"_"+d.Key, "_"))
	variable := name
	for n := 2; slices.Contains(f.secrets, variable); n++ {
		variable = name + "_" + strconv.Itoa(n)
	}
	f.secrets = append(f.secrets, variable)
	f.noteAt(d, "%s is a secret, so it is not copied; put it in the environment variable %s", d.Key, variable)
	return fromEnv(variable)
}

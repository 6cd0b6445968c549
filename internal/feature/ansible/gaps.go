package ansible

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/roster"
)

// A Gap is an entry of an inventory file that could not be translated, and so is missing from the config.
type Gap struct {
	roster.Origin
	Reason string
	// Entry is the entry's key and value, or "" if they may contain a secret.
	Entry string
}

func (g Gap) String() string { return g.Origin.String() + ": " + g.Reason }

// addGap records that node is not translated.
func (t *translator) addGap(node *tree.Node, format string, args ...any) {
	g := Gap{Origin: node.Origin, Reason: escape.Line(fmt.Sprintf(format, args...))}
	if !mayBeSecret(node) {
		g.Entry = node.Key + ": " + node.String()
	}
	t.out.gaps = append(t.out.gaps, g)
}

// plainKey matches a key that is safe to print. If the space after a colon is missing, a key holds its value.
var plainKey = regexp.MustCompile(`^[\w.-]{1,60}$`)

// noteUnknownKey adds a note for a key that the plugin does not have, and so ignores.
// It leaves out the value, because the key may be a misspelling of a key that holds a secret.
func (t *translator) noteUnknownKey(node *tree.Node, known []string) {
	if !plainKey.MatchString(node.Key) {
		t.noteAt(node, "the plugin ignores this key, and so does roster; a colon needs a space after it")
		return
	}
	note := "the plugin ignores the key " + node.Key + ", and so does roster"
	if nearest := spelling.Closest(node.Key, known); nearest != "" {
		note += fmt.Sprintf("; did you mean %q?", nearest)
	}
	t.noteAt(node, "%s", note)
}

func isSecretName(name string) bool {
	return redact.IsSecretName(name) && !strings.HasSuffix(name, "_file") || name == "service_account_contents"
}

func mayBeSecret(node *tree.Node) bool {
	hasCredentials := redact.Credentials(node.Text) != node.Text
	return isSecretName(node.Key) || hasCredentials || slices.ContainsFunc(node.Items, mayBeSecret)
}

// noteAt adds a note that starts with the file and line of node.
func (t *translator) noteAt(node *tree.Node, format string, args ...any) {
	t.out.note(node.Origin.String() + ": " + fmt.Sprintf(format, args...))
}

func (t *translator) noteFunc(node *tree.Node) func(string) {
	return func(note string) {
		if mayBeSecret(node) { // the note could quote part of the secret
			note = node.Key + " is not a valid expression, so it does nothing in Ansible, nor here"
		}
		t.noteAt(node, "%s", note)
	}
}

// addErrorGap records that node is not translated because of err.
func (t *translator) addErrorGap(node *tree.Node, err error) {
	if mayBeSecret(node) { // err could quote part of the secret
		err = errors.New("it is not plain quoted text")
	}
	t.addGap(node, "%s: %v", node.Key, err)
}

// addFilterGap is like addErrorGap for a filter, and warns that more hosts are listed without it.
func (t *translator) addFilterGap(node *tree.Node, err error) {
	t.addErrorGap(node, fmt.Errorf("%w; without this filter, roster would list more hosts than the plugin did", err))
}

var nonWord = regexp.MustCompile(`\W`)

// secretFromEnv returns a reference to an environment variable, to be written instead of a secret. Each secret gets a
// new variable. With a shared variable, or one that the SDK reads, two providers would silently use the same account.
func (t *translator) secretFromEnv(node *tree.Node) scalar {
	name := strings.ToUpper(nonWord.ReplaceAllString("secret_"+t.provider.name+"_"+node.Key, "_"))
	variable := name
	for n := 2; slices.Contains(t.out.secrets, variable); n++ {
		variable = name + "_" + strconv.Itoa(n)
	}
	t.out.secrets = append(t.out.secrets, variable)
	t.noteAt(node, "%s is a secret, so it is not copied; put it in the environment variable %s", node.Key, variable)
	return fromEnv(variable)
}

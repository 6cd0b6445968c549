package yamlfile

import (
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
)

// An Env resolves the tag !env, and remembers what it gave. The zero value is ready.
type Env struct{ replacements []string }

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// IsVariable reports whether name can follow !env.
func IsVariable(name string) bool { return variableName.MatchString(name) }

// Resolve is for [Tags]. It refuses an empty value too: an empty aws_profile, say, would select another account.
func (e *Env) Resolve(d *tree.Node) error {
	if !IsVariable(d.Text) {
		return d.Origin.Errorf("!env takes the name of a variable, with no $ and no default")
	}
	value, set := os.LookupEnv(d.Text)
	switch {
	case !set:
		return d.Origin.Errorf("the environment variable %s is not set", d.Text)
	case value == "":
		return d.Origin.Errorf("the environment variable %s is empty", d.Text)
	}
	variable := d.Text
	d.Text = value
	e.Note(d, variable)
	return nil
}

// Note marks d as the value of a variable, so that it is treated as a secret.
func (e *Env) Note(d *tree.Node, variable string) {
	e.replacements = append(e.replacements, strconv.Quote(d.Text), "$"+variable)
	d.Origin.Env = variable
}

// Hide returns err, which may be nil, with the variable's name wherever it quotes a value. That may be a secret.
func (e *Env) Hide(err error) error {
	if err == nil || e.replacements == nil {
		return err
	}
	return errors.New(strings.NewReplacer(e.replacements...).Replace(err.Error()))
}

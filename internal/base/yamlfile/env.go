package yamlfile

import (
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
)

// An Env resolves the tag !env. It remembers the values, so that it can hide them in errors.
// The zero Env is ready for use.
type Env struct{ replacements []string }

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// IsVariable reports whether name can follow !env.
func IsVariable(name string) bool { return variableName.MatchString(name) }

// Resolve replaces the variable name in node with the variable's value. Use it as the function for "!env" in [Tags].
// An empty variable is an error, like an unset one: an empty aws_profile, for example, would select another account.
func (e *Env) Resolve(node *tree.Node) error {
	if !IsVariable(node.Text) {
		return node.Origin.Errorf("!env takes the name of a variable, with no $ and no default")
	}
	value, set := os.LookupEnv(node.Text)
	switch {
	case !set:
		return node.Origin.Errorf("the environment variable %s is not set", node.Text)
	case value == "":
		return node.Origin.Errorf("the environment variable %s is empty", node.Text)
	}
	variable := node.Text
	node.Text = value
	e.MarkSecret(node, variable)
	return nil
}

// MarkSecret marks node as the value of a variable, so that it is treated as a secret.
func (e *Env) MarkSecret(node *tree.Node, variable string) {
	e.replacements = append(e.replacements, strconv.Quote(node.Text), "$"+variable)
	node.Origin.Env = variable
}

// Hide returns err with each quoted value from the environment replaced by $VARIABLE, because the value may be a
// secret. err may be nil.
func (e *Env) Hide(err error) error {
	if err == nil || e.replacements == nil {
		return err
	}
	return errors.New(strings.NewReplacer(e.replacements...).Replace(err.Error()))
}

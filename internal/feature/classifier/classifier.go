// Package classifier asks a user's program what a host should have, as Salt's ext_nodes does.
package classifier

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/program"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

const (
	timeout = 30 * time.Second
	atOnce  = 16
	// insideClassifier stops a config that names roster as its own classifier from forking for ever.
	insideClassifier = "ROSTER_CLASSIFYING"
	// answerName stands for a file's name in errors, and in the origin of a parameter.
	answerName = "the classifier's answer"
)

// A Classifier is the config's section "tops". With no command in it, every answer is empty.
type Classifier struct {
	// Mode says how its tasks combine with the top file's: "extend", "first" or "only". "" is "extend".
	Mode string
	// Origin is where the command is set.
	Origin roster.Origin

	command []string
}

// An Answer is what the program printed for one host.
type Answer struct {
	// Env is "" if it names no environment.
	Env     string
	Classes []string
	// Parameters are not checked, since most configs do not use them.
	Parameters *tree.Node
}

// Keys are those of the section "tops".
var Keys = []string{"command", "mode"}

// New reads the section "tops", which may be nil.
func New(tops *tree.Node) (Classifier, error) {
	var dec yamlfile.Decoder
	dec.Keys(tops, Keys...)
	c := Classifier{Mode: dec.Choice(tops.Get("mode"), "extend", "first", "only")}
	d := tops.Get("command")
	if d == nil {
		if c.Mode == "only" {
			dec.Fail(tops, "tops.mode is only, and there is no tops.command")
		}
		return c, dec.Err
	}
	c.Origin = d.Origin
	c.command, _ = shellquote.Split(dec.String(d))
	if len(c.command) == 0 {
		dec.Want(d, "a program and its arguments, with every quote closed")
	} else if strings.Contains(c.command[0], "/") {
		c.command[0] = paths.From(c.workDir(), c.command[0])
	}
	return c, dec.Err
}

func (c Classifier) workDir() string { return filepath.Dir(c.Origin.File) }

// HasCommand reports whether there is a program to ask.
func (c Classifier) HasCommand() bool { return c.command != nil }

// Check returns an error if the program cannot be found.
func (c Classifier) Check() error {
	if !c.HasCommand() {
		return nil
	}
	if _, err := exec.LookPath(c.command[0]); err != nil {
		return c.Origin.Errorf("%w", err)
	}
	return nil
}

// An Error names the hosts for which the program failed.
type Error struct{ error }

// ClassifyAll asks about many hosts at once.
// If the error is an [Error], the answers of the hosts that it names are nil.
func (c Classifier) ClassifyAll(ctx context.Context, hosts []*roster.Host) ([]*Answer, error) {
	answers := make([]*Answer, len(hosts))
	errs := make([]error, len(hosts))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, h := range hosts {
		group.Go(func() error {
			if answer, err := c.Classify(ctx, h); err != nil {
				errs[i] = errors.New(escape.Line(h.Name + ": " + err.Error()))
			} else {
				answers[i] = &answer
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := errors.Join(errs...); err != nil {
		return answers, Error{err}
	}
	return answers, nil
}

// Classify asks about one host.
func (c Classifier) Classify(ctx context.Context, h *roster.Host) (Answer, error) {
	if !c.HasCommand() {
		return Answer{}, nil
	}
	printed, err := c.ask(ctx, h.SharedName())
	dec := yamlfile.Decoder{Err: err}
	dec.Map(printed)
	answer := Answer{Parameters: printed.Get("parameters")}
	if env := printed.Get("environment"); env != nil && env.Kind != tree.Null {
		answer.Env = dec.String(env)
	}
	if classes := printed.Get("classes"); classes != nil && classes.Kind == tree.Map {
		for _, class := range classes.Items {
			answer.Classes = append(answer.Classes, class.Key)
		}
	} else {
		for _, class := range dec.List(classes) {
			answer.Classes = append(answer.Classes, dec.String(class))
		}
	}
	if dec.Err != nil {
		return Answer{}, c.Origin.Errorf("the classifier failed: %w", dec.Err)
	}
	return answer, nil
}

func (c Classifier) ask(ctx context.Context, name string) (*tree.Node, error) {
	if os.Getenv(insideClassifier) == c.Origin.String() {
		return nil, errors.New("it runs roster with this same config, which would never end")
	}
	output, err := program.Program{
		Args:    append(slices.Clone(c.command), name),
		Dir:     c.workDir(),
		Env:     []string{insideClassifier + "=" + c.Origin.String()},
		Timeout: timeout,
	}.Output(ctx, yamlfile.MaxSize)
	if err != nil {
		return nil, err
	}
	content, err := yamlfile.ReadText(answerName, bytes.NewReader(output), yamlfile.MaxSize)
	if err != nil {
		return nil, err
	}
	answer, err := yamlfile.Parse(answerName, content, yamlfile.MaxSize)
	if answer == nil && err == nil {
		return nil, errors.New("it printed nothing; for an unknown host it should print {}")
	}
	return answer, err
}

// Package classifier runs an external node classifier, as Salt's ext_nodes does. This is a user's program
// that is given a host's name, and prints the host's environment, classes (tasks) and parameters as YAML.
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
	timeout       = 30 * time.Second
	maxConcurrent = 16
	// recursionGuardEnv is set in the program's environment. It prevents endless
	// recursion if a config names roster itself as its classifier.
	recursionGuardEnv = "ROSTER_CLASSIFYING"
	// outputName is used in place of a file name in errors, and in the origin of a parameter.
	outputName = "the classifier's answer"
)

// A Classifier runs the command in the config's section "tops". If there is no command, every answer is empty.
type Classifier struct {
	// Mode says how the classifier's tasks combine with the top file's tasks. They come last with "extend" or "",
	// they come first with "first", and they replace the top file's tasks with "only".
	Mode string
	// Origin is where the command is set.
	Origin roster.Origin

	command []string
}

// An Answer is what the program printed for one host.
type Answer struct {
	// Env is "" if the program named no environment.
	Env     string
	Classes []string
	// Parameters are not validated here, because most configs do not use them.
	Parameters *tree.Node
}

// Keys are the keys allowed in the section "tops".
var Keys = []string{"command", "mode"}

// New decodes the section "tops", which may be nil.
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
	var err error
	c.command, err = shellquote.Split(dec.String(d))
	if err != nil || len(c.command) == 0 {
		dec.Want(d, "a program and its arguments, with every quote closed")
	} else if strings.Contains(c.command[0], "/") {
		c.command[0] = paths.From(c.workDir(), c.command[0])
	}
	return c, dec.Err
}

func (c Classifier) workDir() string { return filepath.Dir(c.Origin.File) }

// HasCommand reports whether there is a program to run.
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

// ClassifyAll runs the program for many hosts concurrently. If the error is an [Error],
// the answers are still returned, with nil for each host that failed.
func (c Classifier) ClassifyAll(ctx context.Context, hosts []*roster.Host) ([]*Answer, error) {
	answers := make([]*Answer, len(hosts))
	errs := make([]error, len(hosts))
	var group errgroup.Group
	group.SetLimit(maxConcurrent)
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

// Classify runs the program for one host.
func (c Classifier) Classify(ctx context.Context, h *roster.Host) (Answer, error) {
	if !c.HasCommand() {
		return Answer{}, nil
	}
	output, err := c.run(ctx, h.SharedName())
	dec := yamlfile.Decoder{Err: err}
	dec.Map(output) // this fails unless the output is a map
	answer := Answer{Parameters: output.Get("parameters")}
	if env := output.Get("environment"); env != nil && env.Kind != tree.Null {
		answer.Env = dec.String(env)
	}
	answer.Classes = decodeClasses(&dec, output.Get("classes"))
	if dec.Err != nil {
		return Answer{}, c.Origin.Errorf("the classifier failed: %w", dec.Err)
	}
	return answer, nil
}

// decodeClasses accepts a list of names, or a map whose keys are the names.
func decodeClasses(dec *yamlfile.Decoder, d *tree.Node) (classes []string) {
	if d != nil && d.Kind == tree.Map {
		for _, class := range d.Items {
			classes = append(classes, class.Key)
		}
		return classes
	}
	for _, class := range dec.List(d) {
		classes = append(classes, dec.String(class))
	}
	return classes
}

// run runs the program with a host's name as its last argument, and parses the output.
func (c Classifier) run(ctx context.Context, name string) (*tree.Node, error) {
	if os.Getenv(recursionGuardEnv) == c.Origin.String() {
		return nil, errors.New("it runs roster with this same config, which would never end")
	}
	output, err := program.Program{
		Args:    append(slices.Clone(c.command), name),
		Dir:     c.workDir(),
		Env:     []string{recursionGuardEnv + "=" + c.Origin.String()},
		Timeout: timeout,
	}.Output(ctx, yamlfile.MaxSize)
	if err != nil {
		return nil, err
	}
	content, err := yamlfile.ReadText(outputName, bytes.NewReader(output), yamlfile.MaxSize)
	if err != nil {
		return nil, err
	}
	answer, err := yamlfile.Parse(outputName, content, yamlfile.MaxSize)
	if answer == nil && err == nil {
		return nil, errors.New("it printed nothing; for an unknown host it should print {}")
	}
	return answer, err
}

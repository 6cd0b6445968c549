package tasks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/cloudroster/roster/internal/capped"
	"github.com/cloudroster/roster/internal/paths"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

const (
	defaultEnv        = "base"
	classifierTimeout = 30 * time.Second
	// insideClassifier stops a config that names roster as its own classifier from forking for ever.
	insideClassifier = "ROSTER_CLASSIFYING"
)

// A classifier is a program that answers as Salt's ext_nodes expects.
type classifier struct {
	command []string // nil if there is none
	workDir string
	mode    string
	origin  roster.Origin
}

type classification struct {
	env   string // "" if it names none
	tasks []Ref
}

func decodeClassifier(tops *roster.Data) (classifier, error) {
	var dec yamlfile.Decoder
	dec.Keys(tops, "command", "mode")
	c := classifier{mode: dec.Choice(tops.Get("mode"), "extend", "first", "only")}
	d := tops.Get("command")
	if d == nil {
		if c.mode == "only" {
			dec.Fail(tops, "tops.mode is only, and there is no tops.command")
		}
		return c, dec.Err
	}
	c.origin, c.workDir = d.Origin, filepath.Dir(d.Origin.File)
	c.command, _ = shellquote.Split(dec.String(d))
	if len(c.command) == 0 {
		dec.Want(d, "a program and its arguments, with every quote closed")
	} else if strings.Contains(c.command[0], "/") {
		c.command[0] = paths.From(c.workDir, c.command[0])
	}
	return c, dec.Err
}

func (c classifier) classify(ctx context.Context, h *roster.Host) (classification, error) {
	if c.command == nil {
		return classification{}, nil
	}
	answer, err := c.ask(ctx, h.SharedName())
	dec := yamlfile.Decoder{Err: err}
	dec.Map(answer)
	var result classification
	if env := answer.Get("environment"); env != nil && env.Kind != roster.Null {
		result.env = dec.String(env)
	}
	add := func(name string) {
		result.tasks = append(result.tasks, Ref{cmp.Or(result.env, defaultEnv), name, c.origin})
	}
	if classes := answer.Get("classes"); classes != nil && classes.Kind == roster.Map {
		for _, class := range classes.Items {
			add(class.Key)
		}
	} else {
		for _, class := range dec.List(classes) {
			add(dec.String(class))
		}
	}
	if dec.Err != nil {
		return result, c.origin.Errorf("the classifier failed: %w", dec.Err)
	}
	return result, nil
}

func (c classifier) ask(ctx context.Context, name string) (*roster.Data, error) {
	if os.Getenv(insideClassifier) == c.origin.String() {
		return nil, errors.New("it runs roster with this same config, which would never end")
	}
	ctx, cancel := context.WithTimeout(ctx, classifierTimeout)
	defer cancel()
	stdout, stderr := &capped.Buffer{Limit: yamlfile.MaxSize + 8}, &capped.Buffer{Limit: 500}
	cmd := exec.CommandContext(ctx, c.command[0], append(slices.Clone(c.command[1:]), name)...)
	cmd.Dir, cmd.Env = c.workDir, append(os.Environ(), insideClassifier+"="+c.origin.String())
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, time.Second
	err := cmd.Run()
	said := bytes.TrimSpace(stderr.Bytes)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("no answer within %s", classifierTimeout)
	case err != nil && len(said) > 0:
		return nil, fmt.Errorf("%s: %s", err.Error(), said)
	case err != nil:
		return nil, err
	}
	content, err := yamlfile.ReadText("its answer", bytes.NewReader(stdout.Bytes), yamlfile.MaxSize)
	if err != nil {
		return nil, err
	}
	answer, err := yamlfile.Parse("its answer", content, yamlfile.MaxSize)
	if answer == nil && err == nil {
		return nil, errors.New("it printed nothing; for an unknown host it should print {}")
	}
	return answer, err
}

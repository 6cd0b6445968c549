package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/program"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/sshrun"
)

// onFinishTimeout bounds the command of --on-finish.
const onFinishTimeout = 10 * time.Minute

// An outcome is the summary of a run, as the command of --on-finish reads it.
type outcome struct {
	Version int `json:"version"`
	// ID is "" if the run did not begin.
	ID      string    `json:"id,omitempty"`
	Time    time.Time `json:"time"`
	Seconds float64   `json:"seconds"`
	User    string    `json:"user"`
	Machine string    `json:"machine"`
	Target  string    `json:"target"`
	Work    string    `json:"work"`
	Reason  string    `json:"reason,omitempty"`
	// OK is set if the run began, and every host is ok.
	OK          bool                  `json:"ok"`
	Interrupted bool                  `json:"interrupted,omitempty"`
	Error       string                `json:"error,omitempty"`
	Counts      map[sshrun.Status]int `json:"counts"`
	// NotOK holds the names of the hosts with each status other than ok.
	NotOK        map[sshrun.Status][]string `json:"not_ok,omitempty"`
	OutOfService []string                   `json:"out_of_service,omitempty"`
	Rebooted     []string                   `json:"rebooted,omitempty"`
}

// newOutcome starts the summary of a run, and makes x report the run's id to it.
func (f *Fleet) newOutcome(s *spec.Spec, x *Execution) *outcome {
	o := &outcome{
		Version: 1,
		Time:    time.Now().UTC(),
		User:    f.store.Caller.User,
		Machine: f.store.Caller.Machine,
		Target:  s.Target,
		Work:    s.Work.String(),
		Reason:  s.Rollout.Reason,
		Counts:  map[sshrun.Status]int{},
		NotOK:   map[sshrun.Status][]string{},
	}
	if resume := x.Resume; resume != nil {
		for _, h := range resume.Skipped {
			o.add(h.Name, h.Status, h.OutOfService)
		}
		if done := len(resume.run.Hosts) - len(resume.Hosts) - len(resume.Skipped); done > 0 {
			o.Counts[sshrun.OK] = done
		}
	}
	recorded := x.Watch.Recorded
	x.Watch.Recorded = func(id string) {
		o.ID = id
		if recorded != nil {
			recorded(id)
		}
	}
	return o
}

func (o *outcome) add(name string, status sshrun.Status, outOfService bool) {
	o.Counts[status]++
	if status != sshrun.OK {
		o.NotOK[status] = append(o.NotOK[status], name)
	}
	if outOfService {
		o.OutOfService = append(o.OutOfService, name)
	}
}

func (o *outcome) isOK() bool { return o.Error == "" && len(o.NotOK) == 0 }

// collect returns a function that adds each result to the summary, and passes it on to yield.
func (o *outcome) collect(yield func(Result, error) bool) func(Result, error) bool {
	return func(result Result, err error) bool {
		if err != nil {
			o.Error = err.Error()
		} else {
			o.add(result.Host.Name, result.Status, result.OutOfService)
		}
		if result.Rebooted {
			o.Rebooted = append(o.Rebooted, result.Host.Name)
		}
		return yield(result, err)
	}
}

// NotifyNotStarted runs any command of --on-finish for a run that failed before it reached [Fleet.Execute].
func (f *Fleet) NotifyNotStarted(ctx context.Context, s *spec.Spec, err error) {
	if s.Rollout.OnFinish == "" || s.Work.IsCheck() {
		return
	}
	o := f.newOutcome(s, new(Execution))
	o.Error = err.Error()
	f.runOnFinish(ctx, s, o)
}

// runOnFinish runs the command of --on-finish, even after an interrupt. Its failure does not change the run's results.
func (f *Fleet) runOnFinish(ctx context.Context, s *spec.Spec, o *outcome) {
	o.Seconds = float64(time.Since(o.Time).Milliseconds()) / 1000
	o.Interrupted = ctx.Err() != nil
	o.OK = o.isOK()
	input, _ := json.Marshal(o) // every field can be encoded
	command := program.Program{
		Args:    []string{"/bin/sh", "-c", s.Rollout.OnFinish},
		Dir:     s.Dir,
		Env:     []string{"ROSTER_RUN=" + o.ID},
		Stdin:   bytes.NewReader(append(input, '\n')),
		Timeout: onFinishTimeout,
	}
	var output capped.Message
	if err := command.Run(context.WithoutCancel(ctx), &output, &output); err != nil {
		f.alert(strings.TrimSuffix(fmt.Sprintf("the --on-finish command failed: %v: %s", err, output.String()), ": "))
	}
}

package schedule

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/engine/spec"
)

// Keys returns the keys that a job may have in a file.
func Keys() []string {
	keys := []string{"cron", "every", "timezone", "splay", "command", "apply", "timeout", "sudo", "durable"}
	for _, setting := range spec.Settings {
		keys = append(keys, setting.Key)
	}
	return keys
}

func decodeJob(dec *yamlfile.Decoder, d *tree.Node, extraKeys ...string) *Job {
	dec.Keys(d, append(Keys(), extraKeys...)...)
	text := func(key string) string { return dec.String(d.Get(key)) }
	j := &Job{Name: d.Key, Cron: text("cron"), Every: text("every"), Timezone: text("timezone"), Splay: text("splay")}
	j.Spec.Access.Options.Timeout = text("timeout")
	j.Spec.Sudo.Enabled = dec.Bool(d.Get("sudo"))
	if command := (spec.Command{Line: text("command"), Durable: dec.Bool(d.Get("durable"))}); command.Line != "" || command.Durable {
		j.Spec.Work.Command = &command
	}
	if apply := d.Get("apply"); apply != nil && apply.Kind == tree.List {
		j.Spec.Work.Apply = &spec.Apply{Tasks: dec.Strings(apply)}
	} else if dec.Bool(apply) {
		j.Spec.Work.Apply = new(spec.Apply)
	}
	if err := cmp.Or(decodeRollout(dec, d, &j.Spec.Rollout), j.Check()); err != nil {
		dec.Fail(d, "job %s: %w", d.Key, err)
	}
	return j
}

func decodeRollout(dec *yamlfile.Decoder, job *tree.Node, r *spec.Rollout) error {
	for _, setting := range spec.Settings {
		d := job.Get(setting.Key)
		field := setting.Of(r)
		if d == nil {
			continue
		}
		var text string
		if field.Type() == "bool" {
			text = strconv.FormatBool(dec.Bool(d))
		} else {
			text = dec.String(d)
		}
		if strings.TrimSpace(text) == "" {
			return fmt.Errorf("%s is empty", setting.Key)
		}
		if err := field.Set(text); err != nil {
			return fmt.Errorf("%s: %w", setting.Key, err)
		}
	}
	return nil
}

// node is the reverse of decodeJob.
func (j *Job) node() *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	put := func(key string, value any) {
		if value != "" && value != false {
			n.Content = append(n.Content, yamlfile.Node(key), yamlfile.Node(value))
		}
	}
	put("cron", j.Cron)
	put("every", j.Every)
	put("timezone", j.Timezone)
	put("splay", j.Splay)
	put("command", j.command())
	if len(j.tasks()) > 0 {
		put("apply", j.tasks())
	} else {
		put("apply", j.applies())
	}
	put("timeout", j.Spec.Access.Options.Timeout)
	put("sudo", j.Spec.Sudo.Enabled)
	put("durable", j.durable())
	for _, setting := range spec.Settings {
		field := setting.Of(&j.Spec.Rollout)
		switch number, err := strconv.Atoi(field.String()); {
		case field.Type() == "bool":
			put(setting.Key, field.String() == "true")
		case err == nil && strconv.Itoa(number) == field.String():
			put(setting.Key, number)
		default:
			put(setting.Key, field.String())
		}
	}
	return n
}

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

// decodeJob reads and checks one job, which may have extraKeys as well as the usual keys. Errors are left in dec.
func decodeJob(dec *yamlfile.Decoder, node *tree.Node, extraKeys ...string) *Job {
	dec.Keys(node, append(Keys(), extraKeys...)...)
	text := func(key string) string { return dec.String(node.Get(key)) }
	j := &Job{
		Name:     node.Key,
		Cron:     text("cron"),
		Every:    text("every"),
		Timezone: text("timezone"),
		Splay:    text("splay"),
	}
	j.Spec.Access.Options.Timeout = text("timeout")
	j.Spec.Sudo.Enabled = dec.Bool(node.Get("sudo"))
	command := spec.Command{Line: text("command"), Durable: dec.Bool(node.Get("durable"))}
	if command.Line != "" || command.Durable {
		j.Spec.Work.Command = &command
	}
	if apply := node.Get("apply"); apply != nil && apply.Kind == tree.List {
		j.Spec.Work.Apply = &spec.Apply{Tasks: dec.Strings(apply)}
	} else if dec.Bool(apply) {
		j.Spec.Work.Apply = new(spec.Apply)
	}
	if err := cmp.Or(decodeRollout(dec, node, &j.Spec.Rollout), j.Check()); err != nil {
		dec.Fail(node, "job %s: %w", node.Key, err)
	}
	return j
}

func decodeRollout(dec *yamlfile.Decoder, job *tree.Node, r *spec.Rollout) error {
	for _, setting := range spec.Settings {
		node := job.Get(setting.Key)
		if node == nil {
			continue
		}
		field := setting.Field(r)
		var text string
		if field.Type() == "bool" {
			text = strconv.FormatBool(dec.Bool(node))
		} else {
			text = dec.String(node)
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

// encode is the inverse of decodeJob. It leaves out the keys whose value is empty or false.
func (j *Job) encode() *yaml.Node {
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
		field := setting.Field(&j.Spec.Rollout)
		text := field.String()
		number, err := strconv.Atoi(text)
		isPlainNumber := err == nil && strconv.Itoa(number) == text // "010" must stay a string
		switch {
		case field.Type() == "bool":
			put(setting.Key, text == "true")
		case isPlainNumber:
			put(setting.Key, number)
		default:
			put(setting.Key, text)
		}
	}
	return n
}

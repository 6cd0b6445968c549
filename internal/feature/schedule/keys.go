package schedule

import (
	"strconv"

	"github.com/cloudroster/roster/internal/base/tree"

	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// Keys returns the keys that a job may have in a file.
func Keys() []string {
	return append([]string{"cron", "every", "timezone", "splay", "command", "apply", "timeout", "sudo", "durable"}, rolloutKeys()...)
}

func decodeJob(dec *yamlfile.Decoder, d *tree.Node, extraKeys ...string) *Job {
	dec.Keys(d, append(Keys(), extraKeys...)...)
	text := func(key string) string { return dec.String(d.Get(key)) }
	j := &Job{
		Name: d.Key, Cron: text("cron"), Every: text("every"), Timezone: text("timezone"), Splay: text("splay"),
		Command: text("command"), Timeout: text("timeout"), Sudo: dec.Bool(d.Get("sudo")), Durable: dec.Bool(d.Get("durable")),
		Rollout: map[string]string{},
	}
	if apply := d.Get("apply"); apply != nil && apply.Kind == tree.List {
		j.Apply, j.Tasks = true, dec.Strings(apply)
	} else {
		j.Apply = dec.Bool(apply)
	}
	for _, key := range rolloutKeys() {
		switch value := d.Get(key); {
		case value == nil:
		case key != "reboot":
			j.Rollout[key] = text(key)
		case dec.Bool(value):
			j.Rollout[key] = "true"
		}
	}
	if err := j.Check(); err != nil {
		dec.Fail(d, "job %s: %w", d.Key, err)
	}
	return j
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
	put("command", j.Command)
	if len(j.Tasks) > 0 {
		put("apply", j.Tasks)
	} else {
		put("apply", j.Apply)
	}
	put("timeout", j.Timeout)
	put("sudo", j.Sudo)
	put("durable", j.Durable)
	for _, key := range rolloutKeys() {
		switch number, err := strconv.Atoi(j.Rollout[key]); {
		case key == "reboot":
			put(key, j.Rollout[key] == "true")
		case err == nil && strconv.Itoa(number) == j.Rollout[key]:
			put(key, number)
		default:
			put(key, j.Rollout[key])
		}
	}
	return n
}

package schedule

import (
	"path/filepath"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/job"
)

// ownKeys are the keys that an entry of a schedule has besides those of a job.
var ownKeys = []string{"job", "cron", "every", "timezone", "splay", "start_within"}

// Keys returns the keys that an entry of a schedule may have.
func Keys() []string { return slices.Concat(ownKeys, job.Keys()) }

// decodeJob reads and checks one entry, which may have extraKeys as well as the usual keys. Errors are left in dec.
func decodeJob(dec *yamlfile.Decoder, c *config.Config, node *tree.Node, extraKeys ...string) *Job {
	dir := c.Dir // hooks run there, unless the entry names a job
	name := dec.String(node.Get("job"))
	if named := c.Jobs.Get(name); named != nil {
		dir = paths.Abs(filepath.Dir(named.Origin.File))
		merged := *tree.Merge(named, node, tree.MergeRule{Overwrite: true})
		merged.Key = node.Key
		merged.Origin = node.Origin
		node = &merged
	} else if node.Get("job") != nil {
		_, err := job.Find(c, name)
		dec.Fail(node.Get("job"), "%w", err)
	}
	text := func(key string) string { return dec.String(node.Get(key)) }
	j := &Job{
		Definition:  *job.Decode(dec, node, slices.Concat(ownKeys, extraKeys)...),
		Cron:        text("cron"),
		Every:       text("every"),
		Timezone:    text("timezone"),
		Splay:       text("splay"),
		StartWithin: text("start_within"),
		Instance:    text("instance"),
	}
	j.Spec.Dir = dir
	j.Spec.Work.FromJob = name
	if err := j.Check(); err != nil {
		dec.Fail(node, "job %s: %w", node.Key, err)
	}
	return j
}

// encode returns the keys that "schedule add" can set. It leaves out the keys whose value is empty or false.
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
	put("start_within", j.StartWithin)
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
	put("user", j.Spec.Access.User)
	if port := j.Spec.Access.Port; port != 0 {
		put("port", int(port))
	}
	put("priv", j.Spec.Access.PrivateKey)
	put("target", j.Spec.Target)
	put("instance", j.Instance)
	return n
}

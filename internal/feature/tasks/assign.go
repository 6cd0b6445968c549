package tasks

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/feature/params"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

const defaultEnv = "base"

// An Assignment holds the tasks that the top file and the classifier give one host.
type Assignment struct {
	// Facts are the facts that the tasks were chosen by.
	params.Facts
	// Tasks are in the order in which they are applied.
	Tasks []Ref
	// Undecided are the entries of the top file that may add more tasks, depending on facts that have not been read.
	Undecided []*TopEntry

	// matchErr is set if Tasks cannot be trusted: an entry of the top file matches only because of
	// a typo under "not", or whether an entry matches depends on a fact whose command failed.
	matchErr error
}

// assign works out a host's tasks from the facts that are known so far.
func (l *Library) assign(f params.Facts) Assignment {
	a := Assignment{Facts: f, matchErr: l.checkMatches(f)}
	matching, undecided := l.decider.Decide(f.Host, f.Read)
	a.Undecided = l.applicableEntries(undecided, f)
	var fromTop, fromClassifier []Ref
	for _, entry := range l.applicableEntries(matching, f) {
		fromTop = append(fromTop, entry.Tasks...)
	}
	for _, class := range f.Answer.Classes {
		ref := Ref{Env: cmp.Or(f.Answer.Env, defaultEnv), Name: class, Origin: l.classifier.Origin}
		fromClassifier = append(fromClassifier, ref)
	}
	if l.classifier.Mode == "first" {
		a.Tasks = unique(slices.Concat(fromClassifier, fromTop))
	} else {
		a.Tasks = unique(slices.Concat(fromTop, fromClassifier))
	}
	return a
}

// applicableEntries returns the top file's entries at the given indexes, without those that the classifier rules out.
// It rules out every entry in the mode "only", and the entries of other environments if it names an environment.
func (l *Library) applicableEntries(indexes []int, f params.Facts) (entries []*TopEntry) {
	if l.classifier.Mode == "only" {
		return nil
	}
	for _, i := range indexes {
		if entry := l.top[i]; f.Answer.Env == "" || f.Answer.Env == entry.Env {
			entries = append(entries, entry)
		}
	}
	return entries
}

// checkMatches returns the value for Assignment.matchErr.
func (l *Library) checkMatches(f params.Facts) error {
	if f.Read != nil {
		if err := l.decider.CheckExclusions(f.Host, f.Read, params.IsSystemValue); err != nil {
			return err
		}
	}
	if len(f.Failed) == 0 {
		return nil
	}
	_, dependOnFailed := l.decider.Decide(f.Host, f.Read, f.Failed...)
	if entries := l.applicableEntries(dependOnFailed, f); len(entries) > 0 {
		return entries[0].Origin.Errorf("%w", params.FailedFactError(strings.Join(f.Failed, " or "), "this host's tasks"))
	}
	return nil
}

// Assign returns a host's assignment, as far as it can be determined without logging in.
func (l *Library) Assign(ctx context.Context, h *roster.Host) (Assignment, error) {
	answer, err := l.classifier.Classify(ctx, h)
	return l.assign(l.parameters.InventoryFacts(h, answer)), err
}

// AssignAll is like Assign for many hosts.
// If the error is a classifier.Error, it still returns the assignments of the hosts that did not fail.
func (l *Library) AssignAll(ctx context.Context, hosts []*roster.Host) ([]Assignment, error) {
	answers, err := l.classifier.ClassifyAll(ctx, hosts)
	if answers == nil {
		return nil, err
	}
	all := []Assignment{}
	for i, answer := range answers {
		if answer != nil {
			all = append(all, l.assign(l.parameters.InventoryFacts(hosts[i], *answer)))
		}
	}
	return all, err
}

// assignWithHostFacts reads the host's own facts, and returns its complete assignment, with no undecided entries.
func (l *Library) assignWithHostFacts(
	ctx context.Context, conn *sshrun.Conn, as sshrun.As, known params.Facts,
) (Assignment, error) {
	facts, err := known.ReadFromHost(ctx, conn, as)
	if err != nil {
		return Assignment{}, err
	}
	return l.assign(facts), nil
}

// Inspect logs in to a host, reads its facts as an apply would, and returns its complete assignment.
// It changes nothing on the host.
func (l *Library) Inspect(ctx context.Context, s *fleet.Session) (Assignment, error) {
	a, err := l.Assign(ctx, s.Host)
	if err != nil {
		return Assignment{}, err
	}
	conn, err := s.Conn(ctx)
	if err != nil {
		return Assignment{}, err
	}
	a, err = l.assignWithHostFacts(ctx, conn, s.HostAs(), a.Facts)
	if err := cmp.Or(err, a.matchErr); err != nil {
		return Assignment{}, err
	}
	return a, nil
}

// selectTasks returns the named tasks, whether or not they are assigned, or all the assigned tasks if there are
// no names. A name without ENV/ means the assigned task of that name, or else the task in the environment "base".
func selectTasks(assigned []Ref, names []string) []Ref {
	if len(names) == 0 {
		return assigned
	}
	var selected []Ref
	for _, name := range names {
		ref := Ref{Env: defaultEnv, Name: name}
		if env, rest, ok := strings.Cut(name, "/"); ok {
			ref = Ref{Env: env, Name: rest}
		} else if i := slices.IndexFunc(assigned, func(r Ref) bool { return r.Name == name }); i >= 0 {
			ref = assigned[i]
		}
		selected = append(selected, ref)
	}
	return unique(selected)
}

// unique removes the repeats of each task from refs, in place.
func unique(refs []Ref) []Ref {
	seen := map[string]bool{}
	return slices.DeleteFunc(refs, func(r Ref) bool {
		repeated := seen[r.String()]
		seen[r.String()] = true
		return repeated
	})
}

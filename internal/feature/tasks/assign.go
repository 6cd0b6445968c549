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

// An Assignment is what the top file and the classifier give one host.
type Assignment struct {
	// Facts are those from which the tasks were chosen.
	params.Facts
	// Tasks are in the order to apply them.
	Tasks []Ref
	// Undecided are the entries of the top file that may give it more, depending on facts that have not been read.
	Undecided []*TopEntry

	// doubt is set if an entry selects the host only because of a typo under "not",
	// or if a fact's command failed and that fact decides whether an entry selects it.
	doubt error
}

// assign works out a host's tasks from what is known of it.
func (l *Library) assign(f params.Facts) Assignment {
	a := Assignment{Facts: f}
	selecting, undecided := l.decider.Decide(f.Host, f.Read)
	counts := func(e *TopEntry) bool {
		return l.classifier.Mode != "only" && (f.Answer.Env == "" || f.Answer.Env == e.Env)
	}
	for _, i := range undecided {
		if counts(l.top[i]) {
			a.Undecided = append(a.Undecided, l.top[i])
		}
	}
	if f.Read != nil {
		a.doubt = l.decider.CheckExclusions(f.Host, f.Read, params.IsSystemValue)
	}
	if len(f.Failed) > 0 {
		_, doubtful := l.decider.Decide(f.Host, f.Read, f.Failed...)
		for _, i := range doubtful {
			if e := l.top[i]; a.doubt == nil && counts(e) {
				a.doubt = e.Origin.Errorf("%w", params.FailedFact(strings.Join(f.Failed, " or "), "this host's tasks"))
			}
		}
	}
	var fromTop, classes []Ref
	for _, i := range selecting {
		if e := l.top[i]; counts(e) {
			fromTop = append(fromTop, e.Tasks...)
		}
	}
	for _, class := range f.Answer.Classes {
		classes = append(classes, Ref{cmp.Or(f.Answer.Env, defaultEnv), class, l.classifier.Origin})
	}
	if l.classifier.Mode == "first" {
		a.Tasks = unique(slices.Concat(classes, fromTop))
	} else {
		a.Tasks = unique(slices.Concat(fromTop, classes))
	}
	return a
}

// Assign returns a host's assignment as far as it can be told with no login.
func (l *Library) Assign(ctx context.Context, h *roster.Host) (Assignment, error) {
	answer, err := l.classifier.Classify(ctx, h)
	return l.assign(l.Known(h, answer)), err
}

// AssignAll is Assign for many hosts. If the error is a classifier.Error, the other hosts' assignments come with it.
func (l *Library) AssignAll(ctx context.Context, hosts []*roster.Host) ([]Assignment, error) {
	answers, err := l.classifier.ClassifyAll(ctx, hosts)
	if answers == nil {
		return nil, err
	}
	all := []Assignment{}
	for i, answer := range answers {
		if answer != nil {
			all = append(all, l.assign(l.Known(hosts[i], *answer)))
		}
	}
	return all, err
}

// decide reads the host's own facts, and returns the assignment that follows. Nothing in that is undecided.
func (l *Library) decide(ctx context.Context, conn *sshrun.Conn, as sshrun.As, a Assignment) (Assignment, error) {
	facts, err := a.Ask(ctx, conn, as)
	if err != nil {
		return Assignment{}, err
	}
	return l.assign(facts), nil
}

// Inspect returns a host's whole assignment, as the work of a run that changes nothing.
// It reads facts as an apply would.
func (l *Library) Inspect(ctx context.Context, s *fleet.Session) (Assignment, error) {
	a, err := l.Assign(ctx, s.Host)
	if err != nil {
		return Assignment{}, err
	}
	conn, err := s.Conn(ctx)
	if err != nil {
		return Assignment{}, err
	}
	a, err = l.decide(ctx, conn, s.HostAs(), a)
	if err := cmp.Or(err, a.doubt); err != nil {
		return Assignment{}, err
	}
	return a, nil
}

// choose returns the named tasks, assigned or not, or all that are assigned if
// there are no names. A name with no ENV/ is taken from where it is assigned, else from base.
func choose(assigned []Ref, names []string) []Ref {
	if len(names) == 0 {
		return assigned
	}
	var chosen []Ref
	for _, name := range names {
		ref := Ref{Env: defaultEnv, Name: name}
		if env, rest, ok := strings.Cut(name, "/"); ok {
			ref = Ref{Env: env, Name: rest}
		} else if i := slices.IndexFunc(assigned, func(r Ref) bool { return r.Name == name }); i >= 0 {
			ref = assigned[i]
		}
		chosen = append(chosen, ref)
	}
	return unique(chosen)
}

func unique(refs []Ref) []Ref {
	seen := map[string]bool{}
	return slices.DeleteFunc(refs, func(r Ref) bool {
		repeated := seen[r.String()]
		seen[r.String()] = true
		return repeated
	})
}

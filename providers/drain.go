package providers

import (
	"context"
	"encoding/json"
	"errors"
)

// A Drainer takes instances out of their load balancers and scaling groups, and puts them back.
//
// The caller stores each [Membership] before it calls Remove, and may call Restore from another process. Both methods
// must therefore be safe to repeat, from any point at which an earlier call of either was cut short.
// An error of any method but Memberships wraps [ErrGone] if that applies.
type Drainer interface {
	// Memberships returns what each instance is a member of, by instance ID. All the instances are of one source.
	// It returns an error rather than an incomplete answer.
	Memberships(ctx context.Context, instances []Instance) (map[string][]Membership, error)
	// Inspect returns the state of one group, and what would stand in the way if these of its members left it and came
	// back, in any order. Some of them may have left already. It changes nothing.
	Inspect(ctx context.Context, leaving []Membership) (GroupState, error)
	// Remove takes a member out of its group, and waits until it has drained.
	Remove(ctx context.Context, m Membership) error
	// Restore puts a member back. If the member was [Healthy], it waits until the group says so again.
	Restore(ctx context.Context, m Membership) error
}

// ErrGone means that a group no longer exists, or that someone has taken the instance out of it for good.
var ErrGone = errors.New("it is gone")

// A Group is a set of instances that share traffic or are scaled together.
type Group struct {
	// ID is unique across accounts and clouds.
	ID string `json:"id"`
	// Kind is the cloud's term, such as "target group".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Location is the group's region or zone, if it has one.
	Location string `json:"location"`
}

func (g Group) String() string { return g.Kind + " " + g.Name }

// A Membership is one place of an instance in a group. It is a stored format.
type Membership struct {
	Group      Group  `json:"group"`
	InstanceID string `json:"instance_id"`
	// Member is unique in the group. An instance can be several members of one group, for example on two ports.
	Member string `json:"member"`
	// Note tells the user more, as in "port 8080". It may be empty.
	Note string `json:"note,omitempty"`
	// Leftover says what stays changed if the instance is terminated while it is out, or is empty.
	Leftover string `json:"leftover,omitempty"`
	Health   Health `json:"health,omitempty"`
	// Through is set if the instance leaves and joins this group by way of another group, and describes that one.
	// Remove and Restore are then called after those of the other group. They change nothing, and only wait.
	Through string `json:"through,omitempty"`
	// Details are whatever else the driver needs in order to put the member back.
	Details json.RawMessage `json:"details,omitempty"`
}

// Is reports whether two memberships are the same place, perhaps seen at different times.
func (m Membership) Is(other Membership) bool {
	return m.Group.ID == other.Group.ID && m.Member == other.Member
}

func (m Membership) String() string {
	if m.Note == "" {
		return m.Group.String()
	}
	return m.Group.String() + " (" + m.Note + ")"
}

// Health is what a group says of a member. Any value other than the constants is the cloud's own name for a state in
// which the member must not be touched, such as "draining".
type Health string

// The states in which a member can be drained. Unchecked means that the group does not check the member's health.
const (
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
	Unchecked Health = ""
)

// IsSettled reports whether h is one of the states in which a member can be drained.
func (h Health) IsSettled() bool { return h == Healthy || h == Unhealthy || h == Unchecked }

// A GroupState is the answer of [Drainer.Inspect].
type GroupState struct {
	// Members holds the health of each current member, by its Membership.Member.
	Members   map[string]Health
	Obstacles []Obstacle
}

// An Obstacle is a reason why members cannot leave their group.
type Obstacle struct {
	// Reason is a sentence for the user that names the group.
	Reason string
	// Fix is nil unless an [Adjuster] can remove the obstacle.
	Fix *Adjustment
}

// An Adjustment is a change to a setting of a group, which lasts while members are drained. It is a stored format.
type Adjustment struct {
	Group   Group  `json:"group"`
	Setting string `json:"setting"`
	From    string `json:"from"`
	To      string `json:"to"`
}

// Reversed returns the adjustment that undoes a.
func (a Adjustment) Reversed() Adjustment {
	a.From, a.To = a.To, a.From
	return a
}

func (a Adjustment) String() string {
	return a.Setting + " of " + a.Group.String() + " from " + a.From + " to " + a.To
}

// An Adjuster is a [Drainer] whose obstacles may have a Fix.
type Adjuster interface {
	// Adjust changes the setting if it is a.From, and does nothing if it is already a.To.
	// Otherwise the error wraps [ErrOtherValue].
	Adjust(ctx context.Context, a Adjustment) error
}

// ErrOtherValue means that a setting was left as it is, because someone else has changed it.
var ErrOtherValue = errors.New("someone else has changed it")

// A DrainChecker is a [Drainer] that can test its permissions.
type DrainChecker interface {
	// CheckDrain returns an error for each permission of Remove and Restore that is missing, or cannot be tested.
	// It changes nothing.
	CheckDrain(ctx context.Context, m Membership) []error
}

// A RebootAdviser knows which instances a scaling group would replace for failing its health checks during a reboot.
type RebootAdviser interface {
	// ReplacedOnReboot returns a sentence for each such instance, by instance ID. The answer is never a cached one.
	// All the instances are of one source, and have a ScalingGroup.
	ReplacedOnReboot(ctx context.Context, instances []Instance) (map[string]string, error)
}

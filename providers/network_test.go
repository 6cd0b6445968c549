package providers

import "testing"

func TestSameNetwork(t *testing.T) {
	instance := func(id, driver, account, network string) *Instance {
		return &Instance{ID: id, Driver: driver, Account: account, Network: network}
	}
	tests := []struct {
		name string
		a, b *Instance
		want bool
	}{
		{"one network", instance("1", "ec2", "a", "n"), instance("2", "ec2", "a", "n"), true},
		{"two networks", instance("1", "ec2", "a", "n"), instance("2", "ec2", "a", "m"), false},
		{"two accounts", instance("1", "gce", "a", "default"), instance("2", "gce", "b", "default"), false},
		{"two drivers", instance("1", "gce", "a", "default"), instance("2", "lab", "a", "default"), false},
		{"no network", instance("1", "lab", "a", ""), instance("2", "lab", "a", ""), false},
		{"no account", instance("1", "lab", "", "n"), instance("2", "lab", "", "n"), false},
		{"one instance with no network", instance("1", "lab", "", ""), instance("1", "lab", "", ""), true},
		{"machines", nil, nil, false},
	}
	for _, test := range tests {
		if got := SameNetwork(test.a, test.b); got != test.want {
			t.Errorf("%s: got %t", test.name, got)
		}
	}
}

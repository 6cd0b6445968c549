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
		{
			name: "one network",
			a:    instance("1", "ec2", "a", "n"),
			b:    instance("2", "ec2", "a", "n"),
			want: true,
		},
		{
			name: "two networks",
			a:    instance("1", "ec2", "a", "n"),
			b:    instance("2", "ec2", "a", "m"),
			want: false,
		},
		{
			name: "two accounts",
			a:    instance("1", "gce", "a", "default"),
			b:    instance("2", "gce", "b", "default"),
			want: false,
		},
		{
			name: "two drivers",
			a:    instance("1", "gce", "a", "default"),
			b:    instance("2", "lab", "a", "default"),
			want: false,
		},
		{
			name: "no network",
			a:    instance("1", "lab", "a", ""),
			b:    instance("2", "lab", "a", ""),
			want: false,
		},
		{
			name: "no account",
			a:    instance("1", "lab", "", "n"),
			b:    instance("2", "lab", "", "n"),
			want: false,
		},
		{
			name: "one instance with no network",
			a:    instance("1", "lab", "", ""),
			b:    instance("1", "lab", "", ""),
			want: true,
		},
		{
			name: "nil instances",
			a:    nil,
			b:    nil,
			want: false,
		},
	}
	for _, test := range tests {
		if got := SameNetwork(test.a, test.b); got != test.want {
			t.Errorf("%s: got %t", test.name, got)
		}
	}
}

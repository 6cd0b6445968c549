package netname

import "testing"

func TestNames(t *testing.T) {
	tests := []struct {
		text          string
		address, user bool
	}{
		{"web-1.example.com", true, true},
		{"fe80::1%eth0", true, false},
		{"alice@example.com", false, true},
		{`CORP\alice`, false, true},
		{"-oProxyCommand=id", false, false},
		{"fe80::1%$(id)", false, false},
		{"a b", false, false},
		{"a\n", false, false},
		{"", false, false},
	}
	for _, test := range tests {
		if IsAddress(test.text) != test.address || IsUser(test.text) != test.user {
			t.Errorf("%q: want address %t and user %t", test.text, test.address, test.user)
		}
	}
}

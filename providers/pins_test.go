package providers

import (
	"regexp"
	"testing"
)

func TestPinNamesOfEC2AndGCEAreTheirIDs(t *testing.T) {
	for _, in := range []Instance{{Driver: "ec2", Account: "1", ID: "i-0abc"}, {Driver: "gce", ID: "1234567890"}} {
		if got := in.PinName(); got != in.ID {
			t.Errorf("got %q, want %q", got, in.ID)
		}
	}
}

func TestPinNamesOfOtherDriversDoNotCollide(t *testing.T) {
	isAlias := regexp.MustCompile(`^[a-z0-9._-]+$`).MatchString
	seen := map[string]bool{"1234567890": true}
	for _, in := range []Instance{
		{Driver: "lab", ID: "1234567890"},
		{Driver: "office", ID: "1234567890"},
		{Driver: "lab", Account: "other", ID: "1234567890"},
		{Driver: "lab", ID: "web 1,*"},
		{Driver: "lab", ID: "WEB 1,*"},
	} {
		name := in.PinName()
		if seen[name] || !isAlias(name) {
			t.Errorf("%+v has the name %q", in, name)
		}
		seen[name] = true
	}
}

package units

import (
	"io/fs"
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	for s, want := range map[string]time.Duration{
		"30":    30 * time.Second,
		"0.5":   time.Second / 2,
		"1h30m": 90 * time.Minute,
		"2d":    48 * time.Hour,
	} {
		if got, err := Duration(s); err != nil || got != want {
			t.Errorf("%q: got %v, %v", s, got, err)
		}
	}
	for _, s := range []string{"-1s", "", "1e3"} {
		if _, err := Duration(s); err == nil {
			t.Errorf("%q is accepted", s)
		}
	}
}

func TestShareOfTenHosts(t *testing.T) {
	for text, want := range map[string]int{"0": 0, "3": 3, "20": 20, "9%": 0, "29%": 2, "100%": 10} {
		var share Share
		if err := share.Set(text); err != nil || share.Of(10) != want {
			t.Errorf("%q: got %d, %v; want %d", text, share.Of(10), err, want)
		}
	}
	for _, text := range []string{"", "-1", "101%", "2.5%"} {
		if err := new(Share).Set(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestFileMode(t *testing.T) {
	for s, want := range map[string]fs.FileMode{
		"644":   0o644,
		"0o600": 0o600,
		"4755":  0o755 | fs.ModeSetuid,
		"01777": 0o777 | fs.ModeSticky,
	} {
		if got, err := FileMode(s); err != nil || *got != want {
			t.Errorf("%q: got %v, %v", s, got, err)
		}
	}
	for _, s := range []string{"", "rw-r--r--", "0888", "10000"} {
		if _, err := FileMode(s); err == nil {
			t.Errorf("%q is accepted", s)
		}
	}
}

// FuzzUnits checks that a flag's value is formatted as text that parses to the same value. roster resume relies on it.
func FuzzUnits(f *testing.F) {
	for _, text := range []string{"0", "1.5", "9999d", "1h30m", "25%", "0o4755"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := Duration(text); err == nil {
			if again, err := Duration(d.String()); d < 0 || err != nil || again != d {
				t.Errorf("%q is %s, which reads back as %s", text, d, again)
			}
		}
		var s, sAgain Share
		if s.Set(text) == nil && (s.Of(1000) < 0 || sAgain.Set(s.String()) != nil || s != sAgain) {
			t.Errorf("the share %s is read back as %s", &s, &sAgain)
		}
		if mode, err := FileMode(text); err == nil && !mode.IsRegular() {
			t.Errorf("got the mode %s", mode)
		}
	})
}

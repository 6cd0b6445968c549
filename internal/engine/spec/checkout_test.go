package spec

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// newCheckout returns a checkout with the hook "drain".
func newCheckout(t *testing.T, fleet, hook string) Checkout {
	c := Checkout{Fleet: fleet, Dir: t.TempDir()}
	if err := os.WriteFile(filepath.Join(c.Dir, "drain"), []byte(hook), 0o700); err != nil {
		t.Fatal(err)
	}
	return c
}

// beginIn returns the spec of a run with a hook, in which DIR stands for the config's folder.
func beginIn(c Checkout, hook string) *Spec {
	s := &Spec{Dir: c.Dir}
	s.Rollout.Before = strings.ReplaceAll(hook, "DIR", c.Dir)
	s.RecordCheckout(c)
	return s
}

func TestMoveToFindsTheFilesOfAnotherCheckout(t *testing.T) {
	alice, bob := newCheckout(t, "shop", "same"), newCheckout(t, "shop", "same")
	s := beginIn(alice, "DIR/drain --self=DIR/drain https://lbDIR/drain; ssh lb DIR/remote")
	s.Work.Put = &Put{Copy: Copy{From: alice.Dir + "/site/."}}
	s.OutDir = "/home/alice/logs"
	s.Access.PrivateKey = "/home/alice/.ssh/key"
	if err := s.MoveTo(bob); err != nil {
		t.Fatal(err)
	}
	got := strings.Join([]string{s.Dir, s.Rollout.Before, s.Work.Put.From, s.OutDir, s.Access.PrivateKey}, "|")
	const form = "NEW|NEW/drain --self=NEW/drain https://lbOLD/drain; ssh lb OLD/remote|NEW/site/.||"
	if want := strings.NewReplacer("OLD", alice.Dir, "NEW", bob.Dir).Replace(form); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMoveToRefusesAHookWithOtherContent(t *testing.T) {
	for _, hook := range []string{"./drain", "DIR/drain now", "sh drain", "python3 ./drain"} {
		alice := newCheckout(t, "shop", "old")
		if err := beginIn(alice, hook).MoveTo(newCheckout(t, "shop", "new")); err == nil {
			t.Errorf("%s is accepted", hook)
		}
		// In its own checkout, a broken hook may be fixed before the run is resumed.
		s := beginIn(alice, hook)
		if err := errors.Join(os.WriteFile(alice.Dir+"/drain", []byte("fixed"), 0o700), s.MoveTo(alice)); err != nil {
			t.Errorf("%s: %v", hook, err)
		}
	}
}

func TestMoveToRefusesAFolderThatWouldSplitAHooksCommand(t *testing.T) {
	s := beginIn(newCheckout(t, "shop", ""), "DIR/drain")
	if err := s.MoveTo(Checkout{Fleet: "shop", Dir: "/home/bob/a; b"}); err == nil || !strings.Contains(err.Error(), "quotes") {
		t.Errorf("got %v", err)
	}
}

func TestHasHooksOf(t *testing.T) {
	shop := newCheckout(t, "shop", "one")
	edited, copied, other := newCheckout(t, "shop", "two"), newCheckout(t, "blog", "one"), newCheckout(t, "blog", "two")
	tests := []struct {
		name   string
		theirs Checkout
		hook   string
		want   bool
	}{
		{"the same checkout", shop, "./drain", true},
		{"another version in a checkout of the fleet", edited, "./drain", true},
		{"the same by its full path", edited, "DIR/drain", true},
		{"the same content in another fleet", copied, "./drain", false},
		{"other content in another fleet", other, "./drain", false},
		{"other content by its full path", other, "DIR/drain", false},
		{"another fleet's file as an argument", other, "curl -K DIR/drain", false},
		{"a program of the machine", other, "/usr/bin/drain", true},
	}
	for _, tt := range tests {
		if got := beginIn(shop, tt.hook).HasHooksOf(beginIn(tt.theirs, tt.hook)); got != tt.want {
			t.Errorf("%s: got %t", tt.name, got)
		}
	}
	if beginIn(shop, "./drain a").HasHooksOf(beginIn(shop, "./drain b")) {
		t.Error("the arguments do not count")
	}
}

func TestHooksAreComparedByTheirPlaceInTheCheckout(t *testing.T) {
	// begin starts a run in a new checkout. Its config is in conf, and is reached through a link.
	begin := func(dir string) *Spec {
		root := t.TempDir()
		link := filepath.Join(t.TempDir(), "roster")
		if err := errors.Join(os.Mkdir(root+"/conf", 0o700), os.Symlink(root+"/conf", link)); err != nil {
			t.Fatal(err)
		}
		s := &Spec{Dir: filepath.Join(root, dir)}
		s.Rollout.Before = "./drain"
		s.RecordCheckout(Checkout{Fleet: "shop", Dir: link})
		return s
	}
	alice, bob, carol := begin("."), begin("."), begin("conf")
	if !alice.HasHooksOf(bob) || alice.HasHooksOf(carol) || !alice.MayHaveHooksOf(carol) {
		t.Errorf("got the folders %q, %q and %q", alice.RelativeDir, bob.RelativeDir, carol.RelativeDir)
	}
	moved := alice.ForRestore()
	if err := moved.MoveTo(bob.Checkout); err != nil || moved.Dir != withoutLinks(bob.Dir) || !moved.HasHooksOf(alice) {
		t.Errorf("got %s and %v", moved.Dir, err)
	}
}

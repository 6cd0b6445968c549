package spec

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/engine/hook"
	"github.com/cloudroster/roster/roster"
)

// A Checkout is one copy of a fleet's config. If the fleet has a name, a run can be continued from another copy.
type Checkout struct {
	// Fleet is the fleet's name, and Site is that of the store.
	Fleet string `json:"fleet"`
	Site  string `json:"site,omitempty"`
	// Dir is the config's folder.
	Dir string `json:"dir"`
}

// RecordCheckout notes where a new run begins, and the content of its hooks.
func (s *Spec) RecordCheckout(c Checkout) {
	s.Checkout = c
	s.RelativeDir, _ = filepath.Rel(withoutLinks(c.Dir), withoutLinks(s.Dir)) // a config may have no folder
	s.HookFiles = nil
	for _, command := range s.hookCommands() {
		if digest := s.digestOf(*command); digest != "" {
			if s.HookFiles == nil {
				s.HookFiles = map[string]string{}
			}
			s.HookFiles[s.portable(hook.File(*command))] = digest
		}
	}
}

func withoutLinks(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

func (s *Spec) hookCommands() []*string {
	return []*string{&s.Rollout.Before, &s.Rollout.After, &s.Rollout.OnFinish}
}

// digestOf returns a digest of the file that a hook runs. It returns "" if there is none, or if that is one of the
// machine's own programs, which may differ from one machine to the next.
func (s *Spec) digestOf(command string) string {
	file := hook.File(command)
	if file == "" || filepath.IsAbs(s.portable(file)) {
		return ""
	}
	path := paths.From(s.Dir, file)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// portable returns a path or a command in the same form for every checkout.
func (s *Spec) portable(text string) string {
	return s.replacePaths(text, func(_, rest string) string { return "<config>/" + rest })
}

// replacePaths replaces each word of a command that is a path in the config's folder. rest is its part below that.
// It leaves other mentions of the folder, such as /app in https://lb/app/drain.
func (s *Spec) replacePaths(command string, replace func(path, rest string) string) string {
	if s.Checkout.Dir == "" || !utf8.ValidString(s.Checkout.Dir) {
		return command
	}
	word := regexp.MustCompile(`(^|[\s='";&|(<>])(` + regexp.QuoteMeta(s.Checkout.Dir) + `/([\w./-]*))`)
	return word.ReplaceAllStringFunc(command, func(match string) string {
		parts := word.FindStringSubmatch(match)
		return parts[1] + replace(parts[2], parts[3])
	})
}

// MoveTo makes the spec of a run that began in another checkout refer to the same files in this one.
// It refuses if a hook has other content here. In the run's own checkout, a hook may be fixed before a resume.
func (s *Spec) MoveTo(c Checkout) error {
	from := s.Checkout
	if from == c || from.Dir == "" {
		return nil
	}
	oldDir := s.Dir
	s.Dir = c.Dir
	if dir := filepath.Join(withoutLinks(c.Dir), s.RelativeDir); isFolder(dir) {
		s.Dir = dir
	}
	// moved returns "" for a path that is in neither folder, and so means nothing here.
	moved := func(path string) string { return cmp.Or(rebase(path, from.Dir, c.Dir), rebase(path, oldDir, s.Dir)) }
	s.OutDir = moved(s.OutDir)
	if s.Access.PrivateKey != roster.AgentOnly {
		s.Access.PrivateKey = rebase(s.Access.PrivateKey, from.Dir, c.Dir) // any other key is the other user's own
	}
	s.Access.Maps = slices.Clone(s.Access.Maps)
	for i, path := range s.Access.Maps {
		s.Access.Maps[i] = cmp.Or(moved(path), path)
	}
	if put := s.Work.Put; put != nil {
		put.From = cmp.Or(moved(put.From), put.From)
	}
	if get := s.Work.Get; get != nil {
		get.To = cmp.Or(moved(get.To), get.To)
	}
	return s.moveHooks(c)
}

func (s *Spec) moveHooks(c Checkout) error {
	var wanted []string
	for _, command := range s.hookCommands() {
		file := hook.File(*command)
		wanted = append(wanted, s.HookFiles[s.portable(file)])
		moved := s.replacePaths(*command, func(path, rest string) string {
			if _, err := os.Stat(filepath.Join(c.Dir, rest)); err != nil && path != file {
				return path // it may be on another machine, as in: ssh lb /app/drain
			}
			return c.Dir + "/" + rest
		})
		if moved != *command && shellescape.Quote(c.Dir) != c.Dir {
			return fmt.Errorf("its hook %q names the config's folder, whose path here would need quotes", *command)
		}
		*command = moved
	}
	s.Checkout = c
	for i, command := range s.hookCommands() {
		if wanted[i] != "" && s.digestOf(*command) != wanted[i] {
			return fmt.Errorf("the hook %s is missing, or is not the one that the run began with; "+
				"check out the version of the config that the run had", paths.From(s.Dir, hook.File(*command)))
		}
	}
	return nil
}

// rebase returns the path under newDir that a path under oldDir stands for, or "" if it is not under oldDir.
func rebase(path, oldDir, newDir string) string {
	if rest, isInside := strings.CutPrefix(path+"/", oldDir+"/"); isInside && filepath.IsAbs(path) {
		return strings.TrimSuffix(newDir+"/"+rest, "/") // not filepath.Join, which would drop the "." of "folder/."
	}
	return ""
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// HasHooksOf reports whether two runs have the same before and after hooks.
func (s *Spec) HasHooksOf(other *Spec) bool {
	// "./drain" in two folders may be two programs, or may read two files of settings.
	isRelative := func(command string) bool { return hook.File(command) != "" && !filepath.IsAbs(hook.File(command)) }
	needsFolder := isRelative(s.Rollout.Before) || isRelative(s.Rollout.After)
	isSameFolder := s.Dir == other.Dir || s.isOfFleetOf(other) && s.RelativeDir == other.RelativeDir
	return s.hasCommandsOf(other) && (!needsFolder || isSameFolder)
}

// MayHaveHooksOf is like HasHooksOf, but also reports true for the same commands in any folders of two checkouts.
func (s *Spec) MayHaveHooksOf(other *Spec) bool {
	return s.HasHooksOf(other) || s.isOfFleetOf(other) && s.Checkout != other.Checkout && s.hasCommandsOf(other)
}

func (s *Spec) isOfFleetOf(other *Spec) bool {
	return s.Checkout.Fleet != "" && s.Checkout.Fleet == other.Checkout.Fleet
}

func (s *Spec) hasCommandsOf(other *Spec) bool {
	isSame := func(mine, theirs string) bool {
		return mine == theirs || s.isOfFleetOf(other) && s.portable(mine) == other.portable(theirs)
	}
	return isSame(s.Rollout.Before, other.Rollout.Before) && isSame(s.Rollout.After, other.Rollout.After)
}

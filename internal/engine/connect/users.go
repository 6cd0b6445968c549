package connect

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/store/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// A workingUser is the record of a host that let in a user other than the first of its list.
type workingUser struct {
	state.Header
	User string `json:"user"`
	// Found is when the users ahead of it were refused.
	Found time.Time `json:"found"`
}

// FormatVersion implements state.Record.
func (*workingUser) FormatVersion() int { return 1 }

// userMemory outlasts sshd's penalties, which are ten minutes at most. After it the
// list is tried from its start again, in case a user that comes earlier has been made.
const userMemory = time.Hour

// recallUser puts first the user that last worked on a host. Each wrong guess is a failed
// login, and after a few of those OpenSSH 9.8 and later refuse even the right user for a while.
func (c *Connector) recallUser(t *login.Target, host roster.Identity) {
	if len(t.Users) < 2 || c.StateDir == "" {
		return
	}
	path := filepath.Join(c.StateDir, "users", state.HostKey(host, t.Users...)+".json")
	var last workingUser
	_, _ = state.Read(path, &last) // without the record, the list is just tried in order
	if age := time.Since(last.Found); slices.Contains(t.Users, last.User) && 0 <= age && age < userMemory {
		others := slices.DeleteFunc(slices.Clone(t.Users), func(user string) bool { return user == last.User })
		t.Users = append([]string{last.User}, others...)
	}
	first := t.Users[0]
	t.AfterLogin = func(user string) {
		if user == first {
			return
		}
		if err := state.Write(path, &workingUser{User: user, Found: time.Now().UTC()}); err != nil {
			c.Log.Debug("the user that worked is not remembered: " + err.Error())
		}
	}
}

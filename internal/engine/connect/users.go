package connect

import (
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// A workingUser is the record of a host that let in a user other than the first of its list.
type workingUser struct {
	record.Header
	User string `json:"user"`
	// Found is when the users ahead of it were refused.
	Found time.Time `json:"found"`
}

// FormatVersion implements record.Record.
func (*workingUser) FormatVersion() int { return 1 }

// userMemory outlasts sshd's penalties, which are ten minutes at most. After it the
// list is tried from its start again, in case a user that comes earlier has been made.
const userMemory = time.Hour

// recallUser puts first the user that last worked on a host. Each wrong guess is a failed
// login, and after a few of those OpenSSH 9.8 and later refuse even the right user for a while.
func (c *Connector) recallUser(t *login.Target, host roster.Identity) {
	if len(t.Users) < 2 {
		return
	}
	slot := c.Store.WorkingUser(host, t.Users)
	var last workingUser
	_, _ = slot.Read(&last) // without the record, the list is just tried in order
	if age := time.Since(last.Found); slices.Contains(t.Users, last.User) && 0 <= age && age < userMemory {
		others := slices.DeleteFunc(slices.Clone(t.Users), func(user string) bool { return user == last.User })
		t.Users = append([]string{last.User}, others...)
	}
	first := t.Users[0]
	t.AfterLogin = func(user string) {
		if user == first {
			return
		}
		if err := slot.Write(&workingUser{User: user, Found: time.Now().UTC()}); err != nil {
			c.Log.Debug("the user that worked is not remembered: " + err.Error())
		}
	}
}

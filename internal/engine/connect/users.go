package connect

import (
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// A workingUser records which user could log in to a host, if it was not the first in the host's list of users.
type workingUser struct {
	record.Header
	User string `json:"user"`
	// Found is when the users earlier in the list were refused.
	Found time.Time `json:"found"`
}

// FormatVersion implements record.Record.
func (*workingUser) FormatVersion() int { return 1 }

// workingUserTTL is how long a workingUser is used. It is longer than sshd's penalties, which last ten minutes at most.
// After that the list is tried in its own order again, in case an earlier user has been created.
const workingUserTTL = time.Hour

// preferWorkingUser moves the user that last worked on a host to the front of t.Users. Each wrong user is a failed
// login, and after a few failed logins OpenSSH 9.8 and later refuse even the right user for a while.
func (c *Connector) preferWorkingUser(t *login.Target, host roster.Identity) {
	if len(t.Users) < 2 {
		return
	}
	slot := c.options.Store.WorkingUser(host, t.Users)
	var last workingUser
	_, _ = slot.Read(&last) // without the record, the list is just tried in order
	age := time.Since(last.Found)
	isRecent := 0 <= age && age < workingUserTTL
	if isRecent && slices.Contains(t.Users, last.User) {
		others := slices.DeleteFunc(slices.Clone(t.Users), func(user string) bool { return user == last.User })
		t.Users = append([]string{last.User}, others...)
	}
	first := t.Users[0]
	t.AfterLogin = func(user string) {
		if user == first {
			return
		}
		if err := slot.Write(&workingUser{User: user, Found: time.Now().UTC()}); err != nil {
			c.options.Log.Debug("the user that worked is not remembered: " + err.Error())
		}
	}
}

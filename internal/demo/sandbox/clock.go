package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// This file lets a test pass a night in seconds. See State.FastClock.

// sessionToken is the start of the token of every temporary AWS credential.
const sessionToken = "sandbox-session"

// FastTokenLifetime is how long Google's tokens say that they last on a fast clock. Wait it out before PassHour.
const FastTokenLifetime = time.Second

// PassHour makes every credential that the cloud has issued expire.
func (c *Cloud) PassHour() {
	c.Update(func(s *State) { s.hour++ })
}

// ofThisHour returns the form of a token that is valid now.
func (s *State) ofThisHour(token string) string {
	if s.hour == 0 {
		return token
	}
	return fmt.Sprint(token, "-", s.hour)
}

// lifetime returns how long new credentials say that they last.
func (s *State) lifetime(onFastClock time.Duration) time.Duration {
	if s.FastClock {
		return onFastClock
	}
	return time.Hour
}

// awsExpiry returns when new AWS credentials expire. On a fast clock that is soon, so a client that renews
// its credentials a little early does so at once, and one that waits for their end does not.
func (s *State) awsExpiry() time.Time { return time.Now().Add(s.lifetime(50 * time.Second)).UTC() }

// hasExpiredAWSToken reports whether a request was signed with credentials of an earlier hour.
func (s *State) hasExpiredAWSToken(r *http.Request) bool {
	token := cmp.Or(r.Header.Get("X-Amz-Security-Token"), r.URL.Query().Get("X-Amz-Security-Token"))
	return strings.HasPrefix(token, sessionToken) && token != s.ofThisHour(sessionToken)
}

// HasGoogleToken reports whether a request carries an access token of this hour.
func (s *State) HasGoogleToken(r *http.Request) bool {
	return r.Header.Get("Authorization") == "Bearer "+s.ofThisHour(AccessToken)
}

// serveSSOCredentials answers GetRoleCredentials of IAM Identity Center.
func (c *Cloud) serveSSOCredentials(w http.ResponseWriter, r *http.Request) {
	account := r.FormValue("account_id")
	s, fault := c.BeginRequest(r, Request{Action: "GetRoleCredentials", Account: account})
	if fault.Status != 0 {
		w.Header().Set("X-Amzn-Errortype", fault.Code)
		w.WriteHeader(fault.Status)
		return
	}
	_ = json.NewEncoder(w).Encode(Object{"roleCredentials": Object{
		"accessKeyId":     "ROLE" + account,
		"secretAccessKey": RoleSecret,
		"sessionToken":    s.ofThisHour(sessionToken),
		"expiration":      s.awsExpiry().UnixMilli(),
	}})
}

// useMFACode reports whether a request either has no MFA code, or has one that has not been used before.
func (c *Cloud) useMFACode(r *http.Request) bool {
	code := r.FormValue("TokenCode")
	_, wasUsed := c.usedMFACodes.LoadOrStore(code, true)
	return code == "" || !wasUsed
}

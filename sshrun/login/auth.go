package login

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/internal/link"
)

// The authentication methods that a login can use.
const (
	methodKey         = "publickey"
	methodPassword    = "password"
	methodInteractive = "keyboard-interactive"
)

// maxAnswers is how often a person may give a wrong answer, as in ssh.
const maxAnswers = 3

var errClosed = errors.New("connection closed")

// An authSequence offers credentials to the server one at a time. If x/crypto/ssh is given several keys at once,
// it abandons the rest when one of them cannot sign.
type authSequence struct {
	ctx    context.Context
	target *Target
	user   string
	link   *link.Link
	// prompt asks the user one of the server's questions. It is nil if nobody can answer.
	prompt prompting.Func
	// turn is held by the login that is asking.
	turn chan struct{}

	// remaining has not been offered yet.
	remaining Credentials
	// outcome says what has happened so far, in case the login is refused.
	outcome refusedError
	// rejected is set once the server has rejected a credential, as opposed to the connection failing.
	rejected bool

	// conversations counts the uses of keyboard-interactive, and answered is set if a person answered in the last one.
	conversations int
	answered      bool
	// failure is an error that ended the last conversation.
	failure error

	// began is set once the server has listed its methods. A banner before that is the same for every login.
	began  bool
	banner capped.Message
}

// onBanner keeps the server's latest message.
func (a *authSequence) onBanner(text string) error {
	a.banner.Reset()
	_, _ = a.banner.Write([]byte(text))
	if a.began {
		a.outcome.notice = a.banner.String()
	}
	return nil
}

// next returns the method to try next.
func (a *authSequence) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	switch {
	case a.failure != nil:
		return nil, a.failure
	case a.link.Broken():
		return nil, errClosed
	}
	a.began = true
	a.rejected = len(state.TriedMethods) > 1 // the first is always "none"
	a.outcome.accepted = state.PartialSuccessMethods
	a.outcome.methods = state.AllowedMethods
	a.outcome.serverVersion = string(state.Metadata.ServerVersion())
	allows := func(method string) bool { return slices.Contains(state.AllowedMethods, method) }

	for len(a.remaining.Keys) > 0 && allows(methodKey) {
		if method, err := a.nextKey(); method != nil || err != nil {
			return method, err
		}
	}
	if a.remaining.Password != "" && allows(methodPassword) {
		return ssh.Password(a.takePassword()), nil
	}
	// A server that has refused every key would only ask for a password here, and count the lack of one as a failure.
	isExpected := a.remaining.Password != "" || len(state.PartialSuccessMethods) > 0 || !allows(methodKey)
	isWorthTrying := a.conversations == 0 && isExpected || a.answered && a.conversations < maxAnswers
	if allows(methodInteractive) && isWorthTrying {
		a.conversations++
		a.answered = false
		return ssh.KeyboardInteractive(a.converse), nil
	}
	return nil, a.outcome
}

// nextKey takes one key from those that remain. It returns no method if the key may not be used.
func (a *authSequence) nextKey() (ssh.AuthMethod, error) {
	key := a.remaining.Keys[0]
	a.remaining.Keys = a.remaining.Keys[1:]
	if key.Load != nil {
		var err error
		if key.Signer, err = key.Load(a.ctx, a.user); err != nil {
			return nil, &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonAuth, Err: err}
		}
	}
	signer := a.target.Algorithms.restrict(key.Signer)
	if signer == nil {
		a.outcome.disallowed = append(a.outcome.disallowed, key)
		return nil, nil
	}
	a.outcome.keys = append(a.outcome.keys, key)
	return ssh.PublicKeys(signer), nil
}

func (a *authSequence) takePassword() string {
	password := a.remaining.Password
	a.remaining.Password = ""
	a.outcome.triedPassword = true
	return password
}

// asksForCode matches a question that is not for the user's password, even if it has that word.
var asksForCode = regexp.MustCompile(`(?i)one.time|\b(t?otp|oath|token)|code|verif|factor|yubikey`)

var userAtHost = regexp.MustCompile(`\S+@\S+`)

// withoutNames removes the user's and the host's name from a question, since they may hold any word.
func (a *authSequence) withoutNames(question string) string {
	return strings.ReplaceAll(userAtHost.ReplaceAllString(question, ""), " "+a.user+":", ":")
}

// converse answers the server's questions. The password answers the first that could be for it, and a person the rest.
func (a *authSequence) converse(_, instruction string, questions []string, echo []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i, question := range questions {
		if a.remaining.Password != "" && !echo[i] && !asksForCode.MatchString(a.withoutNames(question)) {
			answers[i] = a.takePassword()
			continue
		}
		question = strings.TrimRight(strings.Join(strings.Fields(instruction+" "+question), " "), ":")
		answers[i], a.failure = a.ask(question)
		if a.failure != nil {
			return nil, a.failure
		}
	}
	return answers, nil
}

func (a *authSequence) ask(question string) (string, error) {
	if a.prompt == nil {
		a.outcome.unanswered = question
		return "", a.outcome
	}
	// A server hangs up on a login that waits too long for its turn. Its question is then not worth asking.
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-a.ctx.Done():
	}
	if a.link.Broken() || a.ctx.Err() != nil {
		return "", errClosed
	}
	// The server chooses the question, so say who is asking. It could otherwise pass for one of this machine's.
	answer, err := a.prompt(fmt.Sprintf("(%s@%s) %.1000s", a.user, a.target.Address, question))
	if err != nil {
		return "", &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonAuth, Err: err}
	}
	a.answered = true
	a.outcome.triedAnswer = true
	return answer, nil
}

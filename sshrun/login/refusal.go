package login

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/sshrun"
)

// A refusedError means that the server refused a login. Dial replaces it with an error that says what was tried.
type refusedError struct {
	// keys were offered, and disallowed were not, because of the target's Algorithms.
	keys, disallowed           []Key
	triedPassword, triedAnswer bool
	// untried is what had not been offered when the server hung up after too many tries.
	untried Credentials
	// unusable is [Credentials].Unusable.
	unusable []string

	// accepted are the methods that succeeded as one of several factors, and methods those that the server takes next.
	accepted, methods []string
	// unanswered is a question of the server's that nobody could be asked.
	unanswered string
	// notice is what the server said in reply to a credential.
	notice        string
	serverVersion string
}

func (refusedError) Error() string { return "login refused" }

// knowsUser reports whether the server has accepted a first factor, so that no other user name is worth trying.
func (e refusedError) knowsUser() bool { return len(e.accepted) > 0 }

// describe returns the error for a refused login. Its message says what was tried, and why that may have failed.
func (e refusedError) describe(users []string) error {
	parts := []string{fmt.Sprintf("login as %s refused", strings.Join(users, ", ")), e.describeOffer()}
	cause := sshrun.ErrLoginRefused
	if e.knowsUser() || e.unanswered != "" {
		parts = append(parts, e.describeSecondFactor())
		cause = sshrun.ErrSecondFactor
	} else {
		parts = slices.Concat(parts, e.describeKeys(users), e.unusable, e.describeOtherMethods())
	}
	if e.notice != "" {
		parts = append(parts, "the server said: "+e.notice)
	}
	err := errs.Reword(cause, "%s", strings.Join(parts, "; "))
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonAuth, Err: err}
}

func (e refusedError) describeOffer() string {
	var tried []string
	for _, key := range e.keys {
		tried = append(tried, key.Label)
	}
	if e.triedPassword {
		tried = append(tried, "a password")
	}
	if e.triedAnswer {
		tried = append(tried, "what you typed")
	}
	offer := "tried " + strings.Join(tried, ", ")
	if len(tried) == 0 {
		offer = "there is no key or password to try"
	}
	if !e.untried.isEmpty() {
		offer += fmt.Sprintf("; the server stopped after too many tries, with %d of %d keys still to offer; "+
			"name the right key in private_key, or in IdentityFile with IdentitiesOnly yes",
			len(e.untried.Keys), len(e.untried.Keys)+len(e.keys))
	}
	return offer
}

func (e refusedError) describeSecondFactor() string {
	wants := "the server wants a second factor"
	if !e.knowsUser() && !e.triedPassword {
		wants = "the server wants an answer"
	}
	switch {
	case e.unanswered != "":
		return fmt.Sprintf("%s, and there is no terminal to ask on: %.200q", wants, e.unanswered)
	case e.triedAnswer:
		return wants + ", and refused the answer"
	}
	return fmt.Sprintf("%s after %s, by %s", wants, strings.Join(e.accepted, " and "), strings.Join(e.methods, " or "))
}

// takesRSASHA2 matches the servers that are known to take an RSA key with a secure signature: OpenSSH from 7.2.
var takesRSASHA2 = regexp.MustCompile(`OpenSSH_(for_Windows_)?(7\.[2-9]|[89]\.|\d\d)|^SSH-2.0-Go$`)

// describeKeys returns what is known to be wrong with the keys.
func (e refusedError) describeKeys(users []string) (problems []string) {
	hasRSA := false
	for _, key := range e.keys {
		hasRSA = hasRSA || isRSA(key.PublicKey())
		if problem := certificateProblem(key.certificate(), users); problem != "" {
			problems = append(problems, "the certificate "+key.Label+" "+problem)
		}
	}
	for _, key := range e.disallowed {
		problems = append(problems, fmt.Sprintf("%s is of the type %s, which PubkeyAcceptedAlgorithms does not allow",
			key.Label, key.PublicKey().Type()))
	}
	if hasRSA && !takesRSASHA2.MatchString(e.serverVersion) {
		problems = append(problems, "an old server takes an RSA key only with the ssh option PubkeyAcceptedAlgorithms=+ssh-rsa")
	}
	return problems
}

// certificateProblem says why a server would refuse a certificate, which may be nil. It returns "" if it sees no reason.
func certificateProblem(cert *ssh.Certificate, users []string) string {
	format := func(seconds uint64) string { return time.Unix(int64(seconds), 0).Format(time.DateTime) }
	switch {
	case cert == nil:
		return ""
	case hasExpired(cert):
		return "expired at " + format(cert.ValidBefore)
	case cert.ValidAfter > uint64(time.Now().Unix()):
		return "is not valid until " + format(cert.ValidAfter)
	case len(cert.ValidPrincipals) > 0 && len(onlyThoseIn(cert.ValidPrincipals, users)) == 0:
		return "is for " + strings.Join(cert.ValidPrincipals, ", ")
	}
	return ""
}

func hasExpired(cert *ssh.Certificate) bool { return cert.ValidBefore <= uint64(time.Now().Unix()) }

// describeOtherMethods names the server's methods that ssh might use, and that this login did not.
func (e refusedError) describeOtherMethods() (hints []string) {
	isImplemented := func(method string) bool {
		return method == methodKey || method == methodPassword || method == methodInteractive
	}
	if others := slices.DeleteFunc(slices.Clone(e.methods), isImplemented); len(others) > 0 {
		hints = append(hints, fmt.Sprintf("the server also takes %.200s, which roster does not", strings.Join(others, ", ")))
	}
	if !e.triedPassword && len(onlyThoseIn(e.methods, []string{methodPassword, methodInteractive})) > 0 {
		hints = append(hints, "the server may take a password, which --ask-pass asks for")
	}
	return hints
}

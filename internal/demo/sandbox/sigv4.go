package sandbox

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// SecretKey is the one that the tunnel services expect signatures to be made with, unless they are a role's.
const SecretKey, roleSecret = "test-secret", "sandbox-role-secret"

// A signature is one of version 4, on a GET with no body.
type signature struct{ credential, headers, date, value string }

var authorization = regexp.MustCompile(`Credential=(\S+), SignedHeaders=(\S+), Signature=(\w+)`)

// signatureOf reads a request's signature, from its query or its header.
func signatureOf(r *http.Request) signature {
	if m := authorization.FindStringSubmatch(r.Header.Get("Authorization")); m != nil {
		return signature{m[1], m[2], r.Header.Get("X-Amz-Date"), m[3]}
	}
	q := r.URL.Query()
	return signature{q.Get("X-Amz-Credential"), q.Get("X-Amz-SignedHeaders"), q.Get("X-Amz-Date"), q.Get("X-Amz-Signature")}
}

// signer returns the account and region of the signature, if it is right, recent, and for the service.
func (s signature) signer(r *http.Request, service string) (account, region string, ok bool) {
	scope := strings.Split(s.credential, "/")
	made, err := time.Parse("20060102T150405Z", s.date)
	if len(scope) != 5 || scope[3] != service || err != nil || time.Since(made) > time.Minute {
		return "", "", false
	}
	account, isRole := strings.CutPrefix(scope[0], "ROLE")
	key := []byte("AWS4" + roleSecret)
	if !isRole {
		account = DefaultAccount
		key = []byte("AWS4" + SecretKey)
	}
	query := r.URL.Query()
	query.Del("X-Amz-Signature")
	canonical := "GET\n" + r.URL.EscapedPath() + "\n" + strings.ReplaceAll(query.Encode(), "+", "%20") + "\n"
	for name := range strings.SplitSeq(s.headers, ";") {
		value := r.Header.Get(name)
		if name == "host" {
			value = r.Host
		}
		canonical += name + ":" + value + "\n"
	}
	canonical += fmt.Sprintf("\n%s\n%x", s.headers, sha256.Sum256(nil))
	signed := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", s.date, strings.Join(scope[1:], "/"), sha256.Sum256([]byte(canonical)))
	for _, part := range append(scope[1:], signed) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return account, scope[2], hex.EncodeToString(key) == s.value
}

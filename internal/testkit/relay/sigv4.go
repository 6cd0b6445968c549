package relay

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

// SecretKey is the secret key that the tunnel services expect signatures to be made with, except for assumed roles.
const SecretKey = "test-secret"

// A signature is an AWS Signature Version 4 on a GET request with no body.
type signature struct{ credential, headers, date, value string }

var authorization = regexp.MustCompile(`Credential=(\S+), SignedHeaders=(\S+), Signature=(\w+)`)

// signatureOf reads a request's signature, from its query or its header.
func signatureOf(r *http.Request) signature {
	if m := authorization.FindStringSubmatch(r.Header.Get("Authorization")); m != nil {
		return signature{
			credential: m[1],
			headers:    m[2],
			date:       r.Header.Get("X-Amz-Date"),
			value:      m[3],
		}
	}
	query := r.URL.Query()
	return signature{
		credential: query.Get("X-Amz-Credential"),
		headers:    query.Get("X-Amz-SignedHeaders"),
		date:       query.Get("X-Amz-Date"),
		value:      query.Get("X-Amz-Signature"),
	}
}

// verify reports whether the signature is correct, recent and for the given service.
// It also returns the account and the region that the signature names.
func (s signature) verify(r *http.Request, service string) (account, region string, ok bool) {
	// The credential is ACCESS-KEY/DATE/REGION/SERVICE/aws4_request.
	parts := strings.Split(s.credential, "/")
	signedAt, err := time.Parse("20060102T150405Z", s.date)
	if len(parts) != 5 || parts[3] != service || err != nil || time.Since(signedAt) > time.Minute {
		return "", "", false
	}
	account, isRole := strings.CutPrefix(parts[0], "ROLE")
	secret := sandbox.RoleSecret
	if !isRole {
		account = sandbox.DefaultAccount
		secret = SecretKey
	}
	scope := parts[1:]
	key := []byte("AWS4" + secret)
	for _, part := range scope {
		key = hmacSHA256(key, part)
	}
	requestDigest := sha256.Sum256([]byte(s.canonicalRequest(r)))
	stringToSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", s.date, strings.Join(scope, "/"), requestDigest)
	return account, parts[2], hex.EncodeToString(hmacSHA256(key, stringToSign)) == s.value
}

func (s signature) canonicalRequest(r *http.Request) string {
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
	return canonical + fmt.Sprintf("\n%s\n%x", s.headers, sha256.Sum256(nil))
}

func hmacSHA256(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

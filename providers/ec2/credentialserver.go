package ec2

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// A credentialServer gives temporary credentials to the AWS CLI and its plugin, as often as they ask. A tunnel outlasts
// any one set, and the plugin needs fresh ones to resume its session. Both programs can fetch credentials from loopback,
// as they do in a container. One server lasts as long as the process, and serves every account.
type credentialServer struct {
	url string
	// accounts maps the path of each account's URL to its servedAccount.
	accounts sync.Map
}

type servedAccount struct {
	source aws.CredentialsProvider
	// token keeps out the other users of this machine. It reaches only the environment of the programs.
	token string
}

var sharedCredentialServer = sync.OnceValues(func() (*credentialServer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &credentialServer{url: "http://" + listener.Addr().String()}
	server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // if it fails, the programs say that they have no credentials
	return s, nil
})

// serveCredentials returns the variables that make a program take its credentials from source, and from nowhere else.
func serveCredentials(source aws.CredentialsProvider) ([]string, error) {
	s, err := sharedCredentialServer()
	if err != nil {
		return nil, err
	}
	path := "/" + rand.Text()
	account := servedAccount{source: source, token: rand.Text()}
	s.accounts.Store(path, account)
	return []string{
		"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + s.url + path,
		"AWS_CONTAINER_AUTHORIZATION_TOKEN=" + account.token,
		// A default profile, or keys in the files of boto, would take precedence.
		"BOTO_CONFIG=" + os.DevNull,
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}, nil
}

func (s *credentialServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found, _ := s.accounts.Load(r.URL.Path)
	account, ok := found.(servedAccount)
	if !ok || subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(account.token)) != 1 {
		http.NotFound(w, r)
		return
	}
	creds, err := account.source.Retrieve(r.Context())
	if err != nil {
		http.Error(w, explain(err, "sts:AssumeRole").Error(), http.StatusForbidden)
		return
	}
	_ = json.NewEncoder(w).Encode(struct { // the program reports a reply that is cut short
		AccessKeyID                        string `json:"AccessKeyId"`
		SecretAccessKey, Token, Expiration string
	}{
		AccessKeyID:     creds.AccessKeyID,
		SecretAccessKey: creds.SecretAccessKey,
		Token:           creds.SessionToken,
		// Expires is when the source renews them. The program must still find them valid until just after that.
		Expiration: creds.Expires.Add(renewEarly / 2).UTC().Format(time.RFC3339),
	})
}

package login_test

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

// inMemory returns a target whose connections go to serve, with no socket, so that a test can use a simulated clock.
func inMemory(serve func(net.Conn)) *login.Target {
	dial := func(context.Context) (net.Conn, error) {
		// Both ends of SSH write first, which a single pipe would block.
		client, left := net.Pipe()
		right, server := net.Pipe()
		for _, pair := range [][2]net.Conn{{left, right}, {right, left}} {
			go func() {
				_, _ = io.Copy(pair[0], pair[1])
				pair[0].Close()
			}()
		}
		go func() {
			defer server.Close()
			serve(server)
		}()
		return client, nil
	}
	return &login.Target{
		Name: "h", Address: "h", Users: []string{"u", "other"}, Trust: hostkey.Trust{Policy: hostkey.Off},
		Credentials: login.Credentials{Keys: []login.Key{{Signer: sshtest.Key.Signer, Label: "key"}}},
		Proxy:       &login.Proxy{Dial: dial},
	}
}

// askAfterKey serves a login that takes any key, and then wants the given answer to each question.
func askAfterKey(questions, want []string) func(net.Conn) {
	ask := func(_ ssh.ConnMetadata, challenge ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
		answers, err := challenge("", "", questions, make([]bool, len(questions)))
		if err != nil || !slices.Equal(answers, want) {
			return nil, errors.New("wrong")
		}
		return new(ssh.Permissions), nil
	}
	config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
		return nil, &ssh.PartialSuccessError{Next: ssh.ServerAuthCallbacks{KeyboardInteractiveCallback: ask}}
	}}
	config.AddHostKey(sshtest.Key.Signer)
	return func(conn net.Conn) {
		if server, _, _, err := ssh.NewServerConn(conn, config); err == nil {
			_ = server.Wait()
		}
	}
}

func TestASecondFactor(t *testing.T) {
	const code = "One-time password (OATH) for u: "
	tests := []struct {
		name            string
		questions, want []string
		// typed are a person's answers. With none, there is no terminal.
		typed   []string
		message string
	}{
		{name: "the password is not sent as a code", questions: []string{code}, want: []string{"1"}, typed: []string{"1"}},
		{name: "both", questions: []string{code, "Password: "}, want: []string{"1", "secret"}, typed: []string{"1"}},
		{name: "a name is no code", questions: []string{"Password for u@artifactory: "}, want: []string{"secret"}},
		{name: "a second try", questions: []string{code}, want: []string{"1"}, typed: []string{"2", "1"}},
		{
			name: "three tries", questions: []string{code}, want: []string{"1"}, typed: []string{"2", "3", "4"},
			message: "login as u refused; tried key, what you typed; the server wants a second factor, and refused the answer",
		},
		{name: "no terminal", questions: []string{code}, message: `no terminal to ask on: "One-time password (OATH) for u"`},
	}
	for _, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			target := inMemory(askAfterKey(test.questions, test.want))
			target.Credentials.Password = "secret"
			dialer := &login.Dialer{ConnectTimeout: time.Second}
			typed := test.typed
			if typed != nil {
				dialer.Prompt = prompting.Serial(func(string) (answer string, _ error) {
					time.Sleep(time.Minute) // which is past the timeout
					answer, typed = typed[0], typed[1:]
					return answer, nil
				})
			}
			_, err := dialer.Dial(t.Context(), target)
			if test.message == "" {
				checkDial(t, err, "", "")
			} else {
				checkDial(t, err, sshrun.ReasonAuth, test.message)
			}
			if len(typed) > 0 {
				t.Errorf("%s: %q was never asked for", test.name, typed)
			}
			dialer.Close()
			time.Sleep(time.Second) // a link takes a moment to report its end
		})
	}
}

func TestWhatAServerSaysBeforeItHangsUp(t *testing.T) {
	for greeting, want := range map[string]string{
		"System is booting up.\r\n": "the server said: System is booting up.",
		"Exceeded MaxStartups\r\n":  "dropped before login; sshd does that when it is busy",
	} {
		synctest.Test(t, func(t *testing.T) {
			dialer := new(login.Dialer)
			_, err := dialer.Dial(t.Context(), inMemory(func(conn net.Conn) {
				_, _ = conn.Read(make([]byte, 100))
				_, _ = io.WriteString(conn, greeting)
			}))
			checkDial(t, err, sshrun.ReasonConnect, want)
			dialer.Close()
		})
	}
}

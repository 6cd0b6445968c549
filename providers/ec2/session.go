package ec2

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsssm "github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel"
	"github.com/cloudroster/roster/providers/internal/tunnel/ssm"
)

const (
	startSession = "ssm:StartSession"
	// sessionsPerSecond is the default quota of StartSession.
	sessionsPerSecond = 3
	// throttledFor allows for a hundred sessions that end at once, at that same rate.
	throttledFor = time.Minute
	// terminateTimeout bounds each call, since the user may be waiting for roster to exit.
	terminateTimeout = 5 * time.Second
)

// dialSession starts a session of Systems Manager, and speaks its protocol.
func (a *account) dialSession(ctx context.Context, in providers.Instance, port int) (net.Conn, error) {
	s := a.services(in.Region)
	// A call that is cut off may start a session all the same, and only its reply tells which one to end.
	starting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(tunnel.Grace, cancel) })()
	out, err := s.start(starting, &awsssm.StartSessionInput{
		Target: &in.ID, DocumentName: new("AWS-StartSSHSession"), Parameters: map[string][]string{"portNumber": {strconv.Itoa(port)}},
	})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), explain(err, startSession+" on the instance and on the document AWS-StartSSHSession"))
	}
	id := aws.ToString(out.SessionId)
	address := aws.ToString(out.StreamUrl)
	return ssm.Dial(ctx, ssm.Session{
		Client: s.sockets, URL: address, Token: aws.ToString(out.TokenValue),
		Sign: func(ctx context.Context) (http.Header, error) { return a.signChannel(ctx, address, in.Region) },
		Resume: func(ctx context.Context) (string, error) {
			out, err := retryThrottled(ctx, func() (*awsssm.ResumeSessionOutput, error) {
				return s.resume(ctx, &awsssm.ResumeSessionInput{SessionId: &id})
			})
			if err != nil {
				return "", explain(err, "ssm:ResumeSession on your own sessions")
			}
			return aws.ToString(out.TokenValue), nil
		},
		Terminate: func() error { return s.end(id) },
	})
}

func (a *account) signChannel(ctx context.Context, address, region string) (http.Header, error) {
	request, creds, err := a.upgrade(ctx, address)
	if err != nil {
		return nil, err
	}
	if query := request.URL.Query(); query.Has("X-Amz-Signature") || query.Has("X-Amz-Date") || query.Has("X-Amz-Credential") {
		return nil, nil // the service has signed it
	}
	return request.Header, v4.NewSigner().SignHTTP(ctx, creds, request, emptyBody, "ssmmessages", region, time.Now())
}

// end has time of its own, since it is needed most when the run has been interrupted.
func (s *services) end(session string) error {
	ctx, cancel := context.WithTimeout(context.Background(), throttledFor)
	defer cancel()
	_, err := retryThrottled(ctx, func() (*awsssm.TerminateSessionOutput, error) {
		ctx, cancel := context.WithTimeout(ctx, terminateTimeout)
		defer cancel()
		return s.terminate(ctx, &awsssm.TerminateSessionInput{SessionId: &session})
	})
	if err != nil {
		return fmt.Errorf("the SSM session %s stays open until it times out: %w", session, explain(err, "ssm:TerminateSession on your own sessions"))
	}
	return nil
}

// pluginSession matches how the plugin announces its session. It does not end that when its input ends.
// If the plugin fails first, the CLI quotes its arguments, which hold the id as JSON.
var pluginSession = regexp.MustCompile(`(?:Starting session with SessionId: |"SessionId": *")([^\s"]+)`)

func (a *account) sessionTunnel(in providers.Instance, port int) providers.Tunnel {
	program := providers.Program{
		Args: []string{
			"aws", "ssm", "start-session", "--target", in.ID,
			"--document-name", "AWS-StartSSHSession", "--parameters", "portNumber=" + strconv.Itoa(port),
		},
		Install: installCLI + ", and its Session Manager plugin",
	}
	return providers.Tunnel{
		Dial:            func(ctx context.Context) (net.Conn, error) { return a.dialSession(ctx, in, port) },
		Program:         func(ctx context.Context) (providers.Program, error) { return a.withIdentity(ctx, program, in) },
		Needs:           []string{"aws", "session-manager-plugin"},
		StartsPerSecond: sessionsPerSecond,
		Permission:      startSession,
		Explain:         func(printed string) *providers.Error { return explainCLI(printed, startSession, ssm.Advice) },
		End: func(printed string) error {
			if m := pluginSession.FindStringSubmatch(printed); m != nil {
				return a.services(in.Region).end(m[1])
			}
			return nil
		},
	}
}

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
	startSessionAction = "ssm:StartSession"
	// sessionsPerSecond is the default quota of StartSession.
	sessionsPerSecond = 3
	// terminateRetryTimeout is how long a throttled TerminateSession is retried.
	// It allows for a hundred sessions that end at once, at the rate of sessionsPerSecond.
	terminateRetryTimeout = time.Minute
	// terminateCallTimeout limits each TerminateSession call, because the user may be waiting for roster to exit.
	terminateCallTimeout = 5 * time.Second
)

// dialSSM starts a Session Manager session, and opens its tunnel with the built-in client.
func (a *account) dialSSM(ctx context.Context, in providers.Instance, port int) (net.Conn, error) {
	api := a.loginAPI(in.Region)

	// A canceled StartSession call may still start a session, and only its reply says which session to end.
	// So the call gets a little longer to finish after ctx ends.
	startCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(tunnel.CloseTimeout, cancel) })
	defer stop()
	out, err := api.startSession(startCtx, &awsssm.StartSessionInput{
		Target:       &in.ID,
		DocumentName: new("AWS-StartSSHSession"),
		Parameters:   map[string][]string{"portNumber": {strconv.Itoa(port)}},
	})
	if err != nil {
		const permission = startSessionAction + " on the instance and on the document AWS-StartSSHSession"
		return nil, cmp.Or(ctx.Err(), explain(err, permission))
	}

	id := aws.ToString(out.SessionId)
	return ssm.Dial(ctx, ssm.Session{
		Client: api.websocketClient,
		Stream: ssm.Stream{URL: aws.ToString(out.StreamUrl), Token: aws.ToString(out.TokenValue)},
		Sign: func(ctx context.Context, address string) (http.Header, error) {
			return a.signDataChannel(ctx, address, in.Region)
		},
		Resume:    func(ctx context.Context) (ssm.Stream, error) { return api.resume(ctx, id) },
		Terminate: func() error { return api.terminate(id) },
	})
}

// signDataChannel returns the signed headers for opening a session's WebSocket.
func (a *account) signDataChannel(ctx context.Context, address, region string) (http.Header, error) {
	request, creds, err := a.newUpgradeRequest(ctx, address)
	if err != nil {
		return nil, err
	}
	query := request.URL.Query()
	if query.Has("X-Amz-Signature") || query.Has("X-Amz-Date") || query.Has("X-Amz-Credential") {
		return nil, nil // the service has already signed the URL
	}
	err = v4.NewSigner().SignHTTP(ctx, creds, request, emptyBodyDigest, "ssmmessages", region, time.Now())
	return request.Header, err
}

// resume returns a new stream for a session whose socket was lost.
func (api *loginAPI) resume(ctx context.Context, sessionID string) (ssm.Stream, error) {
	out, err := retryThrottled(ctx, func() (*awsssm.ResumeSessionOutput, error) {
		return api.resumeSession(ctx, &awsssm.ResumeSessionInput{SessionId: &sessionID})
	})
	if err != nil {
		return ssm.Stream{}, explain(err, "ssm:ResumeSession on your own sessions")
	}
	return ssm.Stream{URL: aws.ToString(out.StreamUrl), Token: aws.ToString(out.TokenValue)}, nil
}

// terminate ends a session. It takes no context, because it must still work after the run has been interrupted.
func (api *loginAPI) terminate(sessionID string) error {
	ctx, cancel := context.WithTimeout(context.Background(), terminateRetryTimeout)
	defer cancel()
	_, err := retryThrottled(ctx, func() (*awsssm.TerminateSessionOutput, error) {
		ctx, cancel := context.WithTimeout(ctx, terminateCallTimeout)
		defer cancel()
		return api.terminateSession(ctx, &awsssm.TerminateSessionInput{SessionId: &sessionID})
	})
	if err != nil {
		err = explain(err, "ssm:TerminateSession on your own sessions")
		return fmt.Errorf("the SSM session %s stays open until it times out: %w", sessionID, err)
	}
	return nil
}

// pluginSessionID finds the session's id in the output of the AWS CLI. roster needs the id because the Session Manager
// plugin leaves the session open when its input ends. Normally the plugin prints the id. If the plugin fails first,
// the CLI prints the plugin's arguments, which hold the id as JSON.
var pluginSessionID = regexp.MustCompile(`(?:Starting session with SessionId: |"SessionId": *")([^\s"]+)`)

func (a *account) ssmTunnel(in providers.Instance, port int) providers.Tunnel {
	program := providers.Program{
		Args: []string{
			"aws", "ssm", "start-session", "--target", in.ID,
			"--document-name", "AWS-StartSSHSession", "--parameters", "portNumber=" + strconv.Itoa(port),
		},
		Install: installCLIHint + ", and its Session Manager plugin",
	}
	return providers.Tunnel{
		Dial: func(ctx context.Context) (net.Conn, error) { return a.dialSSM(ctx, in, port) },
		Program: func(ctx context.Context) (providers.Program, error) {
			return a.withCredentialsAndRegion(ctx, program, in)
		},
		Needs:           []string{"aws", "session-manager-plugin"},
		StartsPerSecond: sessionsPerSecond,
		Permission:      startSessionAction,
		Explain:         func(output string) *providers.Error { return explainCLI(output, startSessionAction, ssm.Hint) },
		End: func(output string) error {
			if m := pluginSessionID.FindStringSubmatch(output); m != nil {
				return a.loginAPI(in.Region).terminate(m[1])
			}
			return nil
		},
	}
}

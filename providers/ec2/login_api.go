package ec2

import (
	"context"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/ec2instanceconnect"
	awsssm "github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers/internal/tunnel"
)

// A loginAPI holds the operations that are needed only to log in to instances.
// Like ec2API, it holds method values to keep the clients' other methods out of the binary.
type loginAPI struct {
	sendSSHPublicKey operation[
		ec2instanceconnect.SendSSHPublicKeyInput,
		ec2instanceconnect.SendSSHPublicKeyOutput,
		ec2instanceconnect.Options,
	]
	startSession     operation[awsssm.StartSessionInput, awsssm.StartSessionOutput, awsssm.Options]
	resumeSession    operation[awsssm.ResumeSessionInput, awsssm.ResumeSessionOutput, awsssm.Options]
	terminateSession operation[awsssm.TerminateSessionInput, awsssm.TerminateSessionOutput, awsssm.Options]
	// websocketClient opens tunnels. It trusts the same certificate authorities as the SDK.
	websocketClient *http.Client
}

func (a *account) loginAPI(region string) *loginAPI {
	return a.loginAPIs.Get(region, func() *loginAPI { return a.newLoginAPI(region) })
}

func (a *account) newLoginAPI(region string) *loginAPI {
	cfg := a.cfg
	cfg.Region = region
	cfg.Retryer = func() aws.Retryer { return noThrottleRetryer{newRetryer()} }
	transport := http.DefaultTransport.(*http.Transport)
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		transport = client.GetTransport()
	}
	ssmClient := awsssm.NewFromConfig(cfg)
	return &loginAPI{
		sendSSHPublicKey: ec2instanceconnect.NewFromConfig(cfg).SendSSHPublicKey,
		startSession:     ssmClient.StartSession,
		resumeSession:    ssmClient.ResumeSession,
		terminateSession: ssmClient.TerminateSession,
		websocketClient:  tunnel.NewClient(transport),
	}
}

// A noThrottleRetryer does not retry a throttled call. The caller retries it instead, so that it can slow down
// all the hosts together and keep the wait out of their timeouts.
type noThrottleRetryer struct{ aws.Retryer }

func (r noThrottleRetryer) IsErrorRetryable(err error) bool {
	return !isThrottle(errorCode(err)) && r.Retryer.IsErrorRetryable(err)
}

// retryThrottled retries a call for as long as it is throttled, or until ctx ends.
// It is for calls that no caller will retry, such as TerminateSession and those of a drain.
func retryThrottled[T any](ctx context.Context, call func() (T, error)) (T, error) {
	backoff := retry.NewBackoff(500*time.Millisecond, 4*time.Second)
	for {
		result, err := call()
		if !isThrottle(errorCode(err)) || !backoff.Wait(ctx) {
			return result, err
		}
	}
}

package ec2

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/ec2instanceconnect"
	awsssm "github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/smithy-go"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers/internal/tunnel"
)

// services holds the calls that only logins need. Like api it keeps the clients' other calls out of the binary.
type services struct {
	push      func(context.Context, *ec2instanceconnect.SendSSHPublicKeyInput, ...func(*ec2instanceconnect.Options)) (*ec2instanceconnect.SendSSHPublicKeyOutput, error)
	start     func(context.Context, *awsssm.StartSessionInput, ...func(*awsssm.Options)) (*awsssm.StartSessionOutput, error)
	resume    func(context.Context, *awsssm.ResumeSessionInput, ...func(*awsssm.Options)) (*awsssm.ResumeSessionOutput, error)
	terminate func(context.Context, *awsssm.TerminateSessionInput, ...func(*awsssm.Options)) (*awsssm.TerminateSessionOutput, error)
	// sockets opens WebSockets, and trusts what the SDK does.
	sockets *http.Client
}

func (a *account) services(region string) *services {
	return remembered(&a.logins, region, func() *services {
		cfg := a.cfg
		cfg.Region = region
		cfg.Retryer = func() aws.Retryer { return pacedRetryer{newRetryer()} }
		transport := http.DefaultTransport.(*http.Transport)
		if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
			transport = client.GetTransport()
		}
		c := awsssm.NewFromConfig(cfg)
		return &services{ec2instanceconnect.NewFromConfig(cfg).SendSSHPublicKey, c.StartSession, c.ResumeSession, c.TerminateSession, tunnel.NewClient(transport)}
	})
}

// A pacedRetryer leaves throttling to the caller, which slows all the hosts down
// and keeps the wait out of their timeouts.
type pacedRetryer struct{ aws.Retryer }

func (r pacedRetryer) IsErrorRetryable(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return (!ok || !isThrottle(api.ErrorCode())) && r.Retryer.IsErrorRetryable(err)
}

// retryThrottled makes a call that no caller paces, and waits out throttling for as long as ctx lasts.
func retryThrottled[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for {
		result, err := call()
		api, ok := errors.AsType[smithy.APIError](err)
		if !ok || !isThrottle(api.ErrorCode()) || !retry.Sleep(ctx, rand.N(2*time.Second)) {
			return result, err
		}
	}
}

package ec2

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2instanceconnect"

	"github.com/cloudroster/roster/internal/base/paced"
	"github.com/cloudroster/roster/providers"
)

// HostKeys implements providers.HostKeyPublisher from what cloud-init printed on the console.
func (a *account) HostKeys(ctx context.Context, in providers.Instance) ([]string, error) {
	noRetriesIfPaced := func(o *awsec2.Options) {
		if paced.Is(ctx) {
			o.Retryer = aws.NopRetryer{}
		}
	}
	// The stored console output lags a launch by minutes. The latest output does not, but only Nitro instances have it.
	for _, latest := range []*bool{nil, aws.Bool(true)} {
		request := &awsec2.GetConsoleOutputInput{InstanceId: &in.ID, Latest: latest}
		out, err := a.api(in.Region).getConsoleOutput(ctx, request, noRetriesIfPaced)
		if errorCode(err) == "UnsupportedOperation" {
			break
		}
		if err != nil {
			return nil, explain(err, "ec2:GetConsoleOutput")
		}
		console, err := base64.StdEncoding.DecodeString(aws.ToString(out.Output))
		if err != nil {
			return nil, fmt.Errorf("console output: %w", err)
		}
		if keys := consoleKeys(string(console)); len(keys) > 0 {
			return keys, nil
		}
	}
	return nil, nil
}

var consoleKey = regexp.MustCompile(`(?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+) AAAA[A-Za-z0-9+/]+=*`)

// consoleKeys returns the keys in the last complete block of host keys. Keys outside such a block belong to users.
// Lines inside the block may include timestamps or kernel messages.
func consoleKeys(console string) []string {
	end := strings.LastIndex(console, "-----END SSH HOST KEY KEYS-----")
	begin := strings.LastIndex(console[:max(end, 0)], "-----BEGIN SSH HOST KEY KEYS-----")
	if begin < 0 {
		return nil
	}
	return consoleKey.FindAllString(console[begin:end], -1)
}

// PushKey implements providers.KeyPusher with EC2 Instance Connect. The key lasts a minute.
func (a *account) PushKey(ctx context.Context, in providers.Instance, user, authorizedKey string) error {
	out, err := a.loginAPI(in.Region).sendSSHPublicKey(ctx, &ec2instanceconnect.SendSSHPublicKeyInput{
		InstanceId:     &in.ID,
		InstanceOSUser: &user,
		SSHPublicKey:   &authorizedKey,
	}, func(o *ec2instanceconnect.Options) {
		if !paced.Is(ctx) {
			o.Retryer = newRetryer()
		}
	})
	if err != nil {
		return explain(err, "ec2-instance-connect:SendSSHPublicKey")
	}
	if !out.Success {
		return errors.New("EC2 Instance Connect did not accept the key")
	}
	return nil
}

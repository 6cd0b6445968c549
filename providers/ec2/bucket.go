package ec2

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/cloudroster/roster/providers"
)

// A bucket is an S3 bucket. It implements providers.Bucket.
type bucket struct {
	client *s3.Client
	name   string
	// region is the bucket's region, once a reply has named it.
	region atomic.Pointer[string]
}

// openBucket uses the SDK's usual credentials, region and endpoint.
func openBucket(ctx context.Context, configs *configCache, c providers.BucketConfig) (providers.Bucket, error) {
	cfg, err := configs.load(ctx, settings{Prompt: c.Prompt})
	if err != nil {
		return nil, err
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, explainBucketError(err, "")
	}
	b := &bucket{name: c.Name}
	b.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Retryer = aws.NopRetryer{}
		// Other services with S3's API seldom have a host name for each bucket, and some refuse the newer checksums.
		o.UsePathStyle = o.BaseEndpoint != nil
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.HTTPClient = observingClient{next: o.HTTPClient, onReply: func(header http.Header) {
			if region := header.Get("X-Amz-Bucket-Region"); region != "" {
				b.region.Store(&region)
			}
			c.OnReply(header)
		}}
	})
	if endpoint := b.Endpoint(); endpoint != "" && !strings.Contains(endpoint, "://") {
		return nil, errors.New("the endpoint for S3, as in AWS_ENDPOINT_URL_S3, must start with https:// or http://")
	}
	return b, nil
}

// An observingClient passes the header of each reply to a function.
type observingClient struct {
	next    s3.HTTPClient
	onReply func(http.Header)
}

func (c observingClient) Do(r *http.Request) (*http.Response, error) {
	reply, err := c.next.Do(r)
	if err == nil {
		c.onReply(reply.Header)
	}
	return reply, err
}

// inBucketRegion makes a call in the bucket's region. If the call goes to another region, the reply names the right one.
func inBucketRegion[In, Out any](
	ctx context.Context, b *bucket, call func(context.Context, *In, ...func(*s3.Options)) (*Out, error), input func() *In,
) (*Out, error) {
	var used string
	setRegion := func(o *s3.Options) {
		if region := b.region.Load(); region != nil {
			o.Region = *region
		}
		used = o.Region
	}
	out, err := call(ctx, input(), setRegion)
	wasRefused := statusOf(err) == http.StatusMovedPermanently || statusOf(err) == http.StatusBadRequest
	if region := b.region.Load(); wasRefused && region != nil && *region != used {
		return call(ctx, input(), setRegion)
	}
	return out, err
}

func (b *bucket) Endpoint() string { return aws.ToString(b.client.Options().BaseEndpoint) }

func (b *bucket) Get(ctx context.Context, key string) (io.ReadCloser, providers.ObjectInfo, error) {
	out, err := inBucketRegion(ctx, b, b.client.GetObject, func() *s3.GetObjectInput {
		return &s3.GetObjectInput{Bucket: &b.name, Key: &key}
	})
	if errorCode(err) == "NoSuchKey" {
		return nil, providers.ObjectInfo{}, fs.ErrNotExist
	}
	if err != nil {
		// Without the right to list, S3 answers 403 for an object that does not exist.
		return nil, providers.ObjectInfo{}, explainBucketError(err, "s3:GetObject and s3:ListBucket")
	}
	return out.Body, providers.ObjectInfo{
		Key:      key,
		Version:  aws.ToString(out.ETag),
		Size:     aws.ToInt64(out.ContentLength),
		Modified: aws.ToTime(out.LastModified),
	}, nil
}

func (b *bucket) List(ctx context.Context, prefix, page string) (objects []providers.ObjectInfo, next string, _ error) {
	input := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: aws.String("/")}
	if page != "" {
		input.ContinuationToken = &page
	}
	out, err := inBucketRegion(ctx, b, b.client.ListObjectsV2, func() *s3.ListObjectsV2Input { return input })
	if err != nil {
		return nil, "", explainBucketError(err, "s3:ListBucket")
	}
	for _, object := range out.Contents {
		objects = append(objects, providers.ObjectInfo{
			Key:      aws.ToString(object.Key),
			Size:     aws.ToInt64(object.Size),
			Modified: aws.ToTime(object.LastModified),
		})
	}
	next = aws.ToString(out.NextContinuationToken)
	if out.IsTruncated == nil || *out.IsTruncated && next == "" {
		return nil, "", errors.New("the reply is not a complete listing of a bucket")
	}
	return objects, next, nil
}

func (b *bucket) Put(ctx context.Context, key string, content []byte, version string) (string, error) {
	out, err := inBucketRegion(ctx, b, b.client.PutObject, func() *s3.PutObjectInput {
		input := &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(content)}
		if version == "" {
			input.IfNoneMatch = aws.String("*")
		} else {
			input.IfMatch = &version
		}
		return input
	})
	if errorCode(err) == "NoSuchKey" { // the object to replace has been deleted
		return "", providers.ErrConflict
	}
	if err != nil {
		return "", explainBucketError(err, "s3:PutObject")
	}
	return aws.ToString(out.ETag), nil
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	_, err := inBucketRegion(ctx, b, b.client.DeleteObject, func() *s3.DeleteObjectInput {
		return &s3.DeleteObjectInput{Bucket: &b.name, Key: &key}
	})
	if err != nil {
		return explainBucketError(err, "s3:DeleteObject")
	}
	return nil
}

// statusOf returns the HTTP status of a failed call, or 0 if there was no reply.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil {
		return reply.HTTPStatusCode()
	}
	return 0
}

// explainBucketError is explain for a call to S3.
func explainBucketError(err error, action string) error {
	e, ok := errors.AsType[*providers.Error](explain(err, action))
	if !ok {
		e = &providers.Error{Message: err.Error()}
	}
	switch status := statusOf(err); {
	case errors.As(err, new(*credentialsError)):
		e.Hint = "set AWS_PROFILE, or " + renewHint // the bucket uses none of a provider's settings
	case errorCode(err) == "NoSuchBucket":
		e.Hint = "create the bucket, or correct the option state"
	case status < http.StatusMultipleChoices, errorCode(err) == "RequestTimeout": // no reply, or one that broke off
		e.Hint = "check the network"
		e.Kind = providers.ErrTransient
	case e.Kind == nil && status != http.StatusForbidden:
		e.Kind = providers.BucketErrorKind(status)
	}
	return e
}

package providers

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

// A BucketKind is a cloud's object storage, in which a team can keep roster's state.
type BucketKind struct {
	// Scheme starts the URL of a bucket, such as "s3" in s3://ops/roster.
	Scheme string
	// Open finds the credentials, and may prompt the user. It makes no request to the bucket.
	Open func(ctx context.Context, c BucketConfig) (Bucket, error)
}

// A BucketConfig says which bucket to open.
type BucketConfig struct {
	Name string
	// Prompt is as in [Config].
	Prompt func(question string) (string, error)
	// OnReply must be called with the header of each reply from the bucket, whose Date is the bucket's clock.
	OnReply func(http.Header)
}

// A Bucket holds objects under keys. Each call makes one attempt, and the caller repeats it after [ErrThrottled] or
// [ErrTransient]. After ErrTransient a write may or may not have happened. A Bucket is safe for concurrent use.
type Bucket interface {
	// Get opens an object. The error wraps fs.ErrNotExist if there is none, but not if the bucket itself is missing.
	Get(ctx context.Context, key string) (io.ReadCloser, ObjectInfo, error)
	// List returns one page of the objects directly under a prefix, in the order of their keys, without their versions.
	// page is "" for the first page, and next is "" after the last.
	List(ctx context.Context, prefix, page string) (objects []ObjectInfo, next string, err error)
	// Put writes an object if it has the given version or, if that is "", if it does not exist. The service itself
	// must test that condition. Otherwise the error wraps [ErrConflict]. Put returns the new version.
	Put(ctx context.Context, key string, content []byte, version string) (string, error)
	// Delete removes an object. It is no error if there is none.
	Delete(ctx context.Context, key string) error
	// Endpoint returns the service's URL, or "" for the cloud's own.
	Endpoint() string
}

// An ObjectInfo describes an object in a [Bucket].
type ObjectInfo struct {
	Key     string
	Version string
	Size    int64
	// Modified is by the bucket's clock.
	Modified time.Time
}

// ErrConflict means that another writer changed an object first. Read the object again, and retry.
var ErrConflict = errors.New("the record was changed meanwhile")

// BucketErrorKind returns the Kind of [Error] for the HTTP status of a bucket's reply, or nil.
func BucketErrorKind(status int) error {
	switch {
	case status == http.StatusPreconditionFailed:
		return ErrConflict
	case status == http.StatusForbidden:
		return ErrDenied
	// S3 answers 409 while another conditional write of the object is in progress.
	case status == http.StatusConflict, status == http.StatusTooManyRequests:
		return ErrThrottled
	case status == http.StatusRequestTimeout, status >= 500 && status != http.StatusNotImplemented:
		return ErrTransient
	}
	return nil
}

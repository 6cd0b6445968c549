package gce

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/httptransport"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/cloudroster/roster/providers"
)

// A bucket is a Cloud Storage bucket. It implements providers.Bucket.
type bucket struct {
	objects  *storage.ObjectsService
	name     string
	endpoint string
	// exists is set once a call has succeeded. A missing bucket and a missing object both give 404.
	exists atomic.Bool
}

// openBucket uses the application default credentials or, like Google's other clients, none for an emulator.
func openBucket(ctx context.Context, c providers.BucketConfig) (providers.Bucket, error) {
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.MaxIdleConnsPerHost = base.MaxIdleConns
	transport := &bucketTransport{next: base, onReply: c.OnReply}
	client := &http.Client{Transport: transport}
	options := []option.ClientOption{option.WithHTTPClient(client)}
	b := &bucket{name: c.Name, endpoint: storageEmulator()}
	if b.endpoint != "" {
		options = append(options, option.WithEndpoint(b.endpoint+"/storage/v1/"))
	} else {
		creds, err := defaultCredentials(&credentials.DetectOptions{Scopes: scopes})
		if err != nil {
			return nil, noBucketCredentials(err)
		}
		transport.quotaProject, _ = creds.QuotaProjectID(ctx) // this reads only a file and the environment
		if err := httptransport.AddAuthorizationMiddleware(client, creds); err != nil {
			return nil, err
		}
	}
	service, err := storage.NewService(ctx, options...)
	if err != nil {
		return nil, err
	}
	b.objects = service.Objects
	return b, nil
}

func noBucketCredentials(err error) error {
	return &providers.Error{
		Message: "no usable Google credentials: " + err.Error(),
		Hint:    "run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS",
	}
}

// storageEmulator returns the URL in STORAGE_EMULATOR_HOST, which the storage/v1 package does not read.
func storageEmulator() string {
	host := strings.TrimRight(os.Getenv("STORAGE_EMULATOR_HOST"), "/")
	if host != "" && !strings.Contains(host, "://") {
		return "http://" + host
	}
	return host
}

// A bucketTransport adds the quota project's header, and passes the header of each reply to a function.
type bucketTransport struct {
	next         http.RoundTripper
	quotaProject string
	onReply      func(http.Header)
}

func (t *bucketTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(withQuotaProject(r, t.quotaProject))
	if err == nil {
		t.onReply(reply.Header)
	}
	return reply, err
}

func (b *bucket) Endpoint() string { return b.endpoint }

func (b *bucket) Get(ctx context.Context, key string) (io.ReadCloser, providers.ObjectInfo, error) {
	reply, err := b.objects.Get(b.name, key).Context(ctx).Download()
	if isNotFound(err) {
		return nil, providers.ObjectInfo{}, cmp.Or(b.checkExists(ctx, key), fs.ErrNotExist)
	}
	if err := b.explain(err, "storage.objects.get"); err != nil {
		return nil, providers.ObjectInfo{}, err
	}
	modified, _ := http.ParseTime(reply.Header.Get("Last-Modified")) // the caller refuses a zero time
	return reply.Body, providers.ObjectInfo{
		Key:      key,
		Version:  reply.Header.Get("X-Goog-Generation"),
		Size:     reply.ContentLength,
		Modified: modified,
	}, nil
}

// checkExists is called after a 404. It returns an error if it is the bucket that is missing.
func (b *bucket) checkExists(ctx context.Context, key string) error {
	if b.exists.Load() {
		return nil
	}
	_, _, err := b.List(ctx, key+"/", "")
	return err
}

func (b *bucket) List(ctx context.Context, prefix, page string) (objects []providers.ObjectInfo, next string, _ error) {
	call := b.objects.List(b.name).Prefix(prefix).Delimiter("/").Context(ctx)
	if page != "" {
		call.PageToken(page)
	}
	listing, err := call.Fields("kind", "nextPageToken", "items(name,size,updated)").Do()
	if err == nil && listing.Kind != "storage#objects" {
		return nil, "", errors.New("the reply is not a listing of a bucket")
	}
	if err := b.explain(err, "storage.objects.list"); err != nil {
		return nil, "", err
	}
	for _, object := range listing.Items {
		modified, _ := time.Parse(time.RFC3339, object.Updated) // the caller refuses a zero time
		objects = append(objects, providers.ObjectInfo{Key: object.Name, Size: int64(object.Size), Modified: modified})
	}
	return objects, listing.NextPageToken, nil
}

func (b *bucket) Put(ctx context.Context, key string, content []byte, version string) (string, error) {
	generation, err := strconv.ParseInt(cmp.Or(version, "0"), 10, 64)
	if err != nil {
		return "", fmt.Errorf("%.40q is not the generation of an object", version)
	}
	// Without no-store, a cache could serve an old version of an object that everyone may read.
	written, err := b.objects.Insert(b.name, &storage.Object{Name: key, CacheControl: "no-store"}).
		Media(bytes.NewReader(content), googleapi.ChunkSize(0), googleapi.ContentType("text/plain")).
		IfGenerationMatch(generation).Context(ctx).Do()
	permissions := "storage.objects.create"
	if version != "" {
		permissions += " and storage.objects.delete"
	}
	if err := b.explain(err, permissions); err != nil {
		return "", err
	}
	return strconv.FormatInt(written.Generation, 10), nil
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	err := b.objects.Delete(b.name, key).Context(ctx).Do()
	if isNotFound(err) {
		return nil
	}
	return b.explain(err, "storage.objects.delete")
}

func isNotFound(err error) bool {
	apiErr, ok := errors.AsType[*googleapi.Error](err)
	return ok && apiErr.Code == http.StatusNotFound
}

// explain converts the error of a call, which may be nil, to an error for the user. The call needs the permissions.
func (b *bucket) explain(err error, permissions string) error {
	if err == nil {
		b.exists.Store(true)
		return nil
	}
	if refusal, ok := errors.AsType[*auth.Error](err); ok && !refusal.Temporary() {
		return noBucketCredentials(refusal)
	}
	apiErr, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err
		}
		return &providers.Error{Message: err.Error(), Hint: "check the network", Kind: providers.ErrTransient}
	}
	e := &providers.Error{
		Message: fmt.Sprintf("HTTP %d: %.300s", apiErr.Code, cmp.Or(apiErr.Message, http.StatusText(apiErr.Code))),
		Kind:    providers.BucketErrorKind(apiErr.Code),
	}
	switch apiErr.Code {
	case http.StatusForbidden:
		e.Hint = "grant " + permissions + " on the bucket"
	case http.StatusNotFound:
		e.Hint = "create the bucket, or correct the option state"
	}
	return e
}

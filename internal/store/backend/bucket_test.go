package backend_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/providers"
)

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"s3://ops":                "s3://ops",
		"s3://ops/":               "s3://ops",
		"gs://ops.example/a/b-1/": "gs://ops.example/a/b-1",
		"/var/lib/roster":         "use state_dir",
		"s3://":                   "write a bucket as",
		"s3://Ops":                "write a bucket as",
		"s3://ops//a":             "write a bucket as",
		"s3://ops/a/../b":         "write a bucket as",
		"s3://ops/a?region=x":     "write a bucket as",
		"s3://id:secret@ops":      "write a bucket as",
	} {
		url, err := backend.ParseURL(text)
		if err == nil && url.String() != want || err != nil && !strings.Contains(err.Error(), want) ||
			strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s: got %s and %v, want %s", text, url, err, want)
		}
	}
}

func TestAServiceThatIgnoresConditionsIsRefused(t *testing.T) {
	for _, m := range []*buckettest.Memory{{IgnoresCreate: true}, {IgnoresReplace: true}} {
		b := open(m.Kind(nil))
		b.Local = backend.Folder(t.TempDir())
		for range 2 {
			_, err := b.Create("a", nil)
			wantError(t, err, backend.ErrNoConditions)
		}
		_, err := b.Get("a")
		wantError(t, err, fs.ErrNotExist)
	}
}

func TestAServiceIsProbedOnceOnAMachine(t *testing.T) {
	probes := 0
	kind := new(buckettest.Memory).Kind(func(r buckettest.Request, do func() error) error {
		if string(r.Content) == "created\n" {
			probes++
		}
		return do()
	})
	local := backend.Folder(t.TempDir())
	for i := range 2 {
		b := &backend.Bucket{URL: backend.URL{Bucket: "ops"}, Kind: kind, Local: local}
		create(t, b, fmt.Sprint(i), "")
		if left, err := b.List("probe/"); len(left) > 0 || err != nil || probes != 1 {
			t.Errorf("after %d probes, got %v and %v", probes, left, err)
		}
	}
}

func TestALostReplyIsAConflictIfAnotherWriterHasWon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := new(buckettest.Memory)
		rival := open(m.Kind(nil))
		failed := false
		b := &backend.Bucket{URL: rival.URL, Kind: m.Kind(func(r buckettest.Request, do func() error) error {
			if string(r.Content) == "ours" && !failed {
				failed = true
				create(t, rival, "a", "theirs")
				return providers.ErrTransient
			}
			return do()
		})}
		_, err := b.Create("a", []byte("ours"))
		wantError(t, err, backend.ErrConflict)
	})
}

// A stubBucket has one object, whose body comes from a function.
type stubBucket struct {
	providers.Bucket
	body func(context.Context) (io.Reader, error)
}

func (s stubBucket) Get(ctx context.Context, _ string) (io.ReadCloser, providers.ObjectInfo, error) {
	body, err := s.body(ctx)
	return io.NopCloser(body), providers.ObjectInfo{Version: "1", Modified: time.Now(), Size: -1}, err
}

func (stubBucket) List(context.Context, string, string) ([]providers.ObjectInfo, string, error) {
	return nil, "there is always more", nil
}

func openStub(body func(context.Context) (io.Reader, error)) *backend.Bucket {
	return open(providers.BucketKind{Open: func(context.Context, providers.BucketConfig) (providers.Bucket, error) {
		return stubBucket{body: body}, nil
	}})
}

func TestASilentBucketIsWaitedForOnlyOnceInAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := 0
		b := openStub(func(ctx context.Context) (io.Reader, error) {
			requests++
			<-ctx.Done()
			return nil, ctx.Err()
		})
		for _, want := range []int{1, 1, 1, 2} {
			_, err := b.Get("a")
			if !errors.Is(err, backend.ErrUnavailable) || errors.Is(err, context.Canceled) || requests != want {
				t.Errorf("got %v after %d requests, want %d", err, requests, want)
			}
			time.Sleep(11 * time.Second)
		}
	})
}

type endless struct{}

func (endless) Read(b []byte) (int, error) { return len(b), nil }

func TestWhatIsReadHasALimit(t *testing.T) {
	b := openStub(func(context.Context) (io.Reader, error) { return endless{}, nil })
	_, getErr := b.Get("a")
	_, listErr := b.List("a/")
	for _, err := range []error{getErr, listErr} {
		if !strings.Contains(fmt.Sprint(err), "past the limit") || errors.Is(err, backend.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	}
}

func TestMissingCredentialsDoNotLookLikeAMissingObject(t *testing.T) {
	b := open(providers.BucketKind{Open: func(context.Context, providers.BucketConfig) (providers.Bucket, error) {
		return nil, fs.ErrNotExist
	}})
	if _, err := b.Get("a"); errors.Is(err, fs.ErrNotExist) || !errors.Is(err, backend.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

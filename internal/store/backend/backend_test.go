package backend_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/ec2"
	"github.com/cloudroster/roster/providers/gce"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A service is a real server behind a proxy.
type service struct {
	*buckettest.Proxy
	kind providers.BucketKind
	// write is the method of a request that writes an object.
	write string
}

func startS3(t *testing.T, server string) service {
	proxy := buckettest.StartProxy(t, server)
	t.Setenv("AWS_ENDPOINT_URL_S3", proxy.URL)
	t.Setenv("AWS_ACCESS_KEY_ID", interop.AccessKeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", interop.SecretAccessKey)
	return service{Proxy: proxy, kind: *ec2.Driver().Buckets, write: "PUT"}
}

var services = map[string]func(*testing.T) service{
	"MinIO": func(t *testing.T) service { return startS3(t, interop.StartMinIO(t)) },
	"moto": func(t *testing.T) service {
		moto := interop.StartMoto(t)
		moto.CreateBucket()
		return startS3(t, moto.URL)
	},
	"fake-gcs-server": func(t *testing.T) service {
		proxy := buckettest.StartProxy(t, interop.StartFakeGCS(t))
		t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(proxy.URL, "http://"))
		return service{Proxy: proxy, kind: *gce.Driver().Buckets, write: "POST"}
	},
}

// open returns a new folder of the service's bucket.
func open(kind providers.BucketKind) *backend.Bucket {
	url := backend.URL{Scheme: kind.Scheme, Bucket: interop.BucketName, Prefix: fmt.Sprint(time.Now().UnixNano(), "/")}
	return &backend.Bucket{URL: url, Kind: kind}
}

const racingWriters = "writers that race lose no update"

// conformance is what every Backend must do.
var conformance = map[string]func(*testing.T, backend.Backend){
	"a missing object": func(t *testing.T, b backend.Backend) {
		_, err := b.Get("a/b")
		wantError(t, err, fs.ErrNotExist)
		wantError(t, b.Delete("a/b"), nil)
	},
	"only the first create wins": func(t *testing.T, b backend.Backend) {
		create(t, b, "a/b", "first")
		_, err := b.Create("a/b", []byte("second"))
		wantError(t, err, backend.ErrConflict)
		wantContent(t, b, "a/b", "first")
	},
	"a stale version cannot replace": func(t *testing.T, b backend.Backend) {
		first := create(t, b, "a/b", "first")
		second, err := b.Replace("a/b", []byte("second"), first)
		wantError(t, err, nil)
		_, err = b.Replace("a/b", []byte("third"), first)
		wantError(t, err, backend.ErrConflict)
		if got := wantContent(t, b, "a/b", "second"); got.Version != second {
			t.Errorf("a write gave the version %s, and a read %s", second, got.Version)
		}
	},
	"any bytes, or none": func(t *testing.T, b backend.Backend) {
		for key, content := range map[string]string{"none": "", "any": "\x00\xff\r\n" + `{"error":1,"message":""}`} {
			create(t, b, key, content)
			wantContent(t, b, key, content)
		}
	},
	"an object's time is by the backend's clock": func(t *testing.T, b backend.Backend) {
		create(t, b, "a/b", "x")
		listed, err := b.List("a/")
		wantError(t, err, nil)
		for _, modified := range []time.Time{wantContent(t, b, "a/b", "x").Modified, listed[0].Modified} {
			if age := b.Now().Sub(modified); age.Abs() > 10*time.Minute {
				t.Errorf("a new object is %s old", age)
			}
		}
	},
	"a listing has one level": func(t *testing.T, b backend.Backend) {
		for _, key := range []string{"a/2", "a/1", "a/deeper/3", "a/gone", "ab/4"} {
			create(t, b, key, key)
		}
		wantError(t, b.Delete("a/gone"), nil)
		for prefix, want := range map[string]string{"a/": "a/1 3, a/2 3, ", "none/": ""} {
			listed, err := b.List(prefix)
			got := ""
			for _, object := range listed {
				got += fmt.Sprint(object.Key, " ", object.Size, ", ")
			}
			if got != want || err != nil {
				t.Errorf("%s: got %s and %v", prefix, got, err)
			}
		}
	},
	"a listing has every page": func(t *testing.T, b backend.Backend) {
		testkit.Slow(t)
		const count = 1010
		var writers errgroup.Group
		writers.SetLimit(8)
		for i := range count {
			writers.Go(func() error {
				_, err := b.Create(fmt.Sprintf("a/%04d", i), nil)
				return err
			})
		}
		wantError(t, writers.Wait(), nil)
		if listed, err := b.List("a/"); len(listed) != count || err != nil || listed[count-1].Key != "a/1009" {
			t.Errorf("got %d objects and %v", len(listed), err)
		}
	},
	racingWriters: func(t *testing.T, b backend.Backend) {
		const count = 20
		var writers sync.WaitGroup
		for i := range count {
			writers.Go(func() {
				for err := backend.ErrConflict; errors.Is(err, backend.ErrConflict); {
					old, _ := b.Get("log")
					_, err = backend.Put(b, "log", append(old.Content, byte('a'+i)), old.Version)
				}
			})
		}
		writers.Wait()
		if got, err := b.Get("log"); len(got.Content) != count {
			t.Errorf("got %q and %v", got.Content, err)
		}
	},
}

func TestLocalBackendsConform(t *testing.T) {
	for name, test := range conformance {
		t.Run("folder/"+name, func(t *testing.T) { test(t, backend.Folder(t.TempDir())) })
		t.Run("memory/"+name, func(t *testing.T) { test(t, open((&buckettest.Memory{Ahead: time.Hour}).Kind(nil))) })
	}
}

func TestServices(t *testing.T) {
	for server, start := range services {
		t.Run(server, func(t *testing.T) {
			s := start(t)
			for name, test := range conformance {
				if server != "moto" || name != racingWriters { // moto does not test a condition and write in one step
					t.Run(name, func(t *testing.T) { test(t, open(s.kind)) })
				}
			}
			t.Run("faults", func(t *testing.T) { testFaults(t, s) })
			t.Run("check", func(t *testing.T) { testCheck(t, s) })
		})
	}
}

func testFaults(t *testing.T, s service) {
	b := open(s.kind)
	version := create(t, b, "a", "first")
	for i, fault := range []buckettest.Fault{
		{Status: http.StatusConflict}, {Status: http.StatusTooManyRequests}, {Status: http.StatusServiceUnavailable},
		{Status: http.StatusInternalServerError}, {LoseReply: true},
	} {
		fault.Match = s.write
		fault.Times = 2
		s.SetFault(fault)
		content := fmt.Sprint("write ", i)
		var err error
		version, err = b.Replace("a", []byte(content), version)
		if got := wantContent(t, b, "a", content); err != nil || got.Version != version {
			t.Errorf("%+v: got %v and the version %q, want %q", fault, err, version, got.Version)
		}
	}
	missing := open(s.kind)
	missing.URL.Bucket = "no-such-bucket"
	if _, err := missing.Get("a"); errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), "create the bucket") {
		t.Errorf("a missing bucket gave %v", err)
	}
}

func testCheck(t *testing.T, s service) {
	wantError(t, errors.Join(open(s.kind).Check()...), nil)
	permissions := map[string]string{
		"PUT": "s3:PutObject", "DELETE": "s3:DeleteObject", "list-type": "s3:ListBucket", "GetObject": "s3:GetObject",
	}
	if s.kind.Scheme == "gs" {
		permissions = map[string]string{
			"POST": "objects.create", "DELETE": "objects.delete", "delimiter": "objects.list", "alt=media": "objects.get",
		}
	}
	for match, want := range permissions {
		s.SetFault(buckettest.Fault{Match: match, Status: http.StatusForbidden})
		if errs := open(s.kind).Check(); len(errs) != 1 || !strings.Contains(errs[0].Error(), want) {
			t.Errorf("without %s, got %v", want, errs)
		}
	}
	s.SetFault(buckettest.Fault{})
}

func create(t *testing.T, b backend.Backend, key, content string) (version string) {
	t.Helper()
	version, err := b.Create(key, []byte(content))
	wantError(t, err, nil)
	return version
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func wantContent(t *testing.T, b backend.Backend, key, want string) backend.Object {
	t.Helper()
	got, err := b.Get(key)
	if string(got.Content) != want || err != nil {
		t.Errorf("%s: got %q and %v, want %q", key, got.Content, err, want)
	}
	return got
}

// Package buckettest has a bucket in memory, and a proxy that makes a real one slow or faulty.
package buckettest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cloudroster/roster/providers"
)

// URL is a value of the option "state" for a [Memory].
const URL = "mem://bucket/roster"

// A Memory is a bucket with the least that any service promises. As in S3, a version is a hash of the content, and
// times are whole seconds. As in MinIO, replacing a missing object creates it. Set the fields before it is used.
type Memory struct {
	// Ahead is how far the bucket's clock is ahead of the test's.
	Ahead time.Duration
	// IgnoresCreate and IgnoresReplace make it accept a write whose condition does not hold.
	IgnoresCreate, IgnoresReplace bool

	mu      sync.Mutex
	objects map[string]object
	writes  int
}

type object struct {
	content []byte
	info    providers.ObjectInfo
}

// A Request is one call of a bucket's method.
type Request struct {
	// Method is "GET", "LIST", "PUT" or "DELETE".
	Method, Key string
	Content     []byte
}

// An Interceptor stands between one client and the bucket. It may call do, which carries the request out.
type Interceptor func(r Request, do func() error) error

// Kind returns what a driver would offer for the bucket. intercept may be nil.
func (m *Memory) Kind(intercept Interceptor) providers.BucketKind {
	if intercept == nil {
		intercept = func(_ Request, do func() error) error { return do() }
	}
	open := func(_ context.Context, c providers.BucketConfig) (providers.Bucket, error) {
		return &client{memory: m, intercept: intercept, onReply: c.OnReply}, nil
	}
	return providers.BucketKind{Scheme: "mem", Open: open}
}

// Writes returns how many writes and deletes have succeeded.
func (m *Memory) Writes() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.writes
}

func (m *Memory) now() time.Time { return time.Now().Add(m.Ahead).Truncate(time.Second) }

type client struct {
	memory    *Memory
	intercept Interceptor
	onReply   func(http.Header)
}

func (c *client) request(r Request, do func(objects map[string]object) error) error {
	m := c.memory
	return c.intercept(r, func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.objects == nil {
			m.objects = map[string]object{}
		}
		c.onReply(http.Header{"Date": {m.now().UTC().Format(http.TimeFormat)}})
		return do(m.objects)
	})
}

func (*client) Endpoint() string { return "" }

func (c *client) Get(_ context.Context, key string) (io.ReadCloser, providers.ObjectInfo, error) {
	var found object
	err := c.request(Request{Method: "GET", Key: key}, func(objects map[string]object) error {
		if found = objects[key]; found.info.Key == "" {
			return fs.ErrNotExist
		}
		return nil
	})
	return io.NopCloser(bytes.NewReader(found.content)), found.info, err
}

func (c *client) List(_ context.Context, prefix, page string) (listed []providers.ObjectInfo, next string, err error) {
	const pageSize = 100
	err = c.request(Request{Method: "LIST", Key: prefix}, func(objects map[string]object) error {
		for key, o := range objects {
			if name, ok := strings.CutPrefix(key, prefix); ok && !strings.Contains(name, "/") && key > page {
				listed = append(listed, o.info)
			}
		}
		return nil
	})
	slices.SortFunc(listed, func(a, b providers.ObjectInfo) int { return strings.Compare(a.Key, b.Key) })
	if len(listed) > pageSize {
		return listed[:pageSize], listed[pageSize-1].Key, err
	}
	return listed, "", err
}

func (c *client) Put(_ context.Context, key string, content []byte, version string) (string, error) {
	m := c.memory
	newVersion := fmt.Sprintf("%x", sha256.Sum256(content))
	return newVersion, c.request(Request{Method: "PUT", Key: key, Content: content}, func(objects map[string]object) error {
		isIgnored := version == "" && m.IgnoresCreate || version != "" && m.IgnoresReplace
		if old, exists := objects[key]; exists && old.info.Version != version && !isIgnored {
			return providers.ErrConflict
		}
		m.writes++
		info := providers.ObjectInfo{Key: key, Version: newVersion, Size: int64(len(content)), Modified: m.now()}
		objects[key] = object{content: bytes.Clone(content), info: info}
		return nil
	})
}

func (c *client) Delete(_ context.Context, key string) error {
	return c.request(Request{Method: "DELETE", Key: key}, func(objects map[string]object) error {
		c.memory.writes++
		delete(objects, key)
		return nil
	})
}

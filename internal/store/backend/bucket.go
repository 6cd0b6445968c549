package backend

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
)

// Anyone who can write to a bucket can put anything in it, so all that is read has a limit.
const (
	// MaxObjectSize is also the limit for one line of a journal.
	MaxObjectSize = 64 << 20
	maxListed     = 200_000
)

// A Bucket is a Backend in a cloud's object storage. It repeats requests that fail, and it probes the service before
// it writes anything. It finds no credentials and makes no request until it is used.
type Bucket struct {
	URL  URL
	Kind providers.BucketKind
	// Prompt is as in [providers.Config].
	Prompt func(question string) (string, error)
	// Local, if set, remembers which services have passed the probe.
	Local Backend

	service lazy.Value[providers.Bucket]
	probed  lazy.Value[bool]
	// offset is how far the bucket's clock is ahead of this machine's. It is nil until a reply has shown that.
	offset atomic.Pointer[time.Duration]
	// outage is set after a request has been given up.
	outage atomic.Pointer[outage]
}

// Where implements Backend.
func (b *Bucket) Where(key string) string { return b.URL.String() + "/" + key }

// Now implements Backend. Until the first reply, it is this machine's time.
func (b *Bucket) Now() time.Time {
	// Date has whole seconds, and takes a moment to arrive. An accurate clock is better left alone.
	const noise = 2 * time.Second
	now := time.Now()
	if offset := b.offset.Load(); offset != nil && offset.Abs() > noise {
		return now.Add(*offset)
	}
	return now
}

func (b *Bucket) readClock(header http.Header) {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		b.offset.Store(new(time.Until(date)))
	}
}

// Get implements Backend.
func (b *Bucket) Get(key string) (object Object, err error) {
	err = b.request("reading", key, func(a *attempt) error {
		body, info, err := a.service.Get(a.ctx, b.URL.Prefix+key)
		if err != nil {
			return err
		}
		defer body.Close()
		if info.Size > MaxObjectSize {
			return errTooLarge
		}
		a.allowFor(info.Size)
		content, err := io.ReadAll(io.LimitReader(body, MaxObjectSize+1))
		switch {
		case err != nil:
			return fmt.Errorf("%w: %w", providers.ErrTransient, err)
		case len(content) > MaxObjectSize:
			return errTooLarge
		case info.Version == NoVersion || info.Modified.IsZero():
			return errors.New("the reply has no version or no time")
		}
		object = Object{Content: content, Version: info.Version, Modified: info.Modified}
		return nil
	})
	return object, err
}

var errTooLarge = errors.New("it is past the limit of 64 MiB")

// List implements Backend.
func (b *Bucket) List(prefix string) (all []Listed, _ error) {
	const maxPages = 1000
	page := ""
	for range maxPages {
		var objects []providers.ObjectInfo
		var next string
		err := b.request("listing", prefix, func(a *attempt) (err error) {
			objects, next, err = a.service.List(a.ctx, b.URL.Prefix+prefix, page)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			if o.Modified.IsZero() { // it would be pruned as very old
				return nil, fmt.Errorf("listing %s: the reply has no times", b.Where(prefix))
			}
			// A cloud's console makes an object for a folder, whose key is the prefix itself.
			if name, ok := strings.CutPrefix(o.Key, b.URL.Prefix+prefix); ok && name != "" && !strings.Contains(name, "/") {
				all = append(all, Listed{Key: prefix + name, Size: o.Size, Modified: o.Modified})
			}
		}
		if len(all) > maxListed {
			break
		}
		if page = next; page == "" {
			return all, nil
		}
	}
	return nil, fmt.Errorf("%s is past the limit of 200,000 objects", b.Where(prefix))
}

// Create implements Backend.
func (b *Bucket) Create(key string, content []byte) (string, error) {
	return b.Replace(key, content, NoVersion)
}

// Replace implements Backend.
func (b *Bucket) Replace(key string, content []byte, version string) (string, error) {
	if err := b.probeOnce(); err != nil {
		return "", err
	}
	return b.put(key, content, version)
}

func (b *Bucket) put(key string, content []byte, version string) (newVersion string, err error) {
	if len(content) > MaxObjectSize {
		return "", fmt.Errorf("writing %s: %w", b.Where(key), errTooLarge)
	}
	mayHaveSucceeded := false
	err = b.request("writing", key, func(a *attempt) (err error) {
		a.allowFor(int64(len(content)))
		newVersion, err = a.service.Put(a.ctx, b.URL.Prefix+key, content, version)
		mayHaveSucceeded = mayHaveSucceeded || errors.Is(err, providers.ErrTransient)
		if err == nil && newVersion == NoVersion {
			return errors.New("the reply has no version")
		}
		return err
	})
	if !errors.Is(err, ErrConflict) || !mayHaveSucceeded {
		return newVersion, err
	}
	// The conflict may be with an earlier attempt, whose reply was lost.
	switch current, err := b.Get(key); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", err
	case err == nil && bytes.Equal(current.Content, content):
		return current.Version, nil
	}
	return "", ErrConflict
}

// Delete implements Backend.
func (b *Bucket) Delete(key string) error {
	return b.request("deleting", key, func(a *attempt) error { return a.service.Delete(a.ctx, b.URL.Prefix+key) })
}

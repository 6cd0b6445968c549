package backend

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/providers"
)

// ErrNoConditions means that a service accepts conditional writes, and does not test their conditions.
var ErrNoConditions = errors.New("ignores the conditions on writes, so it cannot keep two runs apart")

// probeOnce probes the service, unless it has passed before on this machine.
func (b *Bucket) probeOnce() error {
	_, err := b.probed.Get(context.Background(), func() (bool, error) {
		var endpoint string
		err := b.request("opening", "", func(a *attempt) error {
			endpoint = a.service.Endpoint()
			return nil
		})
		if err != nil {
			return false, err
		}
		passed := "buckets/probed/" + record.Key(b.URL.String(), endpoint)
		if b.Local != nil {
			if _, err := b.Local.Get(passed); err == nil {
				return true, nil
			}
		}
		key := newProbeKey()
		defer func() { _ = b.Delete(key) }() // an object that stays only takes up space
		if err := b.probe(key); err != nil {
			return false, err
		}
		if b.Local != nil {
			_, _ = b.Local.Create(passed, nil) // otherwise the next command probes again
		}
		return true, nil
	})
	return err
}

func newProbeKey() string { return "probe/" + rand.Text() }

// probe checks that the service refuses a second create, and a replace of an old version.
// Some services with S3's API accept both.
func (b *Bucket) probe(key string) error {
	mustConflict := func(content, version string) error {
		switch _, err := b.put(key, []byte(content), version); {
		case errors.Is(err, ErrConflict):
			return nil
		case err == nil:
			return fmt.Errorf("%s %w; use a bucket in S3, in Cloud Storage or in a recent MinIO", b.URL, ErrNoConditions)
		default:
			return err
		}
	}
	mustSucceed := func(content, version string) (string, error) {
		newVersion, err := b.put(key, []byte(content), version)
		if errors.Is(err, ErrConflict) {
			err = fmt.Errorf("%s refuses a write whose condition holds", b.URL)
		}
		return newVersion, err
	}
	first, err := mustSucceed("created\n", NoVersion)
	if err != nil {
		return err
	}
	if err := mustConflict("created again\n", NoVersion); err != nil {
		return err
	}
	if _, err := mustSucceed("replaced\n", first); err != nil {
		return err
	}
	if b.offset.Load() == nil {
		return fmt.Errorf("%s sends no Date, so roster cannot tell how long a run has been silent", b.URL)
	}
	return mustConflict("replaced again\n", first)
}

// Check probes the service, and makes each kind of request that roster needs. It returns one error for each that fails.
func (b *Bucket) Check() (errs []error) {
	add := func(err error) {
		if err != nil {
			errs = append(errs, err)
		}
	}
	key := newProbeKey()
	_, listErr := b.List("probe/")
	add(listErr)
	if listErr != nil && !errors.Is(listErr, providers.ErrDenied) {
		return errs // the other requests would fail in the same way
	}
	probeErr := b.probe(key)
	add(probeErr)
	// Without the object and the right to list, a denied read would say nothing about the right to read.
	if _, err := b.Get(key); !errors.Is(err, fs.ErrNotExist) && (listErr == nil || probeErr == nil) {
		add(err)
	}
	add(b.Delete(key))
	return errs
}

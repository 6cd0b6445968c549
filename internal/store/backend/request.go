package backend

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers"
)

const (
	// replyTimeout is how long the bucket may take to answer a small request.
	replyTimeout = 10 * time.Second
	// maxAttempts is for a request that fails. One that is throttled is repeated for up to throttleLimit.
	maxAttempts   = 5
	throttleLimit = 30 * time.Second
)

// An attempt is one try at a request.
type attempt struct {
	service providers.Bucket
	ctx     context.Context
	timer   *time.Timer
}

// allowFor starts the time limit again, with enough time to move some bytes over a slow link.
func (a *attempt) allowFor(bytes int64) {
	const timePerByte = time.Second / (50 << 10)
	a.timer.Reset(replyTimeout + time.Duration(max(bytes, 0))*timePerByte)
}

// An outage makes requests fail at once for a while, so that a command that can do without the bucket
// does not wait for it again and again.
type outage struct {
	cause error
	until time.Time
}

// request calls try until it succeeds, or fails for good. verb and key are for the error's message.
func (b *Bucket) request(verb, key string, try func(*attempt) error) error {
	var err error
	if o := b.outage.Load(); o != nil && time.Now().Before(o.until) {
		err = o.cause
	} else {
		err = b.tryRepeatedly(try)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrConflict):
		return ErrConflict
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errTooLarge):
		return fmt.Errorf("%s %s: %w", verb, b.Where(key), err)
	}
	return errs.OfKind(ErrUnavailable, fmt.Errorf("%s %s: %w", verb, b.Where(key), err))
}

func (b *Bucket) tryRepeatedly(try func(*attempt) error) error {
	began := time.Now()
	service, err := b.open()
	if err != nil {
		// Not %w: a missing file of credentials must not look like a missing object.
		return b.giveUp(errors.New(err.Error()), began)
	}
	backoff := retry.NewBackoff(100*time.Millisecond, 2*time.Second)
	for attempts := 1; ; attempts++ {
		err := tryOnce(service, try)
		switch took := time.Since(began); {
		case errors.Is(err, providers.ErrThrottled):
			if took >= throttleLimit {
				return err
			}
		case errors.Is(err, providers.ErrTransient):
			if attempts >= maxAttempts || took >= replyTimeout {
				return b.giveUp(err, began)
			}
		default:
			return err
		}
		time.Sleep(backoff.Next())
	}
}

func tryOnce(service providers.Bucket, try func(*attempt) error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a := &attempt{service: service, ctx: ctx, timer: time.AfterFunc(replyTimeout, cancel)}
	defer a.timer.Stop()
	err := try(a)
	if err != nil && ctx.Err() != nil {
		return &providers.Error{Message: "there was no reply in time", Kind: providers.ErrTransient}
	}
	return err
}

// giveUp starts an outage, which lasts longer the longer the request took to fail. It returns cause.
func (b *Bucket) giveUp(cause error, began time.Time) error {
	b.outage.Store(&outage{cause: cause, until: time.Now().Add(3 * min(time.Since(began), replyTimeout))})
	return cause
}

func (b *Bucket) open() (providers.Bucket, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return b.service.Get(context.Background(), func() (providers.Bucket, error) {
		return b.Kind.Open(ctx, providers.BucketConfig{Name: b.URL.Bucket, Prompt: b.Prompt, OnReply: b.readClock})
	})
}

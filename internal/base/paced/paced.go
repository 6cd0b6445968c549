// Package paced lets a caller tell a cloud driver not to retry throttled requests. Such a caller handles throttling
// itself: it either slows down and retries, or continues without the answer.
package paced

import "context"

type key struct{}

// Mark returns a context that asks drivers not to retry throttled requests.
func Mark(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Is reports whether ctx derives from [Mark]. If so, a driver should return a throttling error instead of retrying.
func Is(ctx context.Context) bool { return ctx.Value(key{}) != nil }

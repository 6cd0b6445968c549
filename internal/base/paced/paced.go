// Package paced lets a caller tell a driver that it handles throttling itself: it slows down and tries again,
// or does without the answer.
package paced

import "context"

type key struct{}

// Mark returns a context for such a caller's calls.
func Mark(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Is reports whether a call should return throttling as an error at once, and not retry.
func Is(ctx context.Context) bool { return ctx.Value(key{}) != nil }

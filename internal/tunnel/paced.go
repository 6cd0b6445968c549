package tunnel

import "context"

type pacedKey struct{}

// Paced marks the calls of a caller that slows down and tries again by itself when it is throttled.
func Paced(ctx context.Context) context.Context { return context.WithValue(ctx, pacedKey{}, true) }

// IsPaced reports whether a call should hand throttling straight back.
func IsPaced(ctx context.Context) bool { return ctx.Value(pacedKey{}) != nil }

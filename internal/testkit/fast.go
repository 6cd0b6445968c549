//go:build !slow && !bench

package testkit

const slow = false

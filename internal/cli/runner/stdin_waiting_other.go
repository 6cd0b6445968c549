//go:build !linux

package runner

// bytesReadable is the ioctl FIONREAD of macOS and the BSDs.
const bytesReadable = 0x4004667f

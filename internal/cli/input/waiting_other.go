//go:build !linux

package input

// bytesReadable is the ioctl FIONREAD of macOS and the BSDs.
const bytesReadable = 0x4004667f

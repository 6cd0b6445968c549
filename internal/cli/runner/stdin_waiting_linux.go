package runner

import "golang.org/x/sys/unix"

// bytesReadable is the ioctl FIONREAD.
const bytesReadable = unix.TIOCINQ

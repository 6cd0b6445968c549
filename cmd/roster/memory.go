package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// limitMemory keeps the largest files that roster reads within 1 GiB. Go lets the heap grow to twice what is in use before
// it collects. A fixed limit would stop that, but would make a larger run collect without end. So this one follows what is in use.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const least = 640 << 20
	used := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(used)
	debug.SetMemoryLimit(max(least, int64(used[0].Value.Uint64()+used[1].Value.Uint64())*4/3))
	runtime.AddCleanup(new([32]byte), func(struct{}) { limitMemory() }, struct{}{}) // after the next collection
}

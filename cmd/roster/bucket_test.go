package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/internal/testkit/interop"
)

// cmdBucket handles a server for the shared state, whose bucket is ops-bucket:
//
//	bucket minio|gcs   start it behind a proxy, and point the SDK at that
//	bucket fault K=V...  set the proxy's fault, from match, times, status, lose and unconditional
//	bucket load DIR    upload a folder's files to Cloud Storage
//	bucket log         print the requests since the last time, and then their bodies
func cmdBucket(ts *testscript.TestScript, _ bool, args []string) {
	w := worldOf(ts)
	switch args[0] {
	case "minio":
		w.bucket = buckettest.StartProxy(w, interop.StartMinIO(w))
		ts.Setenv("AWS_ENDPOINT_URL_S3", w.bucket.URL)
	case "gcs":
		w.bucket = buckettest.StartProxy(w, interop.StartFakeGCS(w))
		ts.Setenv("STORAGE_EMULATOR_HOST", w.bucket.URL)
	case "fault":
		k := keywords(args[1:])
		number := func(key string) int {
			n, err := strconv.Atoi(cmp.Or(k[key], "0"))
			ts.Check(err)
			return n
		}
		w.bucket.SetFault(buckettest.Fault{
			Match:          k["match"],
			Times:          number("times"),
			Status:         number("status"),
			LoseReply:      k["lose"] != "",
			DropConditions: k["unconditional"] != "",
		})
	case "load":
		files := os.DirFS(ts.MkAbs(args[1]))
		ts.Check(fs.WalkDir(files, ".", func(key string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				upload(ts, key, ts.ReadFile(filepath.Join(args[1], key)))
			}
			return err
		}))
	case "log":
		requests, bodies := w.bucket.TakeLog()
		fmt.Fprint(ts.Stdout(), strings.Join(append(requests, bodies), "\n"))
	default:
		ts.Fatalf("unknown subcommand %q", args[0])
	}
}

func upload(ts *testscript.TestScript, key, content string) {
	url := worldOf(ts).bucket.URL + "/upload/storage/v1/b/ops-bucket/o?uploadType=media&name=" + key
	reply, err := http.Post(url, "text/plain", strings.NewReader(content))
	ts.Check(err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		ts.Fatalf("uploading %s: %s", key, reply.Status)
	}
}

package ec2_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/ec2"
)

func TestABucketInAnotherRegionIsFound(t *testing.T) {
	redirects := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/s3/") {
			redirects++
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			http.Error(w, "<Error><Code>PermanentRedirect</Code></Error>", http.StatusMovedPermanently)
			return
		}
		w.Header().Set("ETag", `"1"`)
	}))
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	bucket, err := ec2.Driver().Buckets.Open(t.Context(), providers.BucketConfig{Name: "ops", OnReply: func(http.Header) {}})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if version, err := bucket.Put(t.Context(), "a", []byte("x"), ""); version != `"1"` || err != nil || redirects != 1 {
			t.Errorf("got %s and %v, after %d redirects", version, err, redirects)
		}
	}
}

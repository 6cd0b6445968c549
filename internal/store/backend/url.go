package backend

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A URL names a folder in a bucket, as in s3://ops/roster.
type URL struct {
	Scheme, Bucket string
	// Prefix is "", or ends with a slash.
	Prefix string
}

var urlPattern = regexp.MustCompile(`^([a-z][a-z0-9]*)://([a-z0-9][a-z0-9._-]*)((?:/[\w.=@+-]+)*)/?$`)

// ParseURL parses the option "state".
func ParseURL(text string) (URL, error) {
	parts := urlPattern.FindStringSubmatch(text)
	if !strings.Contains(text, "://") {
		return URL{}, fmt.Errorf("%q is not a bucket, such as s3://BUCKET/FOLDER; for a local folder, use state_dir", text)
	}
	isDots := func(name string) bool { return strings.Trim(name, ".") == "" }
	if parts == nil || slices.ContainsFunc(strings.Split(parts[3], "/")[1:], isDots) {
		// The text is not repeated, since it may have a password in it.
		return URL{}, fmt.Errorf("write a bucket as s3://BUCKET/FOLDER or gs://BUCKET/FOLDER, " +
			"with the bucket's name in lower case, and only letters, digits and ._=@+- in the folder's")
	}
	return URL{Scheme: parts[1], Bucket: parts[2], Prefix: strings.TrimPrefix(parts[3]+"/", "/")}, nil
}

func (u URL) String() string { return strings.TrimSuffix(u.Scheme+"://"+u.Bucket+"/"+u.Prefix, "/") }

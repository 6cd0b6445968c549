package store

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"
)

// backends lists every implementation of Backend. Each must pass backendSuite.
var backends = map[string]func(*testing.T) Backend{
	"folder": func(t *testing.T) Backend { return folderBackend(t.TempDir()) },
}

var backendSuite = map[string]func(*testing.T, Backend){
	"a missing object": func(t *testing.T, b Backend) {
		_, err := b.Get("a/b")
		wantError(t, err, fs.ErrNotExist)
		wantError(t, b.Delete("a/b"), fs.ErrNotExist)
		wantError(t, b.Replace("a/b", []byte("new"), "some version"), ErrConflict)
	},
	"only the first create wins": func(t *testing.T, b Backend) {
		wantError(t, b.Create("a/b", []byte("first")), nil)
		wantError(t, b.Create("a/b", []byte("second")), ErrConflict)
		wantContent(t, b, "a/b", "first")
	},
	"a stale version cannot replace": func(t *testing.T, b Backend) {
		wantError(t, b.Create("a/b", []byte("first")), nil)
		first, _ := b.Get("a/b")
		wantError(t, b.Replace("a/b", []byte("second"), first.Version), nil)
		wantError(t, b.Replace("a/b", []byte("third"), first.Version), ErrConflict)
		wantContent(t, b, "a/b", "second")
	},
	"a listing has one level": func(t *testing.T, b Backend) {
		for _, key := range []string{"a/2", "a/1", "a/deeper/3", "a/gone", "ab/4"} {
			wantError(t, b.Create(key, nil), nil)
		}
		wantError(t, b.Delete("a/gone"), nil)
		for prefix, want := range map[string]string{"a/": "[a/1 a/2]", "none/": "[]"} {
			if keys, err := b.List(prefix); fmt.Sprint(keys) != want || err != nil {
				t.Errorf("%s: got %v and %v", prefix, keys, err)
			}
		}
	},
	"writers that race lose no update": func(t *testing.T, b Backend) {
		wantError(t, b.Create("count", nil), nil)
		var writers sync.WaitGroup
		for range 20 {
			writers.Go(func() {
				for err := ErrConflict; errors.Is(err, ErrConflict); {
					old, _ := b.Get("count")
					err = b.Replace("count", append(old.Content, 'x'), old.Version)
				}
			})
		}
		writers.Wait()
		wantContent(t, b, "count", strings.Repeat("x", 20))
	},
}

func TestBackends(t *testing.T) {
	for kind, open := range backends {
		for name, test := range backendSuite {
			t.Run(kind+"/"+name, func(t *testing.T) { test(t, open(t)) })
		}
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func wantContent(t *testing.T, b Backend, key, want string) {
	t.Helper()
	if got, err := b.Get(key); string(got.Content) != want {
		t.Errorf("%s: got %q and %v, want %q", key, got.Content, err, want)
	}
}

package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAChainOfIncludesHasALimit(t *testing.T) {
	files := map[string]string{"config.yaml": "include: 0.yaml"}
	for i := range maxIncludes + 1 {
		files[fmt.Sprint(i, ".yaml")] = fmt.Sprintf("include: %d.yaml", i+1)
	}
	if _, err := loadFiles(t, files); err == nil || !strings.Contains(err.Error(), "past the limit of 1000 includes") {
		t.Errorf("got %.200v", err)
	}
}

func TestAnIncludedPipeIsNotOpened(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"config.yaml": "include: pipe"})
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := load(dir, nil, drivers); err == nil || !strings.Contains(err.Error(), "plain files") {
		t.Errorf("got %v", err)
	}
}

func TestSaltIncludesMatchFoldersAsSaltDoes(t *testing.T) {
	dir := t.TempDir()
	for _, folder := range []string{"a/conf", "b/conf", "c/other", ".hidden/conf"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string]string{
		"*/conf/":    "a/conf b/conf",
		"[!a]/*/":    "b/conf c/other",
		".*/conf/":   ".hidden/conf",
		"c/other/":   "c/other",
		"missing/*/": "",
	} {
		got := strings.ReplaceAll(strings.Join(matchFolders(dir, pattern), " "), dir+"/", "")
		if got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

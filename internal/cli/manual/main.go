// Command manual writes roster's man pages and shell completions under the folder given.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/cloudroster/roster/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	place := func(dir, name string) string {
		dir = filepath.Join(os.Args[1], dir)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			log.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	root := cli.Command()
	root.DisableAutoGenTag = true
	// The generator passes over help topics, so the main page takes them in.
	for _, topic := range root.Commands() {
		if topic.IsAdditionalHelpTopicCommand() {
			root.Long += "\n\n# " + topic.Short + "\n\n```\n" + topic.Long + "\n```"
		}
	}
	if err := errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "roster"}, place("man/man1", "")),
		root.GenBashCompletionFileV2(place("bash-completion/completions", "roster"), true),
		root.GenZshCompletionFile(place("zsh/vendor-completions", "_roster")),
		root.GenFishCompletionFile(place("fish/vendor_completions.d", "roster.fish"), true),
	); err != nil {
		log.Fatal(err)
	}
}

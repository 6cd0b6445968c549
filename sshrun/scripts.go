package sshrun

import (
	"embed"

	"github.com/cloudroster/roster/internal/base/shscript"
)

// scripts run on hosts. Each file says what it does, and which others it needs.
//
//go:embed scripts
var scripts embed.FS

// script returns the named files of the scripts folder, joined into one script.
func script(names ...string) string {
	for i, name := range names {
		names[i] = "scripts/" + name + ".sh"
	}
	return shscript.Load(scripts, names...)
}

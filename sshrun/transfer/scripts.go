package transfer

import (
	"embed"

	"github.com/cloudroster/roster/internal/base/shscript"
)

// scripts run on hosts. Each defines the functions of one [sshrun.Sequence].
//
//go:embed scripts
var scripts embed.FS

func script(name string) string { return shscript.Load(scripts, "scripts/"+name+".sh") }

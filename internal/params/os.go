package params

import (
	"cmp"
	"strings"
)

var osFacts = []string{"osarch", "os_family", "os", "osfinger"}

// osCommands read what the four os facts are derived from. Their names are not valid fact names, so ReadFacts drops them afterwards.
var osCommands = []factCommand{
	{"-release", "cat /etc/os-release || cat /usr/lib/os-release"},
	{"-machine", "uname -m"},
	{"-dpkg", "dpkg --print-architecture"},
	{"-kernel", "uname -s"},
	{"-version", "sw_vers -productVersion || uname -r"},
}

// systems maps os-release's ID to Salt's spelling of os and os_family, and of osfinger where that is not NAME.
var systems = map[string]struct{ os, family, finger string }{
	"debian": {"Debian", "Debian", "Debian"}, "ubuntu": {"Ubuntu", "Debian", "Ubuntu"},
	"raspbian": {"Raspbian", "Debian", "Raspbian"}, "kali": {"Kali", "Debian", "Kali"},
	"rhel": {"RedHat", "RedHat", ""}, "centos": {"CentOS", "RedHat", ""}, "fedora": {"Fedora", "RedHat", "Fedora"},
	"amzn": {"Amazon", "RedHat", ""}, "rocky": {"Rocky", "RedHat", ""}, "almalinux": {"AlmaLinux", "RedHat", ""},
	"ol": {"OEL", "RedHat", ""}, "suse": {"SUSE", "Suse", ""}, "sles": {"SUSE", "Suse", ""},
	"opensuse-leap": {"SUSE", "Suse", "Leap"}, "arch": {"Arch", "Arch", "Arch"}, "alpine": {"Alpine", "Alpine", ""},
	"gentoo": {"Gentoo", "Gentoo", ""}, "freebsd": {"FreeBSD", "FreeBSD", "FreeBSD"}, "darwin": {"MacOS", "MacOS", "MacOS"},
}

// deriveOS adds the four os facts to the answers of osCommands.
func deriveOS(read map[string]string) {
	release := map[string]string{}
	for line := range strings.Lines(read["-release"]) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		release[key] = strings.Trim(value, `"'`)
	}
	name, version := release["NAME"], release["VERSION_ID"]
	if name == "" {
		name, version = read["-kernel"], read["-version"]
	}
	id := cmp.Or(release["ID"], strings.ToLower(name))
	system, known := systems[id]
	if !known {
		system.os = strings.TrimSuffix(strings.TrimSuffix(name, " Linux"), " GNU/Linux")
		for like := range strings.FieldsSeq(release["ID_LIKE"]) {
			system.family = cmp.Or(system.family, systems[like].family)
		}
	}
	if name == "CentOS Stream" {
		system.os = name
	}
	if id != "ubuntu" {
		version, _, _ = strings.Cut(version, ".")
	}
	read["os"], read["os_family"], read["osarch"] = system.os, cmp.Or(system.family, system.os), read["-machine"]
	read["osfinger"] = cmp.Or(system.finger, name)
	if version != "" {
		read["osfinger"] += "-" + version
	}
	if system.family == "Debian" {
		read["osarch"] = cmp.Or(read["-dpkg"], read["-machine"])
	}
}

package params

import (
	"cmp"
	"slices"
	"strings"
)

// systemCommands print what the system facts are derived from.
var systemCommands = []factCommand{
	{name: "release", command: "cat /etc/os-release || cat /usr/lib/os-release"},
	{name: "machine", command: "uname -m"},
	{name: "dpkg", command: "dpkg --print-architecture"},
	{name: "kernel", command: "uname -s"},
	{name: "version", command: "sw_vers -productVersion || uname -r"},
	{name: "fqdn", command: "hostname -f || uname -n"},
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

// deriveSystem returns the system facts, from the answers of systemCommands.
func deriveSystem(read map[string]string) map[string]string {
	release := map[string]string{}
	for line := range strings.Lines(read["release"]) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		release[key] = strings.Trim(value, `"'`)
	}
	name := release["NAME"]
	version := release["VERSION_ID"]
	if name == "" {
		name = read["kernel"]
		version = read["version"]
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
	facts := map[string]string{
		"os": system.os, "os_family": cmp.Or(system.family, system.os), "osarch": read["machine"], "osfinger": cmp.Or(system.finger, name),
		"fqdn": read["fqdn"],
	}
	_, facts["domain"], _ = strings.Cut(read["fqdn"], ".")
	if version != "" {
		facts["osfinger"] += "-" + version
	}
	if system.family == "Debian" {
		facts["osarch"] = cmp.Or(read["dpkg"], read["machine"])
	}
	return facts
}

// architectures are the values of osarch, as dpkg and uname spell them.
var architectures = []string{"amd64", "arm64", "armhf", "i386", "ppc64el", "s390x", "x86_64", "aarch64", "ppc64le"}

// IsSystemValue reports whether some system has that value of a fact, so that it is no typo.
func IsSystemValue(fact, value string) bool {
	if fact == "osarch" {
		return slices.Contains(architectures, value)
	}
	for _, system := range systems {
		if fact == "os" && value == system.os || fact == "os_family" && value == system.family {
			return true
		}
	}
	return false
}

package params

import (
	"cmp"
	"slices"
	"strings"
)

// systemCommands print the raw data that the system facts are derived from.
var systemCommands = []factCommand{
	{name: "release", command: "cat /etc/os-release || cat /usr/lib/os-release"},
	{name: "machine", command: "uname -m"},
	{name: "dpkg", command: "dpkg --print-architecture"},
	{name: "kernel", command: "uname -s"},
	{name: "version", command: "sw_vers -productVersion || uname -r"},
	{name: "fqdn", command: "hostname -f || uname -n"},
}

// osNames are the names that Salt's grains use for one operating system.
type osNames struct {
	os     string
	family string
	// finger starts the fact osfinger. If it is "", the NAME in os-release is used.
	finger string
}

// knownSystems is keyed by the ID in os-release or, for a system without that file, by its kernel's name in lower case.
var knownSystems = map[string]osNames{
	"debian":        {os: "Debian", family: "Debian", finger: "Debian"},
	"ubuntu":        {os: "Ubuntu", family: "Debian", finger: "Ubuntu"},
	"raspbian":      {os: "Raspbian", family: "Debian", finger: "Raspbian"},
	"kali":          {os: "Kali", family: "Debian", finger: "Kali"},
	"rhel":          {os: "RedHat", family: "RedHat"},
	"centos":        {os: "CentOS", family: "RedHat"},
	"fedora":        {os: "Fedora", family: "RedHat", finger: "Fedora"},
	"amzn":          {os: "Amazon", family: "RedHat"},
	"rocky":         {os: "Rocky", family: "RedHat"},
	"almalinux":     {os: "AlmaLinux", family: "RedHat"},
	"ol":            {os: "OEL", family: "RedHat"},
	"suse":          {os: "SUSE", family: "Suse"},
	"sles":          {os: "SUSE", family: "Suse"},
	"opensuse-leap": {os: "SUSE", family: "Suse", finger: "Leap"},
	"arch":          {os: "Arch", family: "Arch", finger: "Arch"},
	"alpine":        {os: "Alpine", family: "Alpine"},
	"gentoo":        {os: "Gentoo", family: "Gentoo"},
	"freebsd":       {os: "FreeBSD", family: "FreeBSD", finger: "FreeBSD"},
	"darwin":        {os: "MacOS", family: "MacOS", finger: "MacOS"},
}

// deriveSystemFacts computes the system facts from the output of systemCommands, keyed by each command's name.
func deriveSystemFacts(outputs map[string]string) map[string]string {
	release := parseOSRelease(outputs["release"])
	name := release["NAME"]
	version := release["VERSION_ID"]
	if name == "" {
		name = outputs["kernel"]
		version = outputs["version"]
	}
	id := cmp.Or(release["ID"], strings.ToLower(name))
	system, known := knownSystems[id]
	if !known {
		system.os = strings.TrimSuffix(strings.TrimSuffix(name, " Linux"), " GNU/Linux")
		for like := range strings.FieldsSeq(release["ID_LIKE"]) {
			system.family = cmp.Or(system.family, knownSystems[like].family)
		}
	}
	if name == "CentOS Stream" {
		system.os = name
	}
	if id != "ubuntu" { // osfinger has only the major version, except as in "Ubuntu-22.04"
		version, _, _ = strings.Cut(version, ".")
	}
	finger := cmp.Or(system.finger, name)
	if version != "" {
		finger += "-" + version
	}
	arch := outputs["machine"]
	if system.family == "Debian" {
		arch = cmp.Or(outputs["dpkg"], arch)
	}
	_, domain, _ := strings.Cut(outputs["fqdn"], ".")
	return map[string]string{
		"os":        system.os,
		"os_family": cmp.Or(system.family, system.os),
		"osarch":    arch,
		"osfinger":  finger,
		"fqdn":      outputs["fqdn"],
		"domain":    domain,
	}
}

func parseOSRelease(text string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = strings.Trim(value, `"'`)
	}
	return fields
}

// architectures are the values of osarch, as dpkg and uname spell them.
var architectures = []string{"amd64", "arm64", "armhf", "i386", "ppc64el", "s390x", "x86_64", "aarch64", "ppc64le"}

// IsSystemValue reports whether value is a known value of the fact os, os_family or osarch, and so is not a typo.
func IsSystemValue(fact, value string) bool {
	if fact == "osarch" {
		return slices.Contains(architectures, value)
	}
	for _, system := range knownSystems {
		if fact == "os" && value == system.os || fact == "os_family" && value == system.family {
			return true
		}
	}
	return false
}

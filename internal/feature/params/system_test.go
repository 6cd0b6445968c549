package params

import (
	"strings"
	"testing"
)

func TestSystemFactsMatchSaltsGrains(t *testing.T) {
	// want is os, os_family, osfinger and osarch.
	for _, c := range []struct{ release, want string }{
		{
			release: "NAME=\"Ubuntu\"\nID=ubuntu\nVERSION_ID=\"22.04\"",
			want:    "Ubuntu|Debian|Ubuntu-22.04|amd64",
		},
		{
			release: "NAME=\"Debian GNU/Linux\"\nID=debian\nVERSION_ID=\"12\"",
			want:    "Debian|Debian|Debian-12|amd64",
		},
		{
			release: "NAME=\"Amazon Linux\"\nID=\"amzn\"\nVERSION_ID=\"2023\"",
			want:    "Amazon|RedHat|Amazon Linux-2023|x86_64",
		},
		{
			release: "NAME=\"Red Hat Enterprise Linux\"\r\nID=rhel\r\nVERSION_ID=\"9.4\"",
			want:    "RedHat|RedHat|Red Hat Enterprise Linux-9|x86_64",
		},
		{
			release: "NAME=\"CentOS Stream\"\nID=centos\nVERSION_ID=9",
			want:    "CentOS Stream|RedHat|CentOS Stream-9|x86_64",
		},
		{
			release: "NAME=\"Novel Linux\"\nID=novel\nID_LIKE=\"other rhel\"\nVERSION_ID=1",
			want:    "Novel|RedHat|Novel Linux-1|x86_64",
		},
		{
			release: "",
			want:    "FreeBSD|FreeBSD|FreeBSD-14|x86_64",
		},
	} {
		facts := deriveSystemFacts(map[string]string{
			"release": c.release,
			"machine": "x86_64",
			"dpkg":    "amd64",
			"kernel":  "FreeBSD",
			"version": "14.1-RELEASE",
		})
		got := strings.Join([]string{facts["os"], facts["os_family"], facts["osfinger"], facts["osarch"]}, "|")
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

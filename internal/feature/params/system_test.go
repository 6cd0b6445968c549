package params

import (
	"strings"
	"testing"
)

func TestOSFactsAreSpelledAsSaltsGrains(t *testing.T) {
	for release, want := range map[string]string{
		"NAME=\"Ubuntu\"\nID=ubuntu\nVERSION_ID=\"22.04\"":                     "Ubuntu|Debian|Ubuntu-22.04|amd64",
		"NAME=\"Debian GNU/Linux\"\nID=debian\nVERSION_ID=\"12\"":              "Debian|Debian|Debian-12|amd64",
		"NAME=\"Amazon Linux\"\nID=\"amzn\"\nVERSION_ID=\"2023\"":              "Amazon|RedHat|Amazon Linux-2023|x86_64",
		"NAME=\"Red Hat Enterprise Linux\"\r\nID=rhel\r\nVERSION_ID=\"9.4\"":   "RedHat|RedHat|Red Hat Enterprise Linux-9|x86_64",
		"NAME=\"CentOS Stream\"\nID=centos\nVERSION_ID=9":                      "CentOS Stream|RedHat|CentOS Stream-9|x86_64",
		"NAME=\"Novel Linux\"\nID=novel\nID_LIKE=\"other rhel\"\nVERSION_ID=1": "Novel|RedHat|Novel Linux-1|x86_64",
		"": "FreeBSD|FreeBSD|FreeBSD-14|x86_64",
	} {
		read := deriveSystem(map[string]string{"release": release, "machine": "x86_64", "dpkg": "amd64", "kernel": "FreeBSD", "version": "14.1-RELEASE"})
		if got := strings.Join([]string{read["os"], read["os_family"], read["osfinger"], read["osarch"]}, "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

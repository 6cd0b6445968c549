package shellsyntax

import "testing"

// The programs here are in a folder that does not exist, and no line is ever run.
func TestFindReboot(t *testing.T) {
	for script, want := range map[string]string{
		"/fake/reboot":                                     "/fake/reboot",
		"true && sudo -n -u root /fake/reboot":             "/fake/reboot",
		"if true; then\n  '/fake/shutdown' -r +1\nfi":      "/fake/shutdown -r +1",
		"(sleep 2; /fake/systemctl --no-wall reboot) &":    "/fake/systemctl --no-wall reboot",
		"nohup sh -ec 'sleep 1; /fake/init 6' &":           "/fake/init 6",
		"timeout 5s env A=b /fake/shutdown --reboot; fi (": "/fake/shutdown --reboot",

		"cat /var/run/reboot-required":     "",
		"last reboot | head":               "",
		"echo 'done; /fake/reboot'":        "",
		"grep -E 'panic|/fake/reboot' log": "",
		"# /fake/reboot":                   "",
		"cat <<EOF\n/fake/reboot\nEOF":     "",
		"command -v /fake/reboot":          "",
		"/fake/shutdown -c":                "",
		"/fake/systemctl status reboot":    "",
	} {
		if got := FindReboot(script); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestOnlySetsVariables(t *testing.T) {
	for line, want := range map[string]bool{
		"D=cache": true, "A=1 B=$(date); export A": true, "export D=cache && unset E": true, "setenv D cache": true,
		"D=cache ls": false, "D=cache; echo $D": false, "export": false, "export -p": false, "> file": false, "": false,
	} {
		if got := OnlySetsVariables(line); got != want {
			t.Errorf("%q: got %t", line, got)
		}
	}
}

func TestChangesFolder(t *testing.T) {
	for line, want := range map[string]bool{
		"cd src && true": true, "cd src; ls": true, "cd a || exit; ls": true, "ls; cd src": true, "mkdir x && cd x": true,
		"(cd src && make)": false, "tar c . | { cd x; tar x; }": false, "cdrecord x": false, "A=b": false,
	} {
		if got := ChangesFolder(line); got != want {
			t.Errorf("%q: got %t", line, got)
		}
	}
}

func TestEndsInPipeline(t *testing.T) {
	for script, want := range map[string]bool{
		"a | b": true, "a; b | c": true, "a && b | c": true,
		"a": false, "a | b || true": false, "a | b; c": false, "echo 'a | b'": false, "": false,
	} {
		if got := EndsInPipeline(script); got != want {
			t.Errorf("%q: got %t", script, got)
		}
	}
}

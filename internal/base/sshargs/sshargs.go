// Package sshargs reads the arguments and options of OpenSSH's ssh.
package sshargs

import (
	"fmt"
	"net"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/netname"
)

var optionForm = regexp.MustCompile(`^\s*([A-Za-z0-9]+)(?:\s*=\s*|\s+)(\S.*?)\s*$`)

// Cut splits an option of the form "Key=value" or "Key value".
func Cut(option string) (key, value string, ok bool) {
	m := optionForm.FindStringSubmatch(option)
	if m == nil {
		return "", "", false
	}
	return m[1], m[2], true
}

// flagsWithValue are the flags of ssh that take an argument.
const flagsWithValue = "BbcDEeFIiJLlmOoPpQRSWw"

// flagOptions maps a flag of ssh to the equivalent option. The flag's argument, if it has one, is appended.
var flagOptions = map[byte]string{
	'o': "",
	'J': "ProxyJump=",
	'p': "Port=",
	'l': "User=",
	'i': "IdentityFile=",
	'A': "ForwardAgent=yes",
	'C': "Compression=yes",
	'q': "LogLevel=QUIET",
}

// Options turns ssh's arguments, such as "-AJ bastion -oPort=2222", into options.
// A flag that has no equivalent option is returned as a flag.
func Options(args []string) (options []string) {
	for i := 0; i < len(args); i++ {
		for flags := strings.TrimPrefix(args[i], "-"); flags != ""; {
			flag := flags[0]
			flags = flags[1:]
			option, known := flagOptions[flag]
			if !known {
				option = "-" + string(flag)
			}
			if strings.IndexByte(flagsWithValue, flag) >= 0 {
				if flags == "" && i+1 < len(args) {
					i++
					flags = args[i]
				}
				option += flags
				flags = ""
			}
			options = append(options, option)
		}
	}
	return options
}

// A Hop is one host of a ProxyJump.
type Hop struct {
	User, Host string
	Port       int
}

// ParseHops reads [user@]host[:port], or several joined by commas as in ProxyJump.
func ParseHops(s string) ([]Hop, error) {
	var hops []Hop
	for text := range strings.SplitSeq(s, ",") {
		var hop Hop
		hop.Host = strings.TrimPrefix(strings.TrimSpace(text), "ssh://")
		if at := strings.LastIndex(hop.Host, "@"); at >= 0 {
			hop.User = hop.Host[:at]
			hop.Host = hop.Host[at+1:]
		}
		valid := hop.User == "" || netname.IsUser(hop.User)
		if host, port, err := net.SplitHostPort(hop.Host); err == nil {
			n, err := strconv.ParseUint(port, 10, 16)
			hop.Host = host
			hop.Port = int(n)
			valid = valid && err == nil && n > 0
		}
		hop.Host = strings.Trim(hop.Host, "[]")
		if !valid || !netname.IsAddress(hop.Host) {
			return nil, fmt.Errorf("hop %d is not of the form [user@]host[:port]", len(hops)+1)
		}
		hops = append(hops, hop)
	}
	return hops, nil
}

// onlyWildcards leaves '*' and '?' as the only characters that mean something to path.Match.
var onlyWildcards = strings.NewReplacer(`[`, `\[`, `\`, `\\`)

// Match reports whether a name matches one of ssh's patterns, in which only * and ? are special.
func Match(pattern, name string) bool {
	matches, _ := path.Match(onlyWildcards.Replace(pattern), name) // no pattern can be malformed
	return matches
}

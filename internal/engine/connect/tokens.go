package connect

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/config/sshopt"
)

// routeTokens returns the % tokens of ProxyCommand and ProxyJump, for a login as user.
func (e *endpoint) routeTokens(user string) map[byte]string {
	return map[byte]string{
		'h': e.target.Address,
		'k': cmp.Or(e.target.Trust.Alias, e.alias),
		'n': e.alias,
		'p': strconv.Itoa(netname.Port(e.target.Port)),
		'r': user,
	}
}

var envReference = regexp.MustCompile(`\$\{\w+\}`)

// expandPath expands ~, the % tokens and ${VARIABLE}, as ssh does in a file name.
func (e *endpoint) expandPath(value string) string {
	value = envReference.ReplaceAllStringFunc(value, func(reference string) string {
		return sshopt.Literal(os.ExpandEnv(reference))
	})
	if !strings.Contains(value, "%") {
		return paths.Abs(value)
	}
	tokens := e.routeTokens(e.target.Users[0])
	tokens['d'], _ = os.UserHomeDir()
	tokens['i'] = strconv.Itoa(os.Getuid())
	tokens['u'] = localUser()
	tokens['l'], _ = os.Hostname()
	tokens['L'], _, _ = strings.Cut(tokens['l'], ".")
	tokens['j'] = ""
	if gateways := e.route.Gateways; len(gateways) > 0 {
		tokens['j'] = gateways[len(gateways)-1].Host
	}
	tokens['C'] = fmt.Sprintf("%x", sha1.Sum([]byte(tokens['l']+tokens['h']+tokens['p']+tokens['r']+tokens['j'])))
	return paths.Abs(sshopt.Expand(value, tokens))
}

package main

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/interop"
)

// variable turns web-1 into WEB_1.
func variable(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }

// startHost starts h, in place of old if that is not nil, and sets $NAME_PORT.
func startHost(ts *testscript.TestScript, h, old *sandbox.Host) (port int) {
	w := worldOf(ts)
	h.Dir = ts.MkAbs("hosts/" + h.Name)
	if h.Authorize == nil {
		h.Authorize = w.key.Accept()
	}
	ts.Check(os.MkdirAll(h.Dir, 0o700))
	start := h.Start
	if old != nil {
		start = func() error { return h.Replace(old) }
	}
	if err := start(); err != nil && strings.HasPrefix(h.Listen, "[") {
		w.Skip("this machine has no IPv6 loopback: ", err)
	} else {
		ts.Check(err)
	}
	ts.Defer(h.Close)
	w.hosts[h.Name] = h
	ts.Setenv(variable(h.Name)+"_PORT", strconv.Itoa(h.Port()))
	return h.Port()
}

// cmdHost handles sandbox hosts:
//
//	host start NAME [fault=F] [password=P] [key=FILE] [accepts=FILE] [downtime=TIME]
//	host restart NAME [fault=F]   on the same port, with the same key unless "rekey" is given
//	host counts NAME              print its dials, logins and commands
//	host reboots NAME             print how many it has played
//	host updates NAME PACKAGE:OLD:NEW[:security|:fails]...   offer them to a patch
//	host drop NAME                cut its connections
//
// With sees=ADDRESS:OTHER, a jump from the host to ADDRESS lands on the host OTHER.
func cmdHost(ts *testscript.TestScript, _ bool, args []string) {
	k := keywords(args[2:])
	old := worldOf(ts).hosts[args[1]]
	h := &sandbox.Host{Name: args[1], Fault: sandbox.HostFault(k["fault"]), Password: k["password"]}
	switch args[0] {
	case "counts":
		fmt.Fprintf(ts.Stdout(), "dials=%d logins=%d commands=%d\n", old.Dials.Load(), old.Logins.Load(),
			old.Commands.Load())
		return
	case "reboots":
		fmt.Fprintln(ts.Stdout(), old.Reboots.Load())
		return
	case "updates":
		var updates []sandbox.Update
		for _, arg := range args[2:] {
			f := append(strings.Split(arg, ":"), "")
			updates = append(updates,
				sandbox.Update{Name: f[0], From: f[1], To: f[2], Security: f[3] == "security", Fails: f[3] == "fails"})
		}
		old.Packages.Offer(updates...)
		return
	case "drop":
		old.Drop()
		return
	case "restart":
		if _, rekey := k["rekey"]; !rekey {
			h.Key = old.Key
		}
	}
	h.Downtime, _ = time.ParseDuration(k["downtime"]) // none is zero
	if file := k["key"]; file != "" {
		h.Key = readKey(ts, file)
	}
	if file := k["accepts"]; file != "" {
		h.Authorize = sandbox.Key{Signer: readKey(ts, file)}.Accept()
	}
	if address, other, ok := strings.Cut(k["sees"], ":"); ok {
		h.Network = map[string]int{address: worldOf(ts).hosts[other].Port()}
	}
	startHost(ts, h, old)
}

func readKey(ts *testscript.TestScript, file string) ssh.Signer {
	key, err := ssh.ParsePrivateKey([]byte(ts.ReadFile(file)))
	ts.Check(err)
	return key
}

// newkey FILE [PASSPHRASE] writes a key and FILE.pub.
func cmdNewKey(ts *testscript.TestScript, _ bool, args []string) {
	key := sandbox.NewKey()
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), key.PEM(strings.Join(args[1:], "")), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".pub"), []byte(key.Authorized()+"\n"), 0o600))
}

// agent N [FILE...] serves an agent with N unrelated keys and then those in the files.
func cmdAgent(ts *testscript.TestScript, _ bool, args []string) {
	keys := agent.NewKeyring()
	unrelated, _ := strconv.Atoi(args[0])
	for range unrelated {
		_, key, _ := ed25519.GenerateKey(nil)
		ts.Check(keys.Add(agent.AddedKey{PrivateKey: key}))
	}
	for _, file := range args[1:] {
		key, err := ssh.ParseRawPrivateKey([]byte(ts.ReadFile(file)))
		ts.Check(err)
		ts.Check(keys.Add(agent.AddedKey{PrivateKey: key}))
	}
	dir, err := os.MkdirTemp("/tmp", "agent") // a socket's path must be short
	ts.Check(err)
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	ts.Check(err)
	ts.Defer(func() {
		_ = listener.Close()
		_ = os.RemoveAll(dir)
	})
	ts.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				_ = agent.ServeAgent(keys, conn)
				_ = conn.Close()
			}()
		}
	}()
}

// web DIR serves a folder over HTTP, and sets $HTTP_PORT.
func cmdWeb(ts *testscript.TestScript, _ bool, args []string) {
	server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
	ts.Defer(server.Close)
	ts.Setenv("HTTP_PORT", strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port))
}

// openssh NAME [CONFIG-LINE...] starts a real server, and sets $NAME_PORT and $NAME to its folder.
// In place of a line, server=, shell=, become= and talkative= set those fields of interop.Host.
func cmdOpenSSH(ts *testscript.TestScript, _ bool, args []string) {
	k := keywords(args[1:])
	w := worldOf(ts)
	h := interop.Host{Server: k["server"], Shell: k["shell"], Become: k["become"], Talkative: k["talkative"] != ""}
	h.Config = slices.DeleteFunc(slices.Clone(args[1:]), func(arg string) bool { return !strings.Contains(arg, " ") })
	s := h.Start(w, w.key.Authorized())
	w.servers[args[0]] = s
	ts.Setenv(variable(args[0]), s.Dir)
	ts.Setenv(variable(args[0])+"_PORT", strconv.Itoa(s.Port))
}

// power down|stop|up NAME acts on a real server. "down" and "up" play a reboot, and "stop" and "up" a restart of sshd.
func cmdPower(ts *testscript.TestScript, _ bool, args []string) {
	w := worldOf(ts)
	s := w.servers[args[1]]
	map[string]func(){"down": func() { s.Down(w) }, "stop": s.StopServer, "up": s.Up}[args[0]]()
}

// cmdMoto handles the emulator:
//
//	moto start                                        point the AWS SDK at it
//	moto VARIABLE ACCOUNT REGION ACTION ELEMENT K=V...  make a call, and keep one element of the reply
//	                                                  ACTION is EC2's, unless it is like autoscaling:EnterStandby
//	moto VARIABLE ACCOUNT organizations ACTION KEY JSON the same for that service
func cmdMoto(ts *testscript.TestScript, _ bool, args []string) {
	w := worldOf(ts)
	if args[0] == "start" {
		w.moto = interop.StartMoto(w)
		ts.Setenv("AWS_ENDPOINT_URL", w.moto.URL)
		return
	}
	if args[2] == "organizations" {
		ts.Setenv(args[0], w.moto.CallOrganizations(args[1], args[3], args[4], args[5]))
		return
	}
	ts.Setenv(args[0], w.moto.Call(args[1], args[2], args[3], args[4], args[5:]...))
}

// fetchAWSCredentials sets the usual variables from the container credentials that roster serves, if it serves any.
func fetchAWSCredentials() {
	url := os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if url == "" {
		return
	}
	request, _ := http.NewRequest(http.MethodGet, url, nil)
	request.Header.Set("Authorization", os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return // the test sees that the variables are missing
	}
	defer response.Body.Close()
	var creds struct{ AccessKeyID, Token string }
	_ = json.NewDecoder(response.Body).Decode(&creds)
	_ = os.Setenv("AWS_ACCESS_KEY_ID", creds.AccessKeyID)
	_ = os.Setenv("AWS_SESSION_TOKEN", creds.Token)
}

// standIn plays aws, gcloud or "pipe HOST PORT": it logs its process id,
// arguments and identity to $WORK/standin.log, and joins its streams to a loopback port.
func standIn() {
	fetchAWSCredentials()
	line := fmt.Sprint(os.Getpid(), " ", filepath.Base(os.Args[0]), " ", strings.Join(os.Args[1:], " "), " |")
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_REGION",
		"CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", "CLOUDSDK_AUTH_ACCESS_TOKEN"} {
		if value := os.Getenv(name); value != "" {
			line += " " + name + "=" + value
		}
	}
	log, _ := os.OpenFile(os.Getenv("WORK")+"/standin.log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	fmt.Fprintln(log, line)
	if complaint := os.Getenv("STANDIN_FAILS"); complaint != "" {
		fmt.Println(complaint) // on stdout, as the SSM plugin does
		os.Exit(254)
	}
	if complaint := os.Getenv("STANDIN_FAILS_ONCE"); complaint != "" &&
		os.Mkdir(os.Getenv("WORK")+"/failed-once", 0o700) == nil {
		fmt.Fprintln(os.Stderr, complaint)
		os.Exit(1)
	}
	port := os.Getenv("STANDIN_PORT")
	if filepath.Base(os.Args[0]) == "pipe" {
		port = os.Args[2]
	} else if os.Args[1] == "ssm" {
		fmt.Print("\nStarting session with SessionId: test\n")
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	go func() { _, _ = io.Copy(conn, os.Stdin) }() // it ignores the end of its input, as a stubborn program would
	_, _ = io.Copy(os.Stdout, conn)
}

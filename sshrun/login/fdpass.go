package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/redact"
)

// receiveSocket runs a proxy program that passes a connected socket back and exits, as for ProxyUseFdpass.
func receiveSocket(ctx context.Context, cmd *exec.Cmd) (net.Conn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	var output capped.Message
	cmd.Stdin = theirs
	cmd.Stdout = theirs
	cmd.Stderr = &output
	cmd.WaitDelay = programGrace
	cmd.SysProcAttr = newProcessGroup()
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { ours.Close() })()
	conn, err := readSocket(ours)
	_ = cmd.Process.Kill() // it has done its job, or never will
	_ = cmd.Wait()
	if err != nil {
		said := cmp.Or(redact.Credentials(output.String()), "nothing")
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the proxy program passed no socket (ProxyUseFdpass), and said: %s", said))
	}
	return conn, nil
}

func socketPair() (ours *net.UnixConn, theirs *os.File, _ error) {
	// No other program may start before both ends are marked, or it would inherit them.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(pair[1]), "socket")
	conn, err := connOf(pair[0])
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

func readSocket(from *net.UnixConn) (net.Conn, error) {
	const oneDescriptor = 4
	control := make([]byte, syscall.CmsgSpace(oneDescriptor))
	_, n, _, _, err := from.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:n])
	for _, message := range messages {
		if descriptors, _ := syscall.ParseUnixRights(&message); len(descriptors) > 0 {
			return connOf(descriptors[0])
		}
	}
	return nil, errors.New("the message holds no socket")
}

// connOf takes ownership of a socket.
func connOf(descriptor int) (net.Conn, error) {
	file := os.NewFile(uintptr(descriptor), "socket")
	defer file.Close()
	return net.FileConn(file)
}

package sshrun

import "golang.org/x/crypto/ssh/agent"

// offerAgent serves the host's requests for the SSH agent at ConnOptions.ForwardAgent. A session can use the agent only
// after forwardAgent has been called for it.
func (c *Conn) offerAgent() {
	socket := c.options.ForwardAgent
	if socket == "" {
		return
	}
	err := agent.ForwardToRemote(c.client, socket)
	c.agentForwarded = err == nil
	if err != nil {
		c.Note("the SSH agent is not forwarded: %v", err)
	}
}

// forwardAgent requests agent forwarding for one session. Like ssh, it does not wait for the reply.
func (c *Conn) forwardAgent(s *session) {
	if c.agentForwarded {
		_, _ = s.SendRequest("auth-agent-req@openssh.com", false, nil)
	}
}

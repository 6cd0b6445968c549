package sshrun

import "golang.org/x/crypto/ssh/agent"

// offerAgent lets the host reach the agent that its target forwards, from any session that asks for that.
func (c *Conn) offerAgent() {
	socket := c.options.ForwardAgent
	if socket == "" {
		return
	}
	err := agent.ForwardToRemote(c.client, socket)
	c.agent = err == nil
	if err != nil {
		c.Note("the SSH agent is not forwarded: %v", err)
	}
}

// forwardAgent asks for the agent in one session. Like ssh, it does not wait for an answer.
func (c *Conn) forwardAgent(s *session) {
	if c.agent {
		_, _ = s.SendRequest("auth-agent-req@openssh.com", false, nil)
	}
}

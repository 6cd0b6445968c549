package roster

// An Identity says which machine a host is, whatever its current name. Everything that is stored about a host is keyed
// by its Identity. Identities are comparable, so they can be map keys.
//
// Whoever can tag an instance chooses its name, so an instance is known by its
// Driver, Account and ID. A configured machine is known by the name in its entry.
type Identity struct {
	Driver  string `json:"driver,omitempty"`
	Account string `json:"account,omitempty"`
	ID      string `json:"id,omitempty"`
	Machine string `json:"machine,omitempty"`
}

// Identity returns the host's identity.
func (h *Host) Identity() Identity {
	if in := h.Instance; in != nil {
		return Identity{Driver: in.Driver, Account: in.Account, ID: in.ID}
	}
	return Identity{Machine: h.Name}
}

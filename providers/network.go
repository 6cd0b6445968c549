package providers

// A NetworkID identifies a private network, within which each private address belongs to one machine.
// It can be used as a map key.
type NetworkID struct {
	Driver, Account, Name string
	// instance is the instance's id if its account or network is unknown, so that it shares a network with no other.
	instance string
}

// NetworkID returns the network of the instance. For a nil instance it returns the zero value.
func (in *Instance) NetworkID() NetworkID {
	if in == nil {
		return NetworkID{}
	}
	network := NetworkID{Driver: in.Driver, Account: in.Account, Name: in.Network}
	if in.Account == "" || in.Network == "" {
		network.instance = in.ID
	}
	return network
}

// SameNetwork reports whether two instances are known to be in the same private network.
// It returns false if either is nil.
func SameNetwork(a, b *Instance) bool {
	return a != nil && b != nil && a.NetworkID() == b.NetworkID()
}

package providers

// A NetworkID identifies the network in which a private address means one machine. It can be a map's key.
type NetworkID struct {
	Driver, Account, Name string
	// instance is set if the account or the network is unknown. Such an instance shares its network with no other.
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

// SameNetwork reports whether a private address is known to mean the same machine to both instances.
// It is false if either is nil.
func SameNetwork(a, b *Instance) bool {
	return a != nil && b != nil && a.NetworkID() == b.NetworkID()
}

package providers_test

import (
	"context"
	"fmt"

	"github.com/cloudroster/roster/providers"
)

// rack is a minimal provider: a new cloud only has to implement List.
type rack []providers.Instance

func (r rack) List(context.Context, providers.Query) ([]providers.Instance, error) { return r, nil }

func Example() {
	var p providers.Provider = rack{{ID: "r1", Name: "web", State: providers.StateRunning, PrivateIP: "192.0.2.1"}}
	instances, _ := p.List(context.Background(), providers.Query{})
	_, hasTunnels := p.(providers.Tunneler)
	fmt.Println(instances[0].Name, instances[0].PrivateIP, hasTunnels)
	// Output: web 192.0.2.1 false
}

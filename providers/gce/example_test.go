package gce_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/gce"
)

// Open checks the local files, and makes no API call.
func Example() {
	_, err := gce.Driver().Open(context.Background(), providers.Config{Values: map[string][]string{
		"projects":                    {"example"},
		"service_account_private_key": {"missing.json"},
	}})
	fmt.Println(errors.Is(err, providers.ErrConfig))
	fmt.Println(err)
	// Output:
	// true
	// open missing.json: no such file or directory; check service_account_private_key
}

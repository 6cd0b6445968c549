package ec2_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/ec2"
)

func Example() {
	accounts, err := ec2.Driver().Open(context.Background(), providers.Config{Values: map[string][]string{
		"regions":  {"eu-west-1"},
		"id":       {"example"},
		"key":      {"example"},
		"role_arn": {"arn:aws:iam::111122223333:role/roster", "arn:aws:iam::444455556666:role/roster"},
	}})
	if err != nil {
		log.Fatal(err)
	}
	// Open has made no API call. Each account's Provider.List makes the first.
	for _, account := range accounts {
		fmt.Println(account.Name)
	}
	// Output:
	// 111122223333
	// 444455556666
}

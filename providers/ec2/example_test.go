package ec2_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cloudroster/roster/providers/ec2"
)

func Example() {
	accounts, err := ec2.Open(context.Background(), ec2.Options{
		Regions:     []string{"eu-west-1"},
		AccessKeyID: "example", SecretAccessKey: "example",
		RoleARNs: []string{"arn:aws:iam::111122223333:role/roster", "arn:aws:iam::444455556666:role/roster"},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Nothing has been asked yet. Each account's Provider.List does that.
	for _, account := range accounts {
		fmt.Println(account.Name)
	}
	// Output:
	// 111122223333
	// 444455556666
}

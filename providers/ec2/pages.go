package ec2

import (
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cloudroster/roster/providers"
)

// A page is what is needed of one reply in order to go on.
type page struct {
	next *string
	// isList is set if the reply has the list that was asked for, even an empty one.
	// The SDK reads any well-formed or empty body, a proxy's page included, as a reply with nothing in it.
	isList bool
}

// eachPage calls get with each page's token. Pages may be short or empty: only the token tells the end.
func eachPage(get func(token *string) (page, error)) error {
	for token := (*string)(nil); ; {
		p, err := get(token)
		switch {
		case err != nil:
			return err
		case !p.isList:
			return &providers.Error{Message: "the reply is not a listing from AWS", Hint: "check endpoint and any HTTP proxy"}
		case aws.ToString(p.next) == "":
			return nil
		case *p.next == aws.ToString(token):
			return &providers.Error{Message: "the API repeated a page", Hint: "try again"}
		}
		token = p.next
	}
}

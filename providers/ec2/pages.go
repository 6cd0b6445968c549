package ec2

import (
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cloudroster/roster/providers"
)

var errNotAListing = &providers.Error{
	Message: "the reply is not a listing from AWS",
	Hint:    "check endpoint and any HTTP proxy",
}

// A page holds what eachPage needs to know about one reply.
type page struct {
	nextToken *string
	// isList is set if the reply contains the requested list, even an empty one. The check is needed because the SDK
	// decodes any well-formed or empty body, such as a proxy's login page, as a reply with no items.
	isList bool
}

// eachPage calls get with each page's token, starting with nil.
// A page may be short or empty without being the last: only a missing token marks the end.
func eachPage(get func(token *string) (page, error)) error {
	var token *string
	for {
		p, err := get(token)
		switch {
		case err != nil:
			return err
		case !p.isList:
			return errNotAListing
		case aws.ToString(p.nextToken) == "":
			return nil
		case *p.nextToken == aws.ToString(token):
			return &providers.Error{Message: "the API repeated a page", Hint: "try again"}
		}
		token = p.nextToken
	}
}

package gce

import (
	"context"
	"errors"

	"github.com/cloudroster/roster/providers"
	"google.golang.org/protobuf/proto"
)

var errNotAPage = &providers.Error{Message: "the reply is not a page of the listing", Hint: "check endpoint and any proxy, or try again"}

// eachPage calls get with each page's token, until it returns none for the next.
func eachPage(get func(token string) (next string, err error)) error {
	for token := ""; ; {
		next, err := get(token)
		switch {
		case err != nil || next == "":
			return err
		case next == token:
			return errors.New("the API repeated a page; try again")
		}
		token = next
	}
}

// fetch gets one whole page from the InternalFetch and Response of one of Compute's iterators.
func fetch[Page proto.Message, Item any](
	ctx context.Context, permission string, internalFetch func(int, string) ([]Item, string, error), response *any, token string,
) (Page, error) {
	return call(ctx, permission, func() (page Page, err error) {
		if _, _, err := internalFetch(pageSize, token); err != nil {
			return page, err
		}
		// Compute always sends at least a kind. Anything else that is JSON would pass for an empty last page.
		page = (*response).(Page)
		if proto.Size(page) == 0 {
			return page, errNotAPage
		}
		return page, nil
	})
}

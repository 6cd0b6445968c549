package gce

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/cloudroster/roster/providers"
)

var errNotAPage = &providers.Error{
	Message: "the reply is not a page of the listing",
	Hint:    "check endpoint and any proxy, or try again",
}

// eachPage calls get with each page's token, starting with "", until get returns no token for a next page.
func eachPage(get func(token string) (next string, err error)) error {
	token := ""
	for {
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

// fetchPage gets one whole page from a Compute iterator. internalFetch is the iterator's InternalFetch field,
// and response points to its Response field.
func fetchPage[Page proto.Message, Item any](
	ctx context.Context,
	permission string,
	internalFetch func(pageSize int, token string) ([]Item, string, error),
	response *any,
	token string,
) (Page, error) {
	return callAPI(ctx, permission, func() (page Page, err error) {
		if _, _, err := internalFetch(pageSize, token); err != nil {
			return page, err
		}
		// Compute always sends at least the field kind. Without this check, unrelated JSON would look like an empty
		// last page.
		page = (*response).(Page)
		if proto.Size(page) == 0 {
			return page, errNotAPage
		}
		return page, nil
	})
}

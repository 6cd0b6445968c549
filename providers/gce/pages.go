package gce

import (
	"context"
	"errors"
)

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
func fetch[Page, Item any](ctx context.Context, permission string, internalFetch func(int, string) ([]Item, string, error), response *any, token string) (Page, error) {
	return call(ctx, permission, func() (page Page, err error) {
		if _, _, err := internalFetch(pageSize, token); err != nil {
			return page, err
		}
		return (*response).(Page), nil
	})
}

package batch

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestItemsThatArriveTogetherShareAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errFull := errors.New("full")
		var batches [][]int
		q := Queue[int]{Write: func(items []int) error {
			time.Sleep(50 * time.Millisecond)
			if batches = append(batches, items); len(batches) == 2 {
				return errFull
			}
			return nil
		}}
		if err := q.Add(0).Wait(); err != nil {
			t.Fatal(err)
		}
		var last *Ticket
		for i := 1; i <= 4; i++ {
			last = q.Add(i)
			time.Sleep(30 * time.Millisecond)
		}
		if err := last.Wait(); !errors.Is(err, errFull) || fmt.Sprint(batches) != "[[0] [1 2 3 4]]" {
			t.Errorf("got %v and %v", err, batches)
		}
		// A steady stream does not put the write off for ever.
		for i := range 100 {
			last = q.Add(i)
			time.Sleep(10 * time.Millisecond)
		}
		if err := last.Wait(); err != nil || len(batches) < 5 {
			t.Errorf("got %v and %d batches", err, len(batches))
		}
	})
}

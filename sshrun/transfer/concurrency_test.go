package transfer

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/pkg/sftp"
)

func TestSemaphoreAdmitsAnOversizedWeightOnceItIsEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSemaphore(3)
		s.acquire(1)
		admitted := make(chan int, 1)
		go func() {
			held, _ := s.acquire(10)
			admitted <- held
		}()
		synctest.Wait()
		if len(admitted) > 0 {
			t.Fatal("it was admitted while another weight was held")
		}
		s.release(1)
		if held := <-admitted; held != 10 {
			t.Errorf("%d is held, want 10", held)
		}
	})
}

func TestOpenIsRetriedWithFewerHandlesAfterAGenericFailure(t *testing.T) {
	genericFailure := &sftp.StatusError{Code: uint32(sftp.ErrSSHFxFailure)}
	otherError := errors.New("permission denied")
	for name, c := range map[string]struct {
		openErrors []error
		wantErr    error
		wantLimit  int
	}{
		"success":          {openErrors: []error{nil}, wantLimit: 8},
		"out of handles":   {openErrors: []error{genericFailure, nil}, wantLimit: 1},
		"fails even alone": {openErrors: []error{genericFailure, genericFailure}, wantErr: genericFailure, wantLimit: 1},
		"another error":    {openErrors: []error{otherError}, wantErr: otherError, wantLimit: 8},
	} {
		t.Run(name, func(t *testing.T) {
			f := &Files{handles: newSemaphore(8)}
			opens := 0
			open := func() error {
				opens++
				return c.openErrors[opens-1]
			}
			err := f.withHandle(t.Context(), open, func() error { return nil })
			if !errors.Is(err, c.wantErr) || opens != len(c.openErrors) {
				t.Errorf("got %v after %d attempts", err, opens)
			}
			if f.handles.limit != c.wantLimit || f.handles.held != 0 {
				t.Errorf("the limit is %d, and %d handles are held", f.handles.limit, f.handles.held)
			}
		})
	}
}

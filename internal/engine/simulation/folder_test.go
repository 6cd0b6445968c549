package simulation

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"syscall"
	"time"

	"github.com/cloudroster/roster/internal/store/backend"
)

// A memoryBackend stands for the records in a state folder. The journals and the runners are real files.
type memoryBackend struct {
	mu      sync.Mutex
	objects map[string]backend.Object
	writes  int
}

func (b *memoryBackend) writeCount() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.writes
}

func (b *memoryBackend) Get(key string) (backend.Object, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	object, found := b.objects[key]
	if !found {
		return object, fs.ErrNotExist
	}
	return object, nil
}

func (b *memoryBackend) Replace(key string, content []byte, version string) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.objects[key].Version != version {
		return "", backend.ErrConflict
	}
	b.writes++
	b.objects[key] = backend.Object{Content: content, Version: fmt.Sprint(b.writes), Modified: time.Now()}
	return b.objects[key].Version, nil
}

func (b *memoryBackend) Delete(key string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.objects, key)
	return nil
}

func (b *memoryBackend) Create(key string, content []byte) (string, error) {
	return b.Replace(key, content, "")
}
func (*memoryBackend) List(string) ([]backend.Listed, error) { return nil, nil }
func (*memoryBackend) Where(key string) string               { return key }
func (*memoryBackend) Now() time.Time                        { return time.Now() }

var errKilled = errors.New("killed")

func (p *process) diskError() (err error) {
	p.world.locked(func() {
		if time.Now().Before(p.world.fullUntil) {
			err = syscall.ENOSPC
		}
	})
	return err
}

func (p *process) Replace(key string, content []byte, version string) (string, error) {
	if !p.step() {
		return "", errKilled
	}
	if err := p.diskError(); err != nil {
		return "", err
	}
	version, err := p.memoryBackend.Replace(key, content, version)
	if !p.step() {
		return "", errKilled
	}
	return version, err
}

func (p *process) Create(key string, content []byte) (string, error) {
	return p.Replace(key, content, "")
}

func (p *process) Delete(key string) error {
	if p.isDead() {
		return errKilled
	}
	return p.memoryBackend.Delete(key)
}

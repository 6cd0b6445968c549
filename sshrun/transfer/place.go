package transfer

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// A place is a path on the host: what is there, and what should be.
type place struct {
	path, relative string
	// old is nil if nothing is there, and local is nil if nothing should be.
	old    fs.FileInfo
	local  *localEntry
	parent *place
	need   need
	// touched is set for a folder once something in it is about to change, which changes its time.
	touched bool
}

// A need is what must be done at a place.
type need int

const (
	needsNothing need = iota
	needsMode
	needsContent
	// needsRoom is for a file or link where the host has a folder, which has to be deleted first.
	needsRoom
)

func (p *place) isFolder() bool { return p.old != nil && p.old.IsDir() }

func (p *place) depth() int { return strings.Count(p.relative, "/") }

// ifAny turns a missing file into a nil one.
func ifAny(info fs.FileInfo, err error) (fs.FileInfo, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

func indexes[T any](items []T) []int {
	all := make([]int, len(items))
	for i := range all {
		all[i] = i
	}
	return all
}

// byDepth groups places by their depth, the shallowest first.
func byDepth(places []*place) (levels [][]*place) {
	for _, p := range places {
		for len(levels) <= p.depth() {
			levels = append(levels, nil)
		}
		levels[p.depth()] = append(levels[p.depth()], p)
	}
	return levels
}

func only(places []*place, keep func(*place) bool) []*place {
	return slices.DeleteFunc(slices.Clone(places), func(p *place) bool { return !keep(p) })
}

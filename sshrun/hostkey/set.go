package hostkey

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Set holds the keys of each name, as "TYPE BASE64".
type Set map[string][]string

// ParseSet reads the content of a file of pins. It skips lines that name no single host, and a last line that was cut short.
func ParseSet(content []byte) (Set, error) {
	const maxLines = 1_000_000
	if bytes.Count(content, []byte("\n")) > maxLines {
		return nil, errors.New("it is past the limit of 1,000,000 lines")
	}
	set := Set{}
	for line := range bytes.Lines(content) {
		name, key := cutPin(line)
		isCutShort := !bytes.HasSuffix(line, []byte("\n")) && isTruncated(line, key)
		if isPinName(name) && !isCutShort {
			set[name] = append(set[name], key)
		}
	}
	return set, nil
}

// Bytes returns the content of a file with the pins.
func (s Set) Bytes() []byte {
	content := []byte(pinsHeader)
	for _, name := range slices.Sorted(maps.Keys(s)) {
		for _, key := range s[name] {
			content = fmt.Appendf(content, "%s %s\n", name, key)
		}
	}
	return content
}

func isPinName(name string) bool { return name != "" && !strings.ContainsAny(name, " \t\r\n,*?!|#@") }

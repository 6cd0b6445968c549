package target

import "slices"

// An invertedIndex maps each key to the entries that are stored under it. An entry is the position of a target in an
// [Index], or of a glob in a [GlobIndex].
type invertedIndex struct {
	tables map[field][]*postingTable
	// unindexed holds the entries that have no key. They are candidates for every subject.
	unindexed []int
}

// A postingTable holds the keys that have the same field and match mode.
type postingTable struct {
	mode matchMode
	// postings maps the text of each key to its entries.
	postings map[string][]int
	// lengths holds the distinct lengths of the texts. Only the parts of a value with these lengths are looked up.
	lengths []int
}

// newInvertedIndex indexes the entries 0 to n-1.
//
// The target "tag.Env=prod and tag.Team=a" could be stored under either fact, but the fact that fewer targets share
// gives fewer candidates. So a first pass counts how many entries could use each key, and the second pass uses that
// count as the key's cost.
func newInvertedIndex(n int, keysOf func(entry int, cost keyCost) []indexKey) invertedIndex {
	frequency := map[indexKey]int{}
	for entry := range n {
		keysOf(entry, func(key indexKey) int {
			frequency[key]++
			return 0
		})
	}

	x := invertedIndex{tables: map[field][]*postingTable{}}
	for entry := range n {
		keys := keysOf(entry, func(key indexKey) int { return frequency[key] })
		if keys == nil {
			x.unindexed = append(x.unindexed, entry)
		}
		for _, key := range keys {
			x.tableFor(key).add(key.text, entry)
		}
	}
	return x
}

// tableFor returns the table that key belongs in, and creates the table if necessary.
func (x invertedIndex) tableFor(key indexKey) *postingTable {
	for _, table := range x.tables[key.field] {
		if table.mode == key.mode {
			return table
		}
	}
	table := &postingTable{mode: key.mode, postings: map[string][]int{}}
	x.tables[key.field] = append(x.tables[key.field], table)
	return table
}

// candidates returns, in ascending order, the entries that may match a subject with the given fields and values.
func (x invertedIndex) candidates(fields []field, valuesOf func(field) []string) []int {
	entries := slices.Clone(x.unindexed)
	for _, f := range fields {
		for _, table := range x.tables[f] {
			for _, value := range valuesOf(f) {
				entries = table.appendMatches(entries, value)
			}
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

func (t *postingTable) add(text string, entry int) {
	t.postings[text] = append(t.postings[text], entry)
	if t.mode != matchExact && !slices.Contains(t.lengths, len(text)) {
		t.lengths = append(t.lengths, len(text))
	}
}

// appendMatches appends the entries of every key that value has.
func (t *postingTable) appendMatches(entries []int, value string) []int {
	if t.mode == matchExact {
		return append(entries, t.postings[value]...)
	}
	for _, length := range t.lengths {
		if length > len(value) {
			continue
		}
		lastStart := len(value) - length
		switch t.mode {
		case matchPrefix:
			entries = append(entries, t.postings[value[:length]]...)
		case matchSuffix:
			entries = append(entries, t.postings[value[lastStart:]]...)
		case matchSubstring:
			for start := 0; start <= lastStart; start++ {
				entries = append(entries, t.postings[value[start:start+length]]...)
			}
		}
	}
	return entries
}

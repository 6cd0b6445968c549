package target

import "iter"

// maxIDLength is far more than any cloud's. It keeps a huge word from costing the square of its length.
const maxIDLength = 200

// Endings yields each part of word that could be an instance's id, the longest
// first: the word itself, and what follows each '-' in it.
func Endings(word string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := max(len(word)-maxIDLength, 0); i < len(word); i++ {
			if (i == 0 || word[i-1] == '-') && !yield(word[i:]) {
				return
			}
		}
	}
}

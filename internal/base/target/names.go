package target

import (
	"iter"
	"slices"
)

// A Named is something that a literal name can mean.
type Named interface {
	// SharedName is its plain name, which others may have too.
	SharedName() string
	// InstanceID is its id, or "" if it has none.
	InstanceID() string
	// AnswersTo confirms that a word means it. It is asked only about its name and the words that end in its id.
	AnswersTo(word string) bool
}

// Words is a set of literal names. It finds those that mean one host without
// going through the others. The zero value is empty.
type Words struct {
	all map[string]bool
	// byEnding files each word under whatever follows a '-' in it, since that may be an id.
	byEnding map[string][]string
}

// NewWords returns a set of the given words.
func NewWords(words []string) *Words {
	w := new(Words)
	for _, word := range words {
		w.Add(word)
	}
	return w
}

// Add adds a word, and reports whether it is new.
func (w *Words) Add(word string) bool {
	if w.all[word] {
		return false
	}
	if w.all == nil {
		w.all = map[string]bool{}
		w.byEnding = map[string][]string{}
	}
	w.all[word] = true
	for ending := range Endings(word) {
		if ending != word {
			w.byEnding[ending] = append(w.byEnding[ending], word)
		}
	}
	return true
}

// Has reports whether the set holds a word.
func (w *Words) Has(word string) bool { return w.all[word] }

// EndingIn returns the words of the form NAME-ID for an id, in the order in which they were added.
func (w *Words) EndingIn(id string) []string { return w.byEnding[id] }

// Meaning returns the words that mean n, the most specific last: its name, its
// id, its id after some earlier name, and its id after today's name.
func (w *Words) Meaning(n Named) []string {
	if len(w.all) == 0 {
		return nil
	}
	var words []string
	add := func(word string) {
		if w.all[word] && !slices.Contains(words, word) && n.AnswersTo(word) {
			words = append(words, word)
		}
	}
	name := n.SharedName()
	id := n.InstanceID()
	add(name)
	if id == "" {
		return words
	}
	add(id)
	if withID := w.byEnding[id]; len(withID) > 0 {
		current := name + "-" + id
		for _, word := range withID {
			if word != current {
				add(word)
			}
		}
		add(current)
	}
	return words
}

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

// IsRunGroup reports whether a group's name is one that always means hosts of the
// last run, so that no config may use it.
func IsRunGroup(name string) bool { return name == "failed" || name == "lost" }

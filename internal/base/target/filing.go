package target

import "slices"

// A filing is an inverted index: it maps each clue to the positions of the rules that need it.
type filing struct {
	drawers map[field][]*drawer
	// unfiled are the rules that have no clue, and so are tried on every subject.
	unfiled []int
}

// A drawer holds the clues about one place in one field.
type drawer struct {
	place
	byText map[string][]int
	// lengths are those of the texts, so that only such parts of a value need to be looked up.
	lengths []int
}

// file files n rules. In "tag.Env=prod and tag.Team=a" either fact would do as a clue,
// but one that few rules share leaves fewer to try. So a first pass counts the rules that offer each.
func file(n int, cluesOf func(i int, cost func(clue) int) []clue) (f filing) {
	offers := map[clue]int{}
	for i := range n {
		cluesOf(i, func(c clue) int { offers[c]++; return 0 })
	}
	f.drawers = map[field][]*drawer{}
	for i := range n {
		clues := cluesOf(i, func(c clue) int { return offers[c] })
		if clues == nil {
			f.unfiled = append(f.unfiled, i)
		}
		for _, c := range clues {
			f.drawerFor(c).add(c.text, i)
		}
	}
	return f
}

func (f filing) drawerFor(c clue) *drawer {
	for _, d := range f.drawers[c.field] {
		if d.place == c.place {
			return d
		}
	}
	d := &drawer{place: c.place, byText: map[string][]int{}}
	f.drawers[c.field] = append(f.drawers[c.field], d)
	return d
}

func (d *drawer) add(text string, rule int) {
	d.byText[text] = append(d.byText[text], rule)
	if d.place != whole && !slices.Contains(d.lengths, len(text)) {
		d.lengths = append(d.lengths, len(text))
	}
}

// candidates returns, in ascending order, the rules that may select a subject with these values in these fields.
func (f filing) candidates(fields []field, values func(field) []string) []int {
	rules := slices.Clone(f.unfiled)
	for _, field := range fields {
		for _, d := range f.drawers[field] {
			for _, value := range values(field) {
				rules = d.appendRules(rules, value)
			}
		}
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

func (d *drawer) appendRules(rules []int, value string) []int {
	if d.place == whole {
		return append(rules, d.byText[value]...)
	}
	for _, length := range d.lengths {
		last := len(value) - length
		switch {
		case last < 0:
		case d.place == atStart:
			rules = append(rules, d.byText[value[:length]]...)
		case d.place == atEnd:
			rules = append(rules, d.byText[value[last:]]...)
		default:
			for start := 0; start <= last; start++ {
				rules = append(rules, d.byText[value[start:start+length]]...)
			}
		}
	}
	return rules
}

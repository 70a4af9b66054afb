package browsertest

import (
	"fmt"
	"strings"
)

// Text returns what a reader sees in the elements that a selector finds, with single spaces between words.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	text := Eval[string](tab, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join(' ')`, selector))
	return strings.Join(strings.Fields(text), " ")
}

// Shows checks that each of some phrases is in a selector's text or, after a "!", that it isn't.
func (tab *Tab) Shows(selector string, phrases ...string) {
	tab.t.Helper()
	text := tab.Text(selector)
	for _, phrase := range phrases {
		if words, absent := strings.CutPrefix(phrase, "!"); strings.Contains(text, words) == absent {
			tab.t.Errorf("%s: want %q, in %q", selector, phrase, text)
		}
	}
}

// Count returns how many elements a selector finds.
func (tab *Tab) Count(selector string) int {
	tab.t.Helper()
	return Eval[int](tab, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// point scrolls to the first element that has a selector and some text, and returns a place in it, given as shares of its size.
func (tab *Tab) point(selector, text string, across, down float64) (x, y float64) {
	tab.t.Helper()
	at := Eval[[]float64](tab, fmt.Sprintf(`(() => {
		const found = [...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q));
		found?.scrollIntoView({block: 'center'});
		const box = found?.getBoundingClientRect();
		return box && [box.x + %g * box.width, box.y + %g * box.height];
	})()`, selector, text, across, down))
	if at == nil {
		tab.t.Fatalf("no %s has %q, in %q", selector, text, tab.Text(selector))
	}
	return at[0], at[1]
}

// Click clicks the first element that has a selector and some text.
func (tab *Tab) Click(selector, text string) {
	tab.t.Helper()
	x, y := tab.point(selector, text, 0.5, 0.5)
	tab.done(tab.click(x, y, 1))
}

// ClickAt clicks a place in an element, given as shares of its size.
func (tab *Tab) ClickAt(selector string, across, down float64) {
	tab.t.Helper()
	x, y := tab.point(selector, "", across, down)
	tab.done(tab.click(x, y, 1))
}

// DoubleClickAt is ClickAt, twice in quick succession.
func (tab *Tab) DoubleClickAt(selector string, across, down float64) {
	tab.t.Helper()
	x, y := tab.point(selector, "", across, down)
	tab.done(tab.click(x, y, 2))
}

// Hover moves the mouse to a place in an element.
func (tab *Tab) Hover(selector string, across, down float64) {
	tab.t.Helper()
	tab.done(tab.hover(tab.point(selector, "", across, down)))
}

// Drag drags across the middle of an element.
func (tab *Tab) Drag(selector string, from, to float64) {
	tab.t.Helper()
	start, y := tab.point(selector, "", from, 0.5)
	end, _ := tab.point(selector, "", to, 0.5)
	tab.done(tab.drag(start, end, y))
}

// Type presses keys, each of which is a character or one of package kb's.
func (tab *Tab) Type(keys string) {
	tab.t.Helper()
	tab.done(tab.press(keys))
}

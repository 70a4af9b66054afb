package history

// Shared returns the limits for each of several captures that are shown together.
func (l Limits) Shared(captures int) Limits {
	const leastSpans, leastMarks, mostListed = 32, 16, 16
	shared := Limits{Spans: max(l.Spans/captures, leastSpans), Marks: max(l.Marks/captures, leastMarks)}
	if captures <= mostListed {
		shared.Buffers = l.Buffers / captures
	}
	return shared
}

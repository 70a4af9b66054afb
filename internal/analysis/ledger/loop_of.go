package ledger

// LoopOf returns the loop that a mark's name counts towards, or nil if there were too many to keep it.
func (m *Marks) LoopOf(name string) *Loop {
	return m.Loops[string(appendFamily(make([]byte, 0, 256), name))]
}

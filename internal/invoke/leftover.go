package invoke

// MarkLeftOver tells a recording that an object is about to be released only because its context is closed.
func MarkLeftOver(handle uintptr) {
	if r := current.Load(); r != nil {
		t := r.borrow()
		t.lane.MarkLeftOver(handle)
		t.giveBack()
	}
}

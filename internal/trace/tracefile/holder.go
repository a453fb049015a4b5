package tracefile

// Holder is embedded in a public type, so that this module, and no other, can reach the Call behind it.
type Holder struct{ call *Call }

// Hold returns a Holder for a call.
func Hold(c *Call) Holder { return Holder{c} }

func (h *Holder) held() *Call { return h.call }

// RawCall returns the call behind a tracer.Event.
func RawCall(event interface{ held() *Call }) *Call { return event.held() }

// ReaderHolder is to a Reader what Holder is to a Call.
type ReaderHolder struct{ reader *Reader }

// HoldReader returns a ReaderHolder.
func HoldReader(r *Reader) ReaderHolder { return ReaderHolder{r} }

func (h *ReaderHolder) heldReader() *Reader { return h.reader }

// RawReader returns the Reader under a tracer.Reader.
func RawReader(r interface{ heldReader() *Reader }) *Reader { return r.heldReader() }

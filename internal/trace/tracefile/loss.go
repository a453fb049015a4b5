package tracefile

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// Loss is a number of calls that were not recorded, and why.
type Loss struct {
	Cause record.Cause
	Calls uint64
}

// causes has a stable name for each cause, and a clause that follows "because" and ends with the fix.
var causes = [...]struct{ name, reason string }{
	record.UnknownCause:       {"unknown", "the trace could not grow, for a reason that it does not hold: check the free space and ulimit -f"},
	record.DiskFull:           {"disk-full", "the disk was full: free some space, or use --max-size"},
	record.FileSizeLimit:      {"file-size-limit", "the trace reached the limit on the size of a file: raise ulimit -f, or use --max-size"},
	record.NoMemory:           {"no-memory", "the process could map no more memory: raise ulimit -v"},
	record.NoDescriptor:       {"no-descriptor", "the process had no file descriptor left: raise ulimit -n"},
	record.FileCut:            {"file-cut", "the trace was cut or overwritten while it was recorded: leave it alone until the program ends"},
	record.FileClosed:         {"file-closed", "the program closed the trace's descriptor, and the file could not be opened again: keep it where the program can reach it"},
	record.WriteFailed:        {"write-failed", "writing to the trace failed: try another disk"},
	record.Interrupted:        {"signal-handler", "they came from a signal handler while cleat was recording another call"},
	record.SmallStack:         {"small-stack", "their thread had too little stack left: give it a larger one"},
	record.DeepNesting:        {"deep-nesting", "too many calls were open on their thread at once"},
	record.NoStub:             {"no-stub", "the program had fetched more function pointers than cleat can wrap"},
	record.UncertainSignature: {"uncertain-signature", "cleat cannot tell which parameters the driver's version of the function has"},
}

// Explain returns a cause's stable name, and a clause that can follow "because".
func Explain(cause record.Cause) (name, reason string) {
	if int(cause) >= len(causes) {
		return "unknown", "of something that only a newer cleat can name"
	}
	return causes[cause].name, causes[cause].reason
}

// ListLosses divides the calls that a file's writers have dropped by cause.
func ListLosses(front *record.Front) (list []Loss) {
	unexplained := front.Header.Dropped.Load()
	for cause := record.UnknownCause + 1; cause < record.MaxCauses && front.Losses.Kind == record.LossChunk; cause++ {
		if calls := min(front.Losses.Calls[cause].Load(), unexplained); calls > 0 {
			list = append(list, Loss{cause, calls})
			unexplained -= calls
		}
	}
	if unexplained > 0 {
		list = append(list, Loss{record.UnknownCause, unexplained})
	}
	return list
}

// Losses divides Dropped, apart from Trimmed, by cause. It is complete once Next has returned io.EOF.
func (r *Reader) Losses() []Loss {
	list := ListLosses(&r.scanner.Front)
	if calls := r.forgotten(); calls > 0 {
		i := slices.IndexFunc(list, func(l Loss) bool { return l.Cause == record.DeepNesting })
		if i < 0 {
			return append(list, Loss{record.DeepNesting, calls})
		}
		list[i].Calls += calls
	}
	return list
}

// forgotten returns how many open calls the Reader has given up, because there were more than maxNesting.
func (r *Reader) forgotten() (calls uint64) {
	for _, l := range r.all {
		calls += l.forgotten
	}
	return calls
}

// Cut is an argument that pointed at more than a trace keeps, so that its content is cut short or left out.
type Cut = record.Cut

// Cuts returns the arguments of a call whose content is not whole.
func (c *Call) Cuts() (cuts []Cut) {
	for item, data := range c.Items() {
		if item.Tag() == record.CutItem {
			var cut Cut
			copy(record.Bytes(&cut), data)
			cuts = append(cuts, cut)
		}
	}
	return cuts
}

// Evidence returns the bytes that were added to a failed call to explain it, or nil.
func (c *Call) Evidence() []byte {
	data, _ := c.Captured(record.EvidenceItem)
	return data
}

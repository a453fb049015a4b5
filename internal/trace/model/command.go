package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// maxPending is how many entries a queue has for its unfinished commands. A program need never wait, so
// at this limit repeats are folded into one entry, and then the older commands are merely counted.
const maxPending = 512

// Command is a command that is not known to have finished. It may stand for several that follow each other in a queue.
type Command struct {
	Enqueued Origin  // zero if it stands for different commands, which are merely counted
	Kernel   *Object // of a launch
	Size     WorkSize
	// Count is how many commands it stands for, and Launches is at most how many of those are launches.
	Count, Launches uint64

	first, last uint64        // their numbers in the queue
	returned    time.Duration // when the last one's enqueue did
	waitsFor    []*Object     // the events that were pending then, apart from those that the queue's order implies
}

// String describes the command for a finding.
func (c *Command) String() string {
	line := c.Enqueued.String()
	switch {
	case c.Enqueued.Func == nil:
		return text.Count(c.Count, "earlier command")
	case c.Kernel != nil:
		line = fmt.Sprintf("%q on %v, by %s", c.Kernel.Name, c.Size.Sides(), line)
	}
	if c.Count > 1 {
		line += fmt.Sprintf(" (%d times)", c.Count)
	}
	return line
}

func (c *Command) repeats(other *Command) bool {
	return c.Enqueued == other.Enqueued && c.Kernel == other.Kernel && c.Size == other.Size
}

func (c *Command) absorb(next *Command) {
	c.Count, c.Launches, c.last, c.returned = c.Count+next.Count, c.Launches+next.Launches, next.last, next.returned
}

func (c *Command) shrinkTo(count uint64) {
	c.Count = min(c.Count, count)
	c.Launches = min(c.Launches, c.Count)
}

func (p *Process) addCommand(q *Queue, c *Call, waitsFor []*Object) {
	if !q.busy {
		p.addBusyQueue(q)
	}
	if len(q.pending) >= maxPending {
		if q.pending = fold(q.pending); len(q.pending) > maxPending/2 {
			q.summarize(len(q.pending) - maxPending/4)
		}
	}
	q.pending = append(q.pending, Command{})
	added := &q.pending[len(q.pending)-1]
	added.first, added.last, added.waitsFor = q.enqueued, q.enqueued, waitsFor
	added.describe(c)
}

func (c *Command) describe(enqueue *Call) {
	c.Enqueued, c.Count, c.returned = enqueue.Origin(), 1, enqueue.End()
	if enqueue.Is(api.Launches) && enqueue.Kernel != nil {
		c.Kernel, c.Launches = enqueue.Kernel, 1
		c.Size = enqueue.Global
	}
}

// Command describes the command of an enqueue.
func (c *Call) Command() (command Command) {
	command.describe(c)
	return command
}

// fold removes the commands that have finished, and joins neighbours that are alike. It works in place.
func fold(commands []Command) []Command {
	kept := commands[:0]
	for i := range commands {
		switch c, n := &commands[i], len(kept); {
		case c.Count == 0:
		case n > 0 && c.repeats(&kept[n-1]) && slices.Equal(c.waitsFor, kept[n-1].waitsFor):
			kept[n-1].absorb(c)
		default:
			kept = append(kept, *c)
		}
	}
	return kept
}

// summarize reduces the first n entries to counts. It spares some that may explain a hang, above all those that wait for a user event.
func (q *Queue) summarize(n int) {
	isUnsetUserEvent := func(e *Object) bool { return e.Queue == nil && e.isPending() }
	spared := 0
	for i := range q.pending[:n] {
		c := &q.pending[i]
		if spared < maxPending/8 && slices.ContainsFunc(c.waitsFor, (*Object).isPending) ||
			spared < maxPending/4 && slices.ContainsFunc(c.waitsFor, isUnsetUserEvent) {
			spared++
		} else {
			c.Enqueued, c.Kernel, c.Size, c.waitsFor = Origin{}, nil, WorkSize{}, nil
		}
	}
	q.pending = fold(q.pending)
}

// find returns the entry that holds the command with a number, or nil.
func (q *Queue) find(number uint64) *Command {
	i, _ := slices.BinarySearchFunc(q.pending, number, func(c Command, number uint64) int { return cmp.Compare(c.last, number) })
	if i == len(q.pending) || q.pending[i].first > number || q.pending[i].Count == 0 {
		return nil
	}
	return &q.pending[i]
}

// UnfinishedLaunches returns how many launches are not known to have finished.
func (q *Queue) UnfinishedLaunches() (n uint64) {
	for i := range q.pending {
		n += q.pending[i].Launches
	}
	return n
}

// DescribeLaunches returns lines for those launches, oldest first.
func (q *Queue) DescribeLaunches() []string {
	launches := slices.DeleteFunc(slices.Clone(q.pending), func(c Command) bool { return c.Launches == 0 })
	for i := range launches {
		launches[i].Count = launches[i].Launches
	}
	return DescribeCommands(launches, "launch")
}

// DescribeCommands returns a line for each of the last few commands, oldest first, after one that counts the others under a noun.
func DescribeCommands(commands []Command, noun string) (lines []string) {
	const shown = 8
	commands = slices.SortedStableFunc(slices.Values(commands), func(a, b Command) int { return cmp.Compare(a.returned, b.returned) })
	for i := range commands {
		commands[i].waitsFor = nil
	}
	commands = fold(commands)
	var earlier uint64
	for i := range commands {
		if c := &commands[i]; i < len(commands)-shown || c.Enqueued.Func == nil {
			earlier += c.Count
		} else {
			lines = append(lines, c.String())
		}
	}
	if earlier > 0 {
		lines = slices.Insert(lines, 0, text.Count(earlier, "earlier "+noun))
	}
	return lines
}

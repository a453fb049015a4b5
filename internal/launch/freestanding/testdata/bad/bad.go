// Package bad holds code that is not freestanding.
package bad

import "os"

var (
	kept    *[64]int
	table   map[int]int
	failure error
	pid     = os.Getpid()
)

func Allocates()       { kept = new([64]int) }
func UsesMap() int     { return table[1] }
func StartsGoroutine() { go UsesMap() }
func Defers(n int) {
	for range n {
		defer Allocates()
	}
}
func Panics()            { panic(failure) }
func NeedsInit() int     { return pid }
func CallsAssembly()     { assembly() }
func Indirectly() func() { return Allocates }

func MakesInterface() { failure = &problem }

type fault struct{ text string }

func (f *fault) Error() string { return f.text }

var problem fault

func assembly()

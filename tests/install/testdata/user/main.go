// A user's program, which imports only cl.
package main

import (
	"fmt"

	"github.com/cleat-cl/cleat/cl"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	device := must(cl.FindDevice(""))
	c := must(cl.NewContext(device))
	defer c.Close()
	program := must(c.Build("kernel void square(global int *p) { int i = get_global_id(0); p[i] = i * i; }"))
	queue, buffer, squares := must(c.NewQueue(device)), must(cl.NewBuffer[int32](c, 4)), make([]int32, 4)
	must(0, queue.Launch(must(program.Kernel("square")), cl.Grid(4), buffer))
	must(0, buffer.Read(queue, squares))
	fmt.Println(squares)
}

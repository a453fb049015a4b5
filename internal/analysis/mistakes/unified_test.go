package mistakes_test

import (
	"fmt"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestUnifiedMemoryIsFollowedLikeAnyOther(t *testing.T) {
	const ordinary = 0x7000_0000_0000
	p := synthetic.NewProgram(t, synthetic.GPU)
	device, other := p.At(2).Do(api.DeviceMemAllocINTEL, p.Context, 1, 0, 4096), p.At(3).Do(api.DeviceMemAllocINTEL, p.Context, 1, 0, 4096)
	p.Do(api.EnqueueMemcpyINTEL, p.Queue, 1, device+16, ordinary, 100)
	p.Do(api.EnqueueMemcpyINTEL, p.Queue, 1, other, device, 20)
	p.Do(api.EnqueueMemcpyINTEL, p.Queue, 1, ordinary, other, 3)
	k := p.Kernel("k")
	p.Do(api.SetKernelArgMemPointerINTEL, k, 0, device+64)
	p.At(4).Do(api.MemBlockingFreeINTEL, p.Context, device)
	p.At(5).Launch(k, 1)
	p.At(6).Do(api.EnqueueMemcpyINTEL, p.Queue, 1, ordinary, device, 0)
	p.Exit(0)

	Contains(t, fmt.Sprint(findingsOf(t, p.Close())), "error: main.c:5: clEnqueueNDRangeKernel", "error: main.c:6: clEnqueueMemcpyINTEL", "[use-after-release]",
		"clMemBlockingFreeINTEL at main.c:4", "4.00 KiB in all, from clDeviceMemAllocINTEL at main.c:3")
	source, moved := Got(report.Open(p.Path)), map[string]uint64{}
	for _, transfer := range Got(report.Summarize(source)).Transfers {
		moved[transfer.Direction] = transfer.Bytes
	}
	Contains(t, fmt.Sprint(moved), "map[copy:20 read:3 write:100]")
	Check(t, source.Close())
}

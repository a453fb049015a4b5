package check_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestObjectsBehaveAsAMap(t *testing.T) {
	testenv.Seed(t)
	type facts struct {
		platform   uint32
		references int64
	}
	rapid.Check(t, func(t *rapid.T) {
		objects, model := check.Objects{}, map[uintptr]facts{}
		const handles = 1500
		each := func(t *rapid.T, do func(uintptr)) {
			first := rapid.IntRange(1, handles).Draw(t, "first")
			for i := range rapid.IntRange(1, handles+1-first).Draw(t, "count") {
				do(uintptr(first+i) * 48)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				platform := rapid.Uint32Range(1, 255).Draw(t, "platform")
				each(t, func(h uintptr) { objects.Add(h, api.Mem, platform); model[h] = facts{platform, 1} })
			},
			"count": func(t *rapid.T) {
				change := rapid.SampledFrom([]int64{-1, 1}).Draw(t, "change")
				each(t, func(h uintptr) {
					objects.Count(h, change)
					if f := model[h]; f.references == 0 || f.references+change == 0 {
						delete(model, h)
					} else {
						model[h] = facts{f.platform, f.references + change}
					}
				})
			},
			"": func(t *rapid.T) {
				for h := uintptr(0); h <= handles*48; h += 48 {
					if kind, platform := objects.Find(h); platform != model[h].platform || (kind == api.Mem) != (platform != 0) {
						t.Fatalf("%#x is a %s of platform %d, want %+v", h, kind, platform, model[h])
					}
				}
			},
		})
	})
}

func TestObjectsStayVisibleWhileOthersChange(t *testing.T) {
	objects := check.Objects{}
	for h := range uintptr(300) {
		objects.Add(8*h+8, api.Sampler, 3)
	}
	var wg sync.WaitGroup
	var done atomic.Bool
	wg.Go(func() {
		defer done.Store(true)
		for h := uintptr(1 << 20); h < 8<<20; h += 16 {
			objects.Add(h, api.Mem, 1)
			objects.Count(h/32*16, -1)
		}
	})
	for h := uintptr(0); !done.Load(); h = (h + 1) % 300 {
		if kind, platform := objects.Find(8*h + 8); kind != api.Sampler || platform != 3 {
			t.Fatalf("found a %s of platform %d", kind, platform)
		}
	}
	wg.Wait()
}

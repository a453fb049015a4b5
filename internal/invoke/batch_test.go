package invoke_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/internal/testing/calls"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

func TestBatchStopsAtTheFirstFailureWithOrWithoutThePipeline(t *testing.T) {
	d := mock.New(t, mock.Config{Name: "Batched"})
	Check(t, loader.Open(d.Path))
	objects := calls.MakeObjects(t, d.Name)
	batch := invoke.NewBatch(invoke.Platform(objects[api.Platform]), 3)
	for i, id := range []api.ID{api.Flush, api.Finish, api.EnqueueBarrier} {
		batch.Choose(i, id)
		batch.Frames[i].Args[0] = objects[api.Queue]
	}
	d.Do(api.Finish, mock.Action(api.CL_OUT_OF_HOST_MEMORY))
	run := func(undisturbed bool) {
		done, err := batch.Run()
		if done != 1 || !errors.Is(err, api.CL_OUT_OF_HOST_MEMORY) || d.Count(api.EnqueueBarrier) != 0 || invoke.Undisturbed(api.Flush) != undisturbed {
			t.Errorf("undisturbed %v: %d calls have succeeded, and then: %v", undisturbed, done, err)
		}
	}

	path := filepath.Join(t.TempDir(), "t")
	run(true)
	Check(t, tracer.Start(path))
	run(false)
	Check(t, tracer.Stop())
	run(true)

	r, recorded := Got(tracer.Open(path)), ""
	for e, err := r.Next(); err == nil; e, err = r.Next() {
		recorded += e.Function + ";"
	}
	if Check(t, r.Close()); recorded != "clFlush;clFinish;" || d.Count(api.Flush) != 3 {
		t.Errorf("the trace has %s", recorded)
	}
}

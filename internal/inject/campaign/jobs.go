package campaign

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"durans/internal/inject/lab"
	"durans/internal/inject/store"
)

// Jobs returns the Runner that makes so many runs at once on this machine.
func Jobs(l *lab.Lab, jobs int) Runner {
	return func(ctx context.Context, runs []store.Run, deliver func(store.Run)) error {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		var next atomic.Int64
		var working sync.WaitGroup
		for range min(jobs, len(runs)) {
			working.Add(1)
			go func() {
				defer working.Done()
				bench := l.Bench()
				defer bench.Close()
				for i := int(next.Add(1)) - 1; i < len(runs) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
					run := runs[i]
					var err error
					if run.Outcome, err = bench.Try(ctx, run.Trial); err != nil {
						stop(fmt.Errorf("run %d: %w", run.ID, err))
						return
					}
					deliver(run)
				}
			}()
		}
		working.Wait()
		return context.Cause(ctx)
	}
}

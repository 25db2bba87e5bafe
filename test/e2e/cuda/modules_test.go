package cuda

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"durans/test/harness"
)

func TestAVariableThatOnlyTheHostUsesSurvivesKills(t *testing.T) {
	t.Parallel()
	program := harness.CUDAProgram(t, "on_demand")
	under(t, program, "--fault", "kill@every=3", "--checkpoint", "1ms").Succeed(t).WantAtLeast("recovered", 4).WantStdout(direct(t, program).Stdout)
}

func TestEachRefusedLibraryIsNamedOnceWithItsRemedy(t *testing.T) {
	t.Parallel()
	library, err := os.ReadFile(harness.CompileCUDA(t, "private_user.so", "-shared", "-fPIC", "-DLIBRARY", harness.Source("cuda/private_user.c")))
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	for _, name := range []string{"libnccl.so.2", "libcufft.so.11", "libnvrtc.so.12"} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, library, 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	result := under(t, harness.CUDAProgram(t, "private_user", paths...)).Succeed(t).WantStdout("801\n801\n801\n801\n801\n801\n")
	result.WantMessage("NCCL is refused", "gloo").WantMessage("cuFFT is refused", "torch.fft")
	if strings.Count(result.Stderr, "is refused") != 2 {
		result.Fatalf("want no message for the compiler")
	}
}

func TestTheSummaryCountsEntriesAndRoundTrips(t *testing.T) {
	t.Parallel()
	result := under(t, harness.CUDAProgram(t, "on_demand")).Succeed(t)
	const reads, calls = 14, 100 // the program makes so many reads, and fewer calls
	if s := result.Events.Named("summary")[0]; s.RoundTrips < reads || s.RoundTrips > s.Entries || s.Entries > calls {
		result.Fatalf("there were %d entries and %d round trips", s.Entries, s.RoundTrips)
	}
}

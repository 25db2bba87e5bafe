package image

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"durans/internal/protocol/command"
	"durans/test/harness"
	"durans/test/harness/tier"
)

func TestMain(m *testing.M) { harness.Main(m) }

// produce runs a tool with "-o FILE" after its arguments, and returns the file's path and bytes.
func produce(t *testing.T, name, tool string, args ...string) (string, []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if output, err := exec.Command(tool, append(args, "-o", path)...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", tool, err, output)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, data
}

func textFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "unit.ptx")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantKinds(t *testing.T, c *Contents, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, line := range summary(c.Variables) {
		if !strings.HasPrefix(line, "$str") {
			got = append(got, strings.Replace(line, "method 8 pointer@0", "method 8", 1)) // in a cubin, it may be an offset in the code
		}
	}
	slices.Sort(got)
	if want := []string{"_ZZ5countE5calls 4", "method 8", "plain 4", "pointer 8 pointer@0", "weights 20 constant"}; !slices.Equal(got, want) {
		t.Errorf("the variables are %q", got)
	}
	if len(c.Kernels) != 2 || !c.Kernel("speak").Prints || c.Kernel("count").Refusal() != "" {
		t.Errorf("the kernels are %+v", c.Kernels)
	}
}

func TestImagesFromNVCCAreRead_Extra(t *testing.T) {
	toolkit := harness.CUDAToolkit(t, 13)
	nvcc := toolkit.Tool("nvcc")
	_, fatbin := produce(t, "kinds.fatbin", nvcc, "-fatbin", "-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90,code=sm_90", "testdata/kinds.cu")
	_, refused := produce(t, "kinds.cubin", nvcc, "-cubin", "-arch=sm_100", "-DREFUSED", "testdata/kinds.cu")
	if c, err := ReadCubin(refused); err != nil || !c.Kernel("allocate").Allocates || c.Kernel("count").Managed != "shared_with_host" {
		t.Errorf("%+v, %v", c, err)
	}
	for size := range 64 {
		if _, err := ReadCubin(refused[:len(refused)*size/128]); err == nil {
			t.Errorf("%d/128 of a cubin was read", size)
		}
	}
	if KindOf(fatbin) != Fatbin || KindOf(refused) != Cubin {
		t.Error("an image's kind is mistaken")
	}

	tools := []string{toolkit.Tool(Cuobjdump)}
	for _, device := range []struct {
		major int
		speak command.Ordering
	}{{8, command.OrderedAtomics}, {9, command.Unreadable}, {12, command.OrderedAtomics}} {
		c, err := ReadFatbin(tools, fatbin, device.major, 0)
		wantKinds(t, c, err)
		if got := c.Kernel("speak").Ordering; got != device.speak {
			t.Errorf("on compute capability %d.0, the ordering is %d", device.major, got)
		}
	}
	if _, err := ReadFatbin(tools, fatbin[:16], 8, 0); err == nil {
		t.Error("part of a fatbin was read")
	}
}

func TestNVIDIAsAssemblerTakesPreparedCode_Extra(t *testing.T) {
	toolkit := harness.CUDAToolkit(t, 13)
	_, text := produce(t, "kinds.ptx", toolkit.Tool("nvcc"), "-ptx", "-arch=sm_80", "testdata/kinds.cu")
	c, prepared, err := Prepare(string(text))
	wantKinds(t, c, err)
	wantPrepared(t, string(text), prepared, c)
	_, cubin := produce(t, "prepared.cubin", toolkit.Tool("ptxas"), "-arch=sm_90", textFile(t, prepared))
	assembled, err := ReadCubin(cubin)
	if err != nil || len(c.Tables) != 1 || !slices.ContainsFunc(summary(assembled.Variables), func(line string) bool {
		return strings.HasPrefix(line, fmt.Sprint(c.Tables[0].Name, " ", 8*len(c.Tables[0].Symbols), " constant pointer@"))
	}) {
		t.Fatalf("%+v, %v", assembled, err)
	}
	produce(t, "hash.cubin", toolkit.Tool("ptxas"), "-arch=sm_90", "../driver/hash.ptx")
}

func TestNVIDIAsLinkerTakesPreparedCodeFromGCC_Extra(t *testing.T) {
	toolkit, gcc := harness.CUDAToolkit(t, 13), tier.Program(t, "gcc-12")
	tier.Program(t, "x86_64-linux-gnu-accel-nvptx-none-gcc-12")
	_, program := produce(t, "openmp", gcc, "-O2", "-fopenmp", "-foffload=nvptx-none", "-fcf-protection=none", "-fno-stack-protector", "testdata/openmp.c")
	var texts []string
	for text := range strings.SplitSeq(string(program), "\x00") {
		if strings.Contains(text, "\n.address_size 64\n") {
			texts = append(texts, text)
		}
	}
	units, err := PrepareLink(texts)
	if err != nil || len(units) != len(texts)+2 {
		t.Fatalf("%d units became %d: %v", len(texts), len(units), err)
	}
	var objects []string
	for _, unit := range units {
		path, _ := produce(t, "unit.cubin", toolkit.Tool("ptxas"), "-c", "-O0", "-arch=sm_80", textFile(t, unit))
		objects = append(objects, path)
	}
	_, cubin := produce(t, "linked.cubin", toolkit.Tool("nvlink"), append(objects, "-arch=sm_80")...)
	c, err := ReadCubin(cubin)
	if err != nil || c.Others.Allocates {
		t.Fatalf("%+v, %v", c, err)
	}
	for _, name := range []string{ContentsVariable, Prefix + "table_0", Prefix + "heap"} {
		if !slices.ContainsFunc(c.Variables, func(v Variable) bool { return v.Name == name }) {
			t.Errorf("the linker has dropped %s", name)
		}
	}
}

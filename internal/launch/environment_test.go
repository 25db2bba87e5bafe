package launch

import (
	"slices"
	"strings"
	"testing"
)

func TestLoaderSeesOnlyDuransAndWorkersNever(t *testing.T) {
	for _, user := range [][]string{
		{"HOME=/home/u"},
		{"OCL_ICD_VENDORS=/opt/icd", "HOME=/home/u", "OCL_ICD_FILENAMES=a.so:b.so", "OPENCL_VENDOR_PATH="},
	} {
		env := programEnvironment(user, "/tmp/run", "@socket")
		loader := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !strings.HasPrefix(entry, "O") })
		if want := []string{"OCL_ICD_VENDORS=/tmp/run/vendors/", "OPENCL_VENDOR_PATH=/tmp/run/vendors/"}; !slices.Equal(loader, want) {
			t.Errorf("the loader sees %q", loader)
		}
		if got := UserEnvironment(env); !slices.Equal(got, user) {
			t.Errorf("%q came back as %q", user, got)
		}
		if got := UserEnvironment(user); !slices.Equal(got, user) {
			t.Errorf("%q became %q", user, got)
		}
	}
}

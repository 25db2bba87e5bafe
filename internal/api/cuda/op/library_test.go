package op

import (
	"strings"
	"testing"

	"durans/internal/api/cuda/table"
)

func TestOnlyRefusalsOfTheRequestItselfLast(t *testing.T) {
	for library, name := range map[Library]string{CuBLAS12: "cublas", CuBLASLt13: "cublaslt", CuDNN9: "cudnn"} {
		known, err := table.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, status := range known.Type(known.Status).Members {
			want := false
			for _, part := range []string{"BAD_PARAM", "INVALID_VALUE", "NOT_SUPPORTED", "ARCH_MISMATCH"} {
				want = want || strings.Contains(status.Name, part)
			}
			if got := library.RefusalLasts(int32(status.Value)); got != want {
				t.Errorf("RefusalLasts is %v for %s", got, status.Name)
			}
		}
	}
}

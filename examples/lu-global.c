/*
 * lu-global [SIDE [BLOCK [FILE]]]: LU decomposition a column at a time, on the whole matrix in global memory.
 * BLOCK only shapes the work-groups, of which those at the edges have idle work-items.
 */
#include "lu.h"

static const char *source =
	"// A work-item for each element below pivot k.\n"
	"kernel void divide(global float *a, int n, int k)\n"
	"{\n"
	"	const int y = k + 1 + (int)get_global_id(0);\n"
	"	if (y < n)\n"
	"		a[y * n + k] /= a[k * n + k];\n"
	"}\n"
	"\n"
	"// A work-item for each element that is still to be decomposed.\n"
	"kernel void update(global float *a, int n, int k)\n"
	"{\n"
	"	const int x = k + 1 + (int)get_global_id(0), y = k + 1 + (int)get_global_id(1);\n"
	"	if (x < n && y < n)\n"
	"		a[y * n + x] -= a[y * n + k] * a[k * n + x];\n"
	"}\n";

static void set_arguments(cl_kernel kernel, cl_mem a, cl_int n, cl_int k)
{
	SET(kernel, 0, a);
	SET(kernel, 1, n);
	SET(kernel, 2, k);
}

static void decompose(cl_mem a, cl_int n, cl_int block)
{
	cl_kernel divide = new_kernel("divide"), update = new_kernel("update");
	for (cl_int k = 0; k < n - 1; k++) {
		const size_t groups = (n - k - 1 + block - 1) / block;
		set_arguments(divide, a, n, k);
		launch_groups(divide, groups, 1, block, 1);
		set_arguments(update, a, n, k);
		launch_groups(update, groups, groups, block, block);
	}
	CHECK(clReleaseKernel(divide));
	CHECK(clReleaseKernel(update));
}

int main(int argc, char **argv)
{
	return run_lu(argc, argv, source, decompose);
}

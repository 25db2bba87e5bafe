/*
 * lu-blocked [SIDE [BLOCK [FILE]]]: LU decomposition by blocks, each held in local memory while it is worked on.
 * A step decomposes one block on the diagonal, solves for those beside and below it, and updates the rest.
 */
#include "lu.h"

static const char *source =
	"// One work-group, with a work-item for each row of the block.\n"
	"kernel void diagonal(global float *a, int n, int corner, local float *block)\n"
	"{\n"
	"	const int b = get_local_size(0), t = get_local_id(0);\n"
	"	const int origin = corner * n + corner;\n"
	"	for (int y = 0; y < b; y++)\n"
	"		block[y * b + t] = a[origin + y * n + t];\n"
	"	barrier(CLK_LOCAL_MEM_FENCE);\n"
	"	for (int k = 0; k < b - 1; k++) {\n"
	"		if (t > k) {\n"
	"			const float l = block[t * b + k] / block[k * b + k];\n"
	"			block[t * b + k] = l;\n"
	"			for (int x = k + 1; x < b; x++)\n"
	"				block[t * b + x] -= l * block[k * b + x];\n"
	"		}\n"
	"		barrier(CLK_LOCAL_MEM_FENCE);\n"
	"	}\n"
	"	for (int y = 1; y < b; y++)\n"
	"		a[origin + y * n + t] = block[y * b + t];\n"
	"}\n"
	"\n"
	"// A work-item solves for a column of a block beside the diagonal one, or for a row of one below it.\n"
	"kernel void perimeter(global float *a, int n, int corner, local float *pivots, local float *block)\n"
	"{\n"
	"	const int b = get_local_size(0), t = get_local_id(0), below = get_group_id(1);\n"
	"	const int away = corner + ((int)get_group_id(0) + 1) * b;\n"
	"	const int origin = below ? away * n + corner : corner * n + away;\n"
	"	for (int y = 0; y < b; y++) {\n"
	"		pivots[y * b + t] = a[(corner + y) * n + corner + t];\n"
	"		block[y * b + t] = a[origin + y * n + t];\n"
	"	}\n"
	"	barrier(CLK_LOCAL_MEM_FENCE);\n"
	"	if (below) {\n"
	"		for (int x = 0; x < b; x++) {\n"
	"			float l = block[t * b + x];\n"
	"			for (int k = 0; k < x; k++)\n"
	"				l -= block[t * b + k] * pivots[k * b + x];\n"
	"			block[t * b + x] = l / pivots[x * b + x];\n"
	"		}\n"
	"	} else {\n"
	"		for (int y = 1; y < b; y++) {\n"
	"			float u = block[y * b + t];\n"
	"			for (int k = 0; k < y; k++)\n"
	"				u -= pivots[y * b + k] * block[k * b + t];\n"
	"			block[y * b + t] = u;\n"
	"		}\n"
	"	}\n"
	"	barrier(CLK_LOCAL_MEM_FENCE);\n"
	"	for (int y = 0; y < b; y++)\n"
	"		a[origin + y * n + t] = block[y * b + t];\n"
	"}\n"
	"\n"
	"// A work-item for each element that is still to be decomposed.\n"
	"kernel void internal(global float *a, int n, int corner, local float *l, local float *u)\n"
	"{\n"
	"	const int b = get_local_size(0), tx = get_local_id(0), ty = get_local_id(1);\n"
	"	const int x = corner + b + (int)get_global_id(0), y = corner + b + (int)get_global_id(1);\n"
	"	l[ty * b + tx] = a[y * n + corner + tx];\n"
	"	u[ty * b + tx] = a[(corner + ty) * n + x];\n"
	"	barrier(CLK_LOCAL_MEM_FENCE);\n"
	"	float sum = 0;\n"
	"	for (int k = 0; k < b; k++)\n"
	"		sum += l[ty * b + k] * u[k * b + tx];\n"
	"	a[y * n + x] -= sum;\n"
	"}\n";

/* The kernel's last parameters are so many blocks of local memory. */
static cl_kernel prepare(const char *name, cl_mem a, cl_int n, cl_int block, cl_uint blocks)
{
	cl_kernel kernel = new_kernel(name);
	SET(kernel, 0, a);
	SET(kernel, 1, n);
	for (cl_uint i = 0; i < blocks; i++)
		CHECK(clSetKernelArg(kernel, 3 + i, block * block * sizeof(float), NULL));
	return kernel;
}

static void decompose(cl_mem a, cl_int n, cl_int block)
{
	cl_kernel diagonal = prepare("diagonal", a, n, block, 1);
	cl_kernel perimeter = prepare("perimeter", a, n, block, 2), internal = prepare("internal", a, n, block, 2);
	for (cl_int corner = 0; corner < n; corner += block) {
		const size_t rest = (n - corner) / block - 1;
		SET(diagonal, 2, corner);
		launch_groups(diagonal, 1, 1, block, 1);
		if (!rest)
			break;
		SET(perimeter, 2, corner);
		launch_groups(perimeter, rest, 2, block, 1);
		SET(internal, 2, corner);
		launch_groups(internal, rest, rest, block, block);
	}
	CHECK(clReleaseKernel(diagonal));
	CHECK(clReleaseKernel(perimeter));
	CHECK(clReleaseKernel(internal));
}

int main(int argc, char **argv)
{
	return run_lu(argc, argv, source, decompose);
}

/*
 * multi-himeno [SIDE [STEPS [plain|global]]]: Jacobi steps of a 19-point Poisson solver, after Himeno's benchmark, on 2 × SIDE
 * square planes with zero pressure around them. Each device has a slab of planes, and every step ends in an exchange of halos.
 */
#include "global.h"
#include <math.h>

enum { PLAIN, GLOBAL };

/* A halo is the plane below a slab, and then the plane above. Without the pragma, the two kernels could round differently. */
static const char *const shared_source = "#pragma OPENCL FP_CONTRACT OFF\n" TEXT(
	float relax(global const float *slab, global const float *halo, uint side, uint planes, uint z, uint i) {
		const uint area = side * side, x = i % side, y = i / side;
		if (x == 0 || y == 0 || x == side - 1 || y == side - 1)
			return 0;
		const int row = side;
		global const float *p = slab + z * area + i, *below = z > 0 ? p - area : halo + i, *above = z + 1 < planes ? p + area : halo + area + i;
		const float faces = p[1] + p[-1] + p[row] + p[-row] + *above + *below;
		const float edges = (p[row + 1] - p[row - 1] - p[1 - row] + p[-row - 1]) + (above[1] - above[-1] - below[1] + below[-1]) +
				    (above[row] - above[-row] - below[row] + below[-row]);
		return *p + 0.8f * ((faces + 0.0625f * edges) * (1.0f / 6) - *p);
	}
	kernel void scatter(global float *slab, uint first, uint cells) {
		const uint i = get_global_id(0), x = (first + i) * 0x9e3779b1u;
		if (i < cells)
			slab[i] = ((x ^ x >> 15) * 0x85ebca6bu >> 16) * 0x1p-16f;
	});

/* The outer planes also go in a buffer of their own, so that a neighbour never needs the slab. */
static const char *const plain_source = TEXT(
	kernel void sweep(global float *outer, global const float *from, global const float *halo, global float *to, uint side, uint planes) {
		const uint area = side * side, z = get_global_id(0) / area, i = get_global_id(0) % area;
		if (z >= planes)
			return;
		const float p = to[z * area + i] = relax(from, halo, side, planes, z, i);
		if (z == 0)
			outer[i] = p;
		if (z == planes - 1)
			outer[area + i] = p;
	});

static const char *const global_source = "\n#include <durans/space.h>\n" TEXT(
	kernel void sweep(global durans_space *halos, global const float *from, global const float *halo, global float *to, uint side, uint planes) {
		const uint area = side * side, z = get_global_id(0) / area, i = get_global_id(0) % area, own = durans_own_part(halos);
		if (z >= planes)
			return;
		const float p = to[z * area + i] = relax(from, halo, side, planes, z, i);
		if (z == 0 && own > 0)
			durans_put_float(halos, own - 1, area + i, p);
		if (z == planes - 1 && own + 1 < durans_parts(halos))
			durans_put_float(halos, own + 1, i, p);
	});

static cl_uint side, depth;
static size_t area;
static cl_kernel sweep, scatter;
static cl_mem space, slab[2][MOST_DEVICES], outer[2][MOST_DEVICES], halo[MOST_DEVICES];

static void exchange(const cl_mem out[])
{
	const size_t plane = area * sizeof(float);
	join_queues(1);
	for (cl_uint d = 0; d < device_count; d++) {
		if (d > 0)
			CHECK(clEnqueueCopyBuffer(queues[d], out[d - 1], halo[d], plane, 0, plane, 0, NULL, NULL));
		if (d + 1 < device_count)
			CHECK(clEnqueueCopyBuffer(queues[d], out[d + 1], halo[d], 0, plane, plane, 0, NULL, NULL));
	}
}

static void take_step(cl_uint step)
{
	const int turn = step % 2;
	for (cl_uint d = 0; d < device_count; d++) {
		const cl_uint planes = share_of(d, depth);
		const cl_mem target = space ? space : outer[turn][d];
		SET(sweep, 0, target), SET(sweep, 1, slab[!turn][d]), SET(sweep, 2, halo[d]), SET(sweep, 3, slab[turn][d]), SET(sweep, 5, planes);
		launch_items(d, sweep, planes * area);
	}
	if (space)
		fence(space);
	else
		exchange(outer[turn]);
}

/* Fills a buffer, from an offset of zero, with the first pressures of some planes. */
static void scatter_planes(cl_uint d, cl_mem buffer, size_t first_plane, size_t planes)
{
	const cl_uint first = first_plane * area, cells = planes * area;
	SET(scatter, 0, buffer), SET(scatter, 1, first), SET(scatter, 2, cells);
	launch_items(d, scatter, cells);
}

static void set_up(int mode)
{
	const size_t plane = area * sizeof(float);
	for (cl_uint d = 0; d < device_count; d++) {
		halo[d] = buffer_on(d, CL_MEM_READ_WRITE, 2 * plane, NULL);
		for (int turn = 0; turn < 2; turn++) {
			slab[turn][d] = buffer_on(d, CL_MEM_READ_WRITE, share_of(d, depth) * plane, NULL);
			outer[turn][d] = buffer_on(d, CL_MEM_READ_WRITE, 2 * plane, NULL);
		}
	}
	if (mode == GLOBAL)
		space = new_space(halo, 4, 2 * area);
	build_sources((const char *[]){shared_source, space ? global_source : plain_source, NULL});
	sweep = new_kernel("sweep"), scatter = new_kernel("scatter");
	SET(sweep, 4, side);
	for (cl_uint d = 0; d < device_count; d++) { /* each can make its first halo itself */
		scatter_planes(d, slab[1][d], first_of(d, depth), share_of(d, depth));
		if (d + 1 < device_count) {
			scatter_planes(d, outer[0][d], first_of(d + 1, depth), 1);
			CHECK(clEnqueueCopyBuffer(queues[d], outer[0][d], halo[d], 0, plane, plane, 0, NULL, NULL));
		}
		if (d > 0)
			scatter_planes(d, halo[d], first_of(d, depth) - 1, 1);
	}
}

/* Returns the whole grid, between two planes of zeros. */
static float *gather(const cl_mem slabs[])
{
	float *grid = allocate((depth + 2) * area * sizeof(float));
	for (cl_uint d = 0; d < device_count; d++)
		download_from(d, slabs[d], 0, share_of(d, depth) * area * sizeof(float), grid + (1 + first_of(d, depth)) * area);
	return grid;
}

/* Repeats the last step on the host, which knows of no slabs. */
static void verify(const float *before, const float *after)
{
	const long strides[] = {1, side, area};
	for (size_t i = area; i < (depth + 1) * area; i++) {
		const size_t x = i % side, y = i % area / side;
		const float *p = before + i;
		double want = 0;
		if (x > 0 && y > 0 && x < side - 1 && y < side - 1) {
			for (int axis = 0; axis < 3; axis++) {
				const long a = strides[axis], b = strides[(axis + 1) % 3];
				want += p[a] + p[-a] + 0.0625 * (p[a + b] - p[a - b] - p[b - a] + p[-a - b]);
			}
			want = *p + 0.8 * (want / 6 - *p);
		}
		if (!(fabs(after[i] - want) <= 1e-6))
			FAIL("cell %zu is %g, but the host makes it %g", i - area, after[i], want);
	}
}

int main(int argc, char **argv)
{
	side = argument(argc, argv, 1, 64, 4, 512), depth = 2 * side, area = (size_t)side * side;
	const cl_uint steps = argument(argc, argv, 2, 100, 1, 1 << 30);
	const int mode = mode_argument(argc, argv, 3, (const char *[]){"plain", "global", NULL});
	open_devices(depth);
	set_up(mode);

	const double seconds = time_steps(take_step, steps);
	float *before = gather(slab[!(steps % 2)]), *after = gather(slab[steps % 2]);
	verify(before, after);
	digest(after + area, depth * area * sizeof(float));

	if (space)
		CHECK(clReleaseMemObject(space));
	release_each(halo), release_each(slab[0]), release_each(slab[1]), release_each(outer[0]), release_each(outer[1]);
	CHECK(clReleaseKernel(sweep));
	CHECK(clReleaseKernel(scatter));
	free(before), free(after);
	report_and_close_all(seconds);
	return 0;
}

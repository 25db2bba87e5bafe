/*
 * multi-sum [VALUES [STEPS [plain|global]]]: at each step every value changes by the sum of all, which every device needs.
 * So every step ends in an all-reduce of one word. The values are integers, whose sum is the same in any order.
 */
#include "global.h"

enum { PLAIN, GLOBAL };
enum { EACH = 256, FACTOR = 1664525 };

/* The last sum comes in terms, one for each device. A work-item has EACH values, and returns their new sum. */
static const char *const shared_source = TEXT(
	uint stir(global uint *values, uint first, uint share, global const uint *terms, uint devices, uint factor) {
		uint last = 0, sum = 0;
		for (uint d = 0; d < devices; d++)
			last += terms[d];
		for (uint i = get_global_id(0); i < share; i += get_global_size(0)) {
			const uint x = (values[i] + last + first + i) * factor;
			sum += values[i] = x ^ x >> 16;
		}
		return sum;
	});

static const char *const plain_source = TEXT(
	kernel void add_up(global uint *term, global uint *values, uint first, uint share, global const uint *terms, uint devices, uint factor) {
		atomic_add(term, stir(values, first, share, terms, devices, factor));
	});

/* Here the first term is the whole sum. A put takes effect before the adds, and so clears it. */
static const char *const global_source = "\n#include <durans/space.h>\n" TEXT(
	kernel void add_up(global durans_space *sums, global uint *values, uint first, uint share, global const uint *terms, uint devices, uint factor) {
		const uint sum = stir(values, first, share, terms, devices, factor);
		if (get_global_id(0) == 0)
			durans_put32(sums, durans_own_part(sums), 0, 0);
		for (uint part = 0; part < devices; part++)
			durans_add32(sums, part, 0, sum);
	});

static cl_uint n;
static cl_kernel add_up;
/* Steps take turns with the two of term, so that a device need not wait until the others have copied from it. */
static cl_mem space, values[MOST_DEVICES], terms[MOST_DEVICES], term[2][MOST_DEVICES];

static void take_step(cl_uint step)
{
	const cl_mem *out = term[step % 2];
	const size_t word = sizeof(cl_uint);
	for (cl_uint d = 0; d < device_count; d++) {
		const cl_uint first = first_of(d, n), share = share_of(d, n);
		const cl_mem target = space ? space : out[d];
		if (!space)
			CHECK(clEnqueueFillBuffer(queues[d], target, &(cl_uint){0}, word, 0, word, 0, NULL, NULL));
		SET(add_up, 0, target), SET(add_up, 1, values[d]), SET(add_up, 2, first), SET(add_up, 3, share), SET(add_up, 4, terms[d]);
		launch_items(d, add_up, (share + EACH - 1) / EACH);
	}
	if (space) {
		fence(space);
		return;
	}
	join_queues(device_count);
	for (cl_uint d = 0; d < device_count; d++)
		for (cl_uint from = 0; from < device_count; from++)
			CHECK(clEnqueueCopyBuffer(queues[d], out[from], terms[d], 0, from * word, word, 0, NULL, NULL));
}

/* Repeats every step on the host. */
static cl_uint final_sum(cl_uint steps)
{
	cl_uint *host = allocate(n * sizeof *host), sum = 0;
	for (cl_uint step = 0; step <= steps; step++) {
		const cl_uint last = sum;
		sum = 0;
		for (cl_uint i = 0; i < n; i++) {
			const cl_uint x = (host[i] + last + i) * FACTOR;
			sum += host[i] = x ^ x >> 16;
		}
	}
	free(host);
	return sum;
}

int main(int argc, char **argv)
{
	n = argument(argc, argv, 1, 1 << 16, 1, 1 << 28);
	const cl_uint steps = argument(argc, argv, 2, 500, 1, 1 << 30), factor = FACTOR;
	const int mode = mode_argument(argc, argv, 3, (const char *[]){"plain", "global", NULL});
	open_devices(n);
	for (cl_uint d = 0; d < device_count; d++) {
		values[d] = buffer_on(d, CL_MEM_READ_WRITE, share_of(d, n) * sizeof(cl_uint), NULL);
		terms[d] = buffer_on(d, CL_MEM_READ_WRITE, device_count * sizeof(cl_uint), NULL);
		for (int turn = 0; turn < 2; turn++)
			term[turn][d] = buffer_on(d, CL_MEM_READ_WRITE, sizeof(cl_uint), NULL);
	}
	if (mode == GLOBAL)
		space = new_space(terms, 4, (n / device_count / EACH + GROUP + 1) * device_count + 1);
	build_sources((const char *[]){shared_source, space ? global_source : plain_source, NULL});
	add_up = new_kernel("add_up");
	SET(add_up, 5, device_count), SET(add_up, 6, factor);

	const double seconds = time_steps(take_step, steps);
	const cl_uint want = final_sum(steps);
	cl_uint sum = 0;
	for (cl_uint d = 0; d < device_count; d++) {
		cl_uint got[MOST_DEVICES];
		download_from(d, terms[d], 0, device_count * sizeof *got, got);
		sum = 0;
		for (cl_uint from = 0; from < device_count; from++)
			sum += got[from];
		if (sum != want)
			FAIL("device %u has the sum %u, but the host makes it %u", d, sum, want);
	}
	digest(&sum, sizeof sum);

	if (space)
		CHECK(clReleaseMemObject(space));
	release_each(values), release_each(terms), release_each(term[0]), release_each(term[1]);
	CHECK(clReleaseKernel(add_up));
	report_and_close_all(seconds);
	return 0;
}

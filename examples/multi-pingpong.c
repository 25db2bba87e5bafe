/*
 * multi-pingpong [BYTES [STEPS [plain|global]]]: a message goes to and fro between two devices, once each way in a step.
 * Each changes it a little before it sends it on. The devices make it and sum it up, so none of it need reach the host.
 */
#include "global.h"

enum { PLAIN, GLOBAL };
enum { STRIDE = 512, SUMS = 16 * GROUP };

#define WORDS \
	static inline ulong first_word(ulong i) { return (i + 1) * 0x9e3779b97f4a7c15; } \
	static inline ulong stamped(ulong word, uint hop) { return word * 3 + hop; }

static const char *const shared_source = EXPANDED(WORDS
	kernel void compose(global ulong *message, uint n) {
		if (get_global_id(0) < n)
			message[get_global_id(0)] = first_word(get_global_id(0));
	}
	kernel void sum_up(global const ulong *message, uint n, global ulong *sums) {
		const ulong item = get_global_id(0), items = get_global_size(0);
		ulong sum = 0;
		for (ulong i = n * item / items; i < n * (item + 1) / items; i++)
			sum += message[i] * (2 * i + 1);
		sums[item] = sum;
	});

/* The message is one buffer, which follows the kernel from device to device. */
static const char *const plain_source = TEXT(
	kernel void pass(global ulong *message, uint n, uint stride, uint hop) {
		const ulong i = get_global_id(0) * stride;
		if (i < n)
			message[i] = stamped(message[i], hop);
	});

static const char *const global_source = "\n#include <durans/space.h>\n" TEXT(
	kernel void pass(global const ulong *message, uint n, uint stride, uint hop, global durans_space *space) {
		const uint i = get_global_id(0), other = (durans_own_part(space) + 1) % durans_parts(space);
		if (i < n)
			durans_put64(space, other, i, i % stride ? message[i] : stamped(message[i], hop));
	});

#define ulong cl_ulong
#define uint cl_uint
WORDS

static cl_uint n;
static cl_kernel pass;
static cl_mem space, message[2];

static void take_step(cl_uint step)
{
	for (cl_uint hop = 2 * step; hop < 2 * step + 2; hop++) {
		const cl_uint d = hop % device_count;
		SET(pass, 0, message[space ? d : 0]), SET(pass, 3, hop);
		launch_items(d, pass, space ? n : (n + STRIDE - 1) / STRIDE);
		if (space) {
			fence(space);
			continue;
		}
		cl_event sent;
		CHECK(clEnqueueMarkerWithWaitList(queues[d], 0, NULL, &sent));
		CHECK(clFlush(queues[d]));
		CHECK(clEnqueueBarrierWithWaitList(queues[(d + 1) % device_count], 1, &sent, NULL));
		CHECK(clReleaseEvent(sent));
	}
}

static cl_ulong final_sum(cl_uint steps)
{
	cl_ulong sum = 0;
	for (cl_ulong i = 0; i < n; i++) {
		cl_ulong word = first_word(i);
		for (cl_uint hop = 0; i % STRIDE == 0 && hop < 2 * steps + 2; hop++)
			word = stamped(word, hop);
		sum += word * (2 * i + 1);
	}
	return sum;
}

int main(int argc, char **argv)
{
	const size_t bytes = argument(argc, argv, 1, 1 << 20, 8, 1 << 30);
	const cl_uint steps = argument(argc, argv, 2, 100, 1, 1 << 30), stride = STRIDE;
	const int mode = mode_argument(argc, argv, 3, (const char *[]){"plain", "global", NULL});
	n = bytes / 8;
	open_devices(2);
	const cl_uint copies = mode == GLOBAL ? device_count : 1;
	for (cl_uint d = 0; d < copies; d++)
		message[d] = buffer_on(d, CL_MEM_READ_WRITE, bytes, NULL);
	if (mode == GLOBAL)
		space = new_space(message, 8, n);
	build_sources((const char *[]){shared_source, space ? global_source : plain_source, NULL});
	cl_kernel compose = new_kernel("compose"), sum_up = new_kernel("sum_up");
	pass = new_kernel("pass");
	SET(pass, 1, n), SET(pass, 2, stride);
	if (space)
		SET(pass, 4, space);
	SET(compose, 0, message[0]), SET(compose, 1, n);
	launch_items(0, compose, n);

	const double seconds = time_steps(take_step, steps);
	cl_ulong sums[SUMS], sum = 0;
	cl_mem summed = buffer_on(0, CL_MEM_WRITE_ONLY, sizeof sums, NULL);
	SET(sum_up, 0, message[0]), SET(sum_up, 1, n), SET(sum_up, 2, summed);
	launch_items(0, sum_up, SUMS);
	download_from(0, summed, 0, sizeof sums, sums);
	for (int i = 0; i < SUMS; i++)
		sum += sums[i];
	if (sum != final_sum(steps))
		FAIL("the message differs from the host's");
	digest(&sum, sizeof sum);

	if (space)
		CHECK(clReleaseMemObject(space));
	for (cl_uint d = 0; d < copies; d++)
		CHECK(clReleaseMemObject(message[d]));
	CHECK(clReleaseMemObject(summed));
	CHECK(clReleaseKernel(compose));
	CHECK(clReleaseKernel(sum_up));
	CHECK(clReleaseKernel(pass));
	report_and_close_all(seconds);
	return 0;
}

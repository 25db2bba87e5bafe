// Programs that are about the amount of their device memory.
#include "common.h"

enum { MIB = 1 << 20 };

// transfer meets the tester before a large write and before a large read.
static void transfer(void) {
	enum { SIZE = 32 * MIB };
	struct rig rig = open_rig();
	cl_kernel kernel = build_kernel(rig.context, "kernel void nudge(global ulong *words) { words[get_global_id(0) * 4096]++; }\n", "nudge");
	cl_mem buffer = CREATE(clCreateBuffer, rig.context, 0, SIZE, NULL);
	uint64_t *words = malloc(SIZE);
	for (size_t i = 0; i < SIZE / sizeof *words; i++)
		words[i] = hash(0, &i, sizeof i);
	meet_tester("writing");
	CHECK(clEnqueueWriteBuffer(rig.queue, buffer, CL_TRUE, 0, SIZE, words, 0, NULL, NULL));
	SET_ARG(kernel, 0, buffer);
	launch(rig.queue, kernel, SIZE / sizeof *words / 4096);
	CHECK(clFinish(rig.queue));
	meet_tester("reading");
	print_hash(rig.queue, buffer);
}

// hoard takes up to 64 MiB, says how much it got and why not more, and meets the tester. Then it frees all, and does so again.
static void hoard(void) {
	enum { PIECE = 4, MOST = 16 };
	struct rig rig = open_rig();
	for (int round = 0; round < 2; round++) {
		cl_mem pieces[MOST];
		cl_int error = CL_SUCCESS;
		cl_uint count = 0;
		for (; count < MOST; count++) {
			if (!(pieces[count] = clCreateBuffer(rig.context, 0, PIECE * MIB, NULL, &error)))
				break;
			if ((error = clEnqueueFillBuffer(rig.queue, pieces[count], &count, sizeof count, 0, PIECE * MIB, 0, NULL, NULL))) {
				CHECK(clReleaseMemObject(pieces[count]));
				break;
			}
		}
		printf("%u MiB, then %d\n", count * PIECE, error);
		meet_tester("full");
		for (cl_uint i = 0; i < count; i++) {
			EXPECT_EQUAL(first_word(rig.queue, pieces[i]), i);
			CHECK(clReleaseMemObject(pieces[i]));
		}
		CHECK(clFinish(rig.queue));
	}
}

// peak meets the tester when it has just freed most of its memory.
static void peak(void) {
	struct rig rig = open_rig();
	cl_mem small = zeroed_buffer(rig.context, 0, 64), large = CREATE(clCreateBuffer, rig.context, 0, 32 * MIB, NULL);
	CHECK(clEnqueueFillBuffer(rig.queue, large, &(cl_uint){7}, sizeof(cl_uint), 0, 64, 0, NULL, NULL));
	CHECK(clEnqueueCopyBuffer(rig.queue, large, small, 0, 0, 64, 0, NULL, NULL));
	CHECK(clReleaseMemObject(large));
	CHECK(clFinish(rig.queue));
	print_hash(rig.queue, small);
	meet_tester("freed");
	print_hash(rig.queue, small);
}

MAIN(SCENARIO(transfer), SCENARIO(hoard), SCENARIO(peak))

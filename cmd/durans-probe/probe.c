/*
 * durans-probe MODE SIZE COUNT [POCLD]: the micro-benchmarks of `durans bench`, in plain OpenCL; with POCLD, over PoCL-Remote.
 *
 * Each mode returns the time of all COUNT timed sections together, so that a rare checkpoint is not lost as an outlier.
 * The host predicts all that it reads, and no two transfers carry the same data, so a layer below can skip nothing.
 */
#include "../../examples/common.h"
#include "peer.h"

/* One word in every STRIDE changes between transfers: several in any block that a layer could recognise, yet cheap to do. */
enum { STRIDE = 4096, FACTOR = 1664525 };

static const char *source =
	"kernel void nothing(void) {}\n"
	"kernel void stir(global uint *state, uint factor, uint term) { *state = *state * factor + term; }\n"
	"kernel void stamp(global uint *words, uint stride, uint term) { words[get_global_id(0) * stride] += term; }\n"
	"kernel void gather(global const uint *words, uint stride, global uint *sums)\n"
	"{\n"
	"	sums[get_global_id(0)] = sums[get_global_id(0)] * 3 + words[get_global_id(0) * stride];\n"
	"}\n";

static const cl_uint stride = STRIDE, factor = FACTOR;
static cl_kernel nothing, stir, stamp, gather;
static cl_mem state;
static cl_uint expected;

static void expect(const void *got, const void *want, size_t bytes)
{
	if (memcmp(got, want, bytes))
		FAIL("after %lu launches, a read of %zu bytes differs from what the host computed", launches, bytes);
}

static void stir_state(void)
{
	const cl_uint term = next_random();
	SET(stir, 0, state);
	SET(stir, 1, factor);
	SET(stir, 2, term);
	launch(stir, 1, 1);
	expected = expected * factor + term;
}

static void read_state(void)
{
	cl_uint got;
	download(state, sizeof got, &got);
	expect(&got, &expected, sizeof got);
	digest(&got, sizeof got);
}

static cl_uint *random_words(size_t bytes)
{
	cl_uint *words = allocate(bytes);
	for (size_t i = 0; i < bytes / sizeof *words; i++)
		words[i] = next_random();
	return words;
}

static size_t stamps_in(size_t bytes)
{
	return (bytes / sizeof(cl_uint) + STRIDE - 1) / STRIDE;
}

static void stamp_host(cl_uint *words, size_t bytes, cl_uint term)
{
	for (size_t i = 0; i < stamps_in(bytes); i++)
		words[i * STRIDE] += term;
}

static void stamp_device(cl_mem buffer, size_t bytes, cl_uint term)
{
	SET(stamp, 0, buffer);
	SET(stamp, 1, stride);
	SET(stamp, 2, term);
	launch(stamp, stamps_in(bytes), 1);
}

/* Start-up and nothing more: main has already launched and read. */
static double trivial(size_t size, size_t count)
{
	(void)size, (void)count;
	return 0;
}

/* Batches of size launches, with a wait after each batch. */
static double queued(size_t size, size_t count)
{
	const double start = now();
	for (size_t batch = 0; batch < count; batch++) {
		for (size_t i = 0; i < size; i++)
			stir_state();
		CHECK(clFinish(queue));
	}
	const double seconds = now() - start;
	read_state();
	return seconds;
}

static double finish(size_t size, size_t count)
{
	(void)size;
	launch(nothing, 1, 1);
	CHECK(clFinish(queue));
	const double start = now();
	for (size_t i = 0; i < count; i++) {
		launch(nothing, 1, 1);
		CHECK(clFinish(queue));
	}
	return now() - start;
}

/* The kernel would cost as much as the read, so it is not timed. */
static double peek(size_t size, size_t count)
{
	(void)size;
	double seconds = 0;
	for (size_t i = 0; i < count; i++) {
		stir_state();
		CHECK(clFinish(queue));
		const double start = now();
		read_state();
		seconds += now() - start;
	}
	return seconds;
}

/*
 * A blocking write may return before the device has the data, so the time runs until a kernel has used it.
 * Here and in bulk_read, transfer 0 pays for page faults and compiling, and is not timed.
 */
static double bulk_write(size_t size, size_t count)
{
	const size_t sum_bytes = stamps_in(size) * sizeof(cl_uint);
	cl_uint *words = random_words(size), *want = allocate(sum_bytes), *got = allocate(sum_bytes);
	cl_mem buffer = new_buffer(CL_MEM_READ_WRITE, size, NULL), sums = new_buffer(CL_MEM_READ_WRITE, sum_bytes, want);
	SET(gather, 0, buffer);
	SET(gather, 1, stride);
	SET(gather, 2, sums);
	double seconds = 0;
	for (size_t transfer = 0; transfer <= count; transfer++) {
		stamp_host(words, size, next_random() | 1);
		for (size_t i = 0; i < stamps_in(size); i++)
			want[i] = want[i] * 3 + words[i * STRIDE];
		const double start = now();
		CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, words, 0, NULL, NULL));
		launch(gather, stamps_in(size), 1);
		CHECK(clFinish(queue));
		seconds += transfer ? now() - start : 0;
	}
	download(sums, sum_bytes, got);
	expect(got, want, sum_bytes);
	digest(got, sum_bytes);
	return seconds;
}

/* Comparing every byte each time would leave gaps in which a checkpoint could run untimed. */
static double bulk_read(size_t size, size_t count)
{
	cl_uint *want = random_words(size), *got = allocate(size);
	cl_mem buffer = new_buffer(CL_MEM_READ_WRITE, size, want);
	double seconds = 0;
	for (size_t transfer = 0; transfer <= count; transfer++) {
		const cl_uint term = next_random() | 1;
		stamp_host(want, size, term);
		const double start = now();
		stamp_device(buffer, size, term);
		download(buffer, size, got);
		seconds += transfer ? now() - start : 0;
		for (size_t i = 0; i < stamps_in(size); i++) {
			expect(&got[i * STRIDE], &want[i * STRIDE], sizeof *got);
			digest(&got[i * STRIDE], sizeof *got);
		}
	}
	expect(got, want, size);
	return seconds;
}

/* Buffers that are all alive at once: each is uploaded, changed by a kernel, read and released. */
static double hold(size_t size, size_t count)
{
	const size_t words = size / sizeof(cl_uint);
	cl_uint *want = random_words(count * size), *got = random_words(count * size);
	cl_mem *buffers = allocate(count * sizeof *buffers);
	cl_mem rehearsal = new_buffer(CL_MEM_READ_WRITE, size, want);
	stamp_device(rehearsal, size, 0);
	CHECK(clReleaseMemObject(rehearsal));
	CHECK(clFinish(queue));

	const double start = now();
	for (size_t i = 0; i < count; i++)
		buffers[i] = new_buffer(CL_MEM_READ_WRITE, size, want + i * words);
	for (size_t i = 0; i < count; i++)
		stamp_device(buffers[i], size, i + 1);
	for (size_t i = 0; i < count; i++)
		CHECK(clEnqueueReadBuffer(queue, buffers[i], CL_FALSE, 0, size, got + i * words, 0, NULL, NULL));
	CHECK(clFinish(queue));
	for (size_t i = 0; i < count; i++)
		CHECK(clReleaseMemObject(buffers[i]));
	const double seconds = now() - start;

	for (size_t i = 0; i < count; i++) {
		stamp_host(want + i * words, size, i + 1);
		digest(got + i * words, sizeof *got);
	}
	expect(got, want, count * size);
	return seconds;
}

/* A launch and a read after each pause of size milliseconds. */
static double paced(size_t size, size_t count)
{
	double seconds = 0;
	for (size_t i = 0; i < count; i++) {
		nanosleep(&(struct timespec){size / 1000, size % 1000 * 1000000}, NULL);
		const double start = now();
		stir_state();
		read_state();
		seconds += now() - start;
	}
	return seconds;
}

/* Does nothing until its input ends. */
static double idle(size_t size, size_t count)
{
	(void)size, (void)count;
	puts("paused");
	fflush(stdout);
	while (getchar() != EOF)
		;
	stir_state();
	read_state();
	return 0;
}

static const struct {
	const char *name;
	double (*run)(size_t size, size_t count);
	cl_uint size_unit;
} modes[] = {
	{"trivial", trivial, 1},
	{"queued", queued, 1},
	{"finish", finish, 1},
	{"peek", peek, 1},
	{"write", bulk_write, sizeof(cl_uint)},
	{"read", bulk_read, sizeof(cl_uint)},
	{"hold", hold, sizeof(cl_uint)},
	{"paced", paced, 1},
	{"idle", idle, 1},
};

int main(int argc, char **argv)
{
	for (size_t m = 0; (argc == 4 || argc == 5) && m < sizeof modes / sizeof *modes; m++) {
		if (strcmp(argv[1], modes[m].name))
			continue;
		const size_t size = argument(argc, argv, 2, 0, modes[m].size_unit, UINT32_MAX), count = argument(argc, argv, 3, 0, 1, UINT32_MAX);
		if (argc == 5)
			use_pocl_remote(argv[4]);
		open_device(source);
		nothing = new_kernel("nothing"), stir = new_kernel("stir"), stamp = new_kernel("stamp"), gather = new_kernel("gather");
		state = new_buffer(CL_MEM_READ_WRITE, sizeof expected, &expected);
		stir_state();
		read_state();
		report_and_close(modes[m].run(size, count));
		return 0;
	}
	FAIL("usage: %s MODE SIZE COUNT [POCLD]; `durans bench` runs this", argv[0]);
}

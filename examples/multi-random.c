/* RandomAccess, after the HPC Challenge: devices make random numbers, and xor each into the word that its low bits name,
 * in a table that is spread over all of them. The modes differ in how a number gets to the device that has its word.
 * Usage: multi-random [LOG2_WORDS [ROUNDS [plain|global|batched|single [UPDATES_PER_ROUND]]]] */
#include "global.h"

/* The challenge's shift register is serial. This gives update i its number directly. */
#define NUMBER \
	static inline ulong number(ulong i) { \
		i = (i + 1) * 0x9e3779b97f4a7c15; \
		i = (i ^ i >> 30) * 0xbf58476d1ce4e5b9; \
		i = (i ^ i >> 27) * 0x94d049bb133111eb; \
		return i ^ i >> 31; \
	} \
	static inline ulong word_of(ulong x) { return x & (((ulong)1 << LOG2_WORDS) - 1); } \
	static inline uint owner(ulong x) { return ((word_of(x) + 1) * DEVICES - 1) >> LOG2_WORDS; } \
	static inline ulong index_of(ulong x) { return word_of(x) - ((ulong)owner(x) << LOG2_WORDS) / DEVICES; }

static const char *const shared_source = EXPANDED(NUMBER);

static const char *const global_source = "\n#include <durans/space.h>\n" TEXT(
	kernel void update(global durans_space *table, ulong first, uint n) {
		const ulong x = number(first + get_global_id(0));
		if (get_global_id(0) < n)
			durans_xor64(table, owner(x), index_of(x), x);
	});

/* In `sort`, work-item i has a stretch of the numbers, and row i of places says where its next for each device goes. */
static const char *const plain_source = TEXT(
	kernel void generate(global ulong *numbers, ulong first, uint n) {
		if (get_global_id(0) < n)
			numbers[get_global_id(0)] = number(first + get_global_id(0));
	}
	kernel void sort(global ulong *numbers, ulong first, uint n, global uint *places, uint counting) {
		const ulong i = get_global_id(0), items = get_global_size(0);
		global uint *next = places + i * DEVICES;
		for (uint d = 0; counting && d < DEVICES; d++)
			next[d] = 0;
		for (ulong k = n * i / items; k < n * (i + 1) / items; k++) {
			const ulong x = number(first + k), place = next[owner(x)]++;
			if (!counting)
				numbers[place] = x;
		}
	}
	kernel void apply(global uint *table, global const ulong *numbers, uint n) {
		if (get_global_id(0) >= n)
			return;
		const ulong x = numbers[get_global_id(0)];
		atomic_xor(&table[2 * index_of(x)], (uint)x);
		atomic_xor(&table[2 * index_of(x) + 1], (uint)(x >> 32));
	});

enum { PLAIN, GLOBAL, BATCHED, SINGLE };
enum { SORTERS = 4 * GROUP };

static cl_uint log2_words, updates;
static cl_mem space, table[MOST_DEVICES], made[MOST_DEVICES], inbox[MOST_DEVICES], places[MOST_DEVICES];
static cl_kernel produce, apply;
static cl_ulong *fetched, *buckets[MOST_DEVICES];

#define LOG2_WORDS log2_words
#define DEVICES device_count
#define ulong cl_ulong
#define uint cl_uint
NUMBER

static void launch_producer(cl_uint d, cl_mem output, cl_ulong round, size_t items)
{
	const cl_ulong first = round * updates + first_of(d, updates);
	const cl_uint n = share_of(d, updates);
	SET(produce, 0, output), SET(produce, 1, first), SET(produce, 2, n);
	launch_items(d, produce, items);
}

static void apply_inboxes(const cl_uint counts[])
{
	for (cl_uint d = 0; d < device_count; d++) {
		SET(apply, 0, table[d]), SET(apply, 1, inbox[d]), SET(apply, 2, counts[d]);
		if (counts[d])
			launch_items(d, apply, counts[d]);
	}
}

static void global_round(cl_ulong round)
{
	for (cl_uint d = 0; d < device_count; d++)
		launch_producer(d, space, round, share_of(d, updates));
	fence(space);
}

/* The host fetches the numbers, and sends them on one at a time, or in one transfer for each device. */
static void host_round(cl_ulong round, int singly)
{
	cl_uint counts[MOST_DEVICES] = {0};
	for (cl_uint d = 0; d < device_count; d++) {
		launch_producer(d, made[d], round, share_of(d, updates));
		CHECK(clEnqueueReadBuffer(queues[d], made[d], CL_FALSE, 0, 8 * share_of(d, updates), fetched + first_of(d, updates), 0, NULL, NULL));
	}
	finish_all();
	for (cl_uint i = 0; i < updates; i++) {
		const cl_uint d = owner(fetched[i]), place = counts[d]++;
		buckets[d][place] = fetched[i];
		if (singly)
			CHECK(clEnqueueWriteBuffer(queues[d], inbox[d], CL_FALSE, 8 * (size_t)place, 8, &buckets[d][place], 0, NULL, NULL));
	}
	for (cl_uint d = 0; d < device_count && !singly; d++)
		if (counts[d])
			CHECK(clEnqueueWriteBuffer(queues[d], inbox[d], CL_FALSE, 0, 8 * (size_t)counts[d], buckets[d], 0, NULL, NULL));
	apply_inboxes(counts);
}

static void launch_sort(cl_uint d, cl_ulong round, cl_uint counting)
{
	SET(produce, 3, places[d]), SET(produce, 4, counting);
	launch_producer(d, made[d], round, SORTERS);
}

/* Each device sorts its numbers by owner. The host sees only how many there are, and has them copied. */
static void plain_round(cl_ulong round)
{
	static cl_uint rows[MOST_DEVICES][SORTERS * MOST_DEVICES], starts[MOST_DEVICES][MOST_DEVICES + 1];
	const size_t bytes = sizeof(cl_uint) * SORTERS * device_count;
	cl_uint counts[MOST_DEVICES] = {0};
	for (cl_uint d = 0; d < device_count; d++) {
		launch_sort(d, round, 1);
		CHECK(clEnqueueReadBuffer(queues[d], places[d], CL_FALSE, 0, bytes, rows[d], 0, NULL, NULL));
	}
	finish_all();
	for (cl_uint d = 0; d < device_count; d++) {
		for (cl_uint to = 0, place = 0; to < device_count; starts[d][++to] = place) {
			for (cl_uint *count = rows[d] + to; count < rows[d] + SORTERS * device_count; count += device_count)
				place += *count, *count = place - *count;
		}
		CHECK(clEnqueueWriteBuffer(queues[d], places[d], CL_TRUE, 0, bytes, rows[d], 0, NULL, NULL));
		launch_sort(d, round, 0);
	}
	join_queues(device_count);
	for (cl_uint to = 0; to < device_count; to++) {
		for (cl_uint d = 0; d < device_count; d++) {
			const size_t start = starts[d][to], n = starts[d][to + 1] - start;
			if (n)
				CHECK(clEnqueueCopyBuffer(queues[to], made[d], inbox[to], 8 * start, 8 * (size_t)counts[to], 8 * n, 0, NULL, NULL));
			counts[to] += n;
		}
	}
	apply_inboxes(counts);
}

static void set_up(int mode, const cl_ulong *host, size_t words)
{
	const size_t most = (updates + device_count - 1) / device_count;
	char sizes[64];
	for (cl_uint d = 0; d < device_count; d++)
		table[d] = buffer_on(d, CL_MEM_READ_WRITE, 8 * share_of(d, words), host + first_of(d, words));
	if (mode == GLOBAL)
		space = new_space(table, 8, most);
	snprintf(sizes, sizeof sizes, "#define LOG2_WORDS %u\n#define DEVICES %u\n", log2_words, device_count);
	build_sources((const char *[]){sizes, shared_source, mode == GLOBAL ? global_source : plain_source, NULL});
	produce = new_kernel(mode == GLOBAL ? "update" : mode == PLAIN ? "sort" : "generate");
	if (mode == GLOBAL)
		return;
	apply = new_kernel("apply");
	fetched = allocate(8 * (size_t)updates);
	for (cl_uint d = 0; d < device_count; d++) {
		made[d] = buffer_on(d, CL_MEM_READ_WRITE, 8 * most, NULL);
		inbox[d] = buffer_on(d, CL_MEM_READ_ONLY, 8 * (size_t)updates, NULL);
		places[d] = buffer_on(d, CL_MEM_READ_WRITE, sizeof(cl_uint) * SORTERS * device_count, NULL);
		buckets[d] = allocate(8 * (size_t)updates);
	}
}

int main(int argc, char **argv)
{
	log2_words = argument(argc, argv, 1, 20, 1, 30);
	const cl_uint rounds = argument(argc, argv, 2, 32, 1, 1 << 20);
	const int mode = mode_argument(argc, argv, 3, (const char *[]){"plain", "global", "batched", "single", NULL});
	updates = argument(argc, argv, 4, 1 << 17, 1, 1 << 26);
	const size_t words = (size_t)1 << log2_words;
	open_devices(words < updates ? words : updates);

	cl_ulong *expected = allocate(8 * words), *result = allocate(8 * words);
	for (size_t i = 0; i < words; i++)
		expected[i] = i;
	set_up(mode, expected, words);
	double start = 0;
	for (cl_ulong round = 0; round <= rounds; round++) { /* the first is not timed */
		if (round == 1)
			start = finish_all();
		if (mode == GLOBAL)
			global_round(round);
		else if (mode == PLAIN)
			plain_round(round);
		else
			host_round(round, mode == SINGLE);
	}
	const double seconds = finish_all() - start;

	for (cl_uint d = 0; d < device_count; d++)
		download_from(d, table[d], 0, 8 * share_of(d, words), result + first_of(d, words));
	for (cl_ulong i = 0; i < (rounds + 1) * (cl_ulong)updates; i++)
		expected[word_of(number(i))] ^= number(i);
	if (memcmp(result, expected, 8 * words))
		FAIL("the table differs from the host's");
	digest(result, 8 * words);
	printf("updates %" PRIu64 "\n", (uint64_t)rounds * updates);
	if (space)
		CHECK(clReleaseMemObject(space));
	release_each(table);
	report_and_close_all(seconds);
}

/*
 * multi-nbody [BODIES [STEPS [plain|global]]]: each device moves its share of the bodies, and needs the places of all.
 * So every step ends in an all-gather.
 */
#include "global.h"
#include <math.h>

enum { PLAIN, GLOBAL };
enum { WATCHED = 64 };

static const float DT = 1e-3f, SOFTENING = 1e-2f;

/* A body is its place and, as w, its mass. Without the pragma, the two kernels could round differently. */
static const char *const shared_source = "#pragma OPENCL FP_CONTRACT OFF\n" TEXT(
	float4 advance(global const float4 *all, uint n, uint i, global float4 *velocity, float dt, float softening) {
		float3 pull = 0;
		for (uint j = 0; j < n; j++) {
			const float3 d = all[j].xyz - all[i].xyz;
			const float r2 = d.x * d.x + d.y * d.y + d.z * d.z + softening;
			pull += d * (all[j].w / (r2 * sqrt(r2)));
		}
		*velocity += dt * (float4)(pull, 0);
		return all[i] + dt * *velocity;
	});

static const char *const plain_source = TEXT(
	kernel void move(global float4 *moved, global const float4 *all, global float4 *velocity, uint n, uint first, uint share, float dt, float softening) {
		const uint i = get_global_id(0);
		if (i < share)
			moved[i] = advance(all, n, first + i, velocity + i, dt, softening);
	});

static const char *const global_source = "\n#include <durans/space.h>\n" TEXT(
	kernel void move(global durans_space *space, global const float4 *all, global float4 *velocity, uint n, uint first, uint share, float dt, float softening) {
		const uint i = get_global_id(0);
		if (i >= share)
			return;
		const ulong2 body = as_ulong2(advance(all, n, first + i, velocity + i, dt, softening));
		for (uint part = 0; part < durans_parts(space); part++) {
			durans_put64(space, part, 2 * (first + i), body.x);
			durans_put64(space, part, 2 * (first + i) + 1, body.y);
		}
	});

static cl_uint n;
static cl_kernel move;
/* Steps take turns with the two of moved, so that a device need not wait until the others have copied from it. */
static cl_mem space, all[MOST_DEVICES], velocity[MOST_DEVICES], moved[2][MOST_DEVICES];

static void take_step(cl_uint step)
{
	const cl_mem *out = moved[step % 2];
	const size_t body = sizeof(cl_float4);
	for (cl_uint d = 0; d < device_count; d++) {
		const cl_uint first = first_of(d, n), share = share_of(d, n);
		const cl_mem target = space ? space : out[d];
		SET(move, 0, target), SET(move, 1, all[d]), SET(move, 2, velocity[d]), SET(move, 4, first), SET(move, 5, share);
		launch_items(d, move, share);
	}
	if (space) {
		fence(space);
		return;
	}
	join_queues(device_count);
	for (cl_uint d = 0; d < device_count; d++)
		for (cl_uint from = 0; from < device_count; from++)
			CHECK(clEnqueueCopyBuffer(queues[d], out[from], all[d], 0, first_of(from, n) * body, share_of(from, n) * body, 0, NULL, NULL));
}

/* Reads the state, of which every device must have the same. */
static void gather(cl_float4 *bodies, cl_float4 *speeds)
{
	const size_t bytes = n * sizeof *bodies;
	cl_float4 *copy = allocate(bytes);
	for (cl_uint d = 0; d < device_count; d++) {
		download_from(d, all[d], 0, bytes, d ? copy : bodies);
		download_from(d, velocity[d], 0, share_of(d, n) * sizeof *speeds, speeds + first_of(d, n));
		if (d && memcmp(copy, bodies, bytes))
			FAIL("devices 0 and %u disagree on where the bodies are", d);
	}
	free(copy);
}

/* Repeats a step on the host, for some bodies of every device. The states are the bodies, and then their velocities. */
static void verify(const cl_float4 *before, const cl_float4 *after)
{
	for (size_t i = 0; i < n; i += (n + WATCHED - 1) / WATCHED) {
		double pull[3] = {0};
		for (size_t j = 0; j < n; j++) {
			const double d[] = {before[j].s[0] - before[i].s[0], before[j].s[1] - before[i].s[1], before[j].s[2] - before[i].s[2]};
			const double r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + SOFTENING;
			for (int k = 0; k < 3; k++)
				pull[k] += d[k] * before[j].s[3] / (r2 * sqrt(r2));
		}
		for (int k = 0; k < 3; k++) {
			const double speed = before[n + i].s[k] + DT * pull[k], place = before[i].s[k] + DT * speed;
			if (!(fabs(after[n + i].s[k] - speed) <= 1e-6 * (1 + fabs(speed)) && fabs(after[i].s[k] - place) <= 2e-7 * (1 + fabs(place))))
				FAIL("body %zu is at %g and moves at %g along axis %d, but the host makes it %g and %g",
				     i, after[i].s[k], after[n + i].s[k], k, place, speed);
		}
	}
}

int main(int argc, char **argv)
{
	n = argument(argc, argv, 1, 1024, 1, 1 << 20);
	const cl_uint steps = argument(argc, argv, 2, 100, 1, 1 << 30);
	const int mode = mode_argument(argc, argv, 3, (const char *[]){"plain", "global", NULL});
	const size_t bytes = n * sizeof(cl_float4);
	cl_float4 *before = allocate(2 * bytes), *after = allocate(2 * bytes);
	for (size_t i = 0; i < n; i++) {
		for (int k = 0; k < 3; k++)
			before[i].s[k] = next_random() % 65536 / 32768.0f - 1;
		before[i].s[3] = (1 + next_random() % 8) / (4.5f * n);
	}
	open_devices(n);
	for (cl_uint d = 0; d < device_count; d++) {
		const size_t share = share_of(d, n) * sizeof(cl_float4);
		all[d] = buffer_on(d, CL_MEM_READ_WRITE, bytes, before);
		velocity[d] = buffer_on(d, CL_MEM_READ_WRITE, share, NULL);
		for (int turn = 0; turn < 2; turn++)
			moved[turn][d] = buffer_on(d, CL_MEM_WRITE_ONLY, share, NULL);
	}
	if (mode == GLOBAL)
		space = new_space(all, 8, 2 * ((size_t)n + device_count));
	build_sources((const char *[]){shared_source, space ? global_source : plain_source, NULL});
	move = new_kernel("move");
	SET(move, 3, n), SET(move, 6, DT), SET(move, 7, SOFTENING);

	const double seconds = time_steps(take_step, steps);
	gather(before, before + n);
	take_step(steps + 1);
	gather(after, after + n);
	verify(before, after);
	digest(after, 2 * bytes);

	if (space)
		CHECK(clReleaseMemObject(space));
	release_each(all), release_each(velocity), release_each(moved[0]), release_each(moved[1]);
	CHECK(clReleaseKernel(move));
	free(before), free(after);
	report_and_close_all(seconds);
	return 0;
}

// Convolutions and normalisations whose results are checked against the host's, and also hashed, so that a change of engine shows.
#include <math.h>

#include "common.h"

enum { MAX_ELEMENTS = 512, WORKSPACE = 8192, ROUNDS = 3, STEPS = 3 };

// An array is in both memories. The host's copy has what the device's should have, in the same order.
struct array {
	size_t count;
	void *device;
	double host[MAX_ELEMENTS];
};

static uint64_t hash;
static int launches;
static void *workspace;

static struct array *random_array(size_t count) {
	struct array *a = malloc(sizeof *a);
	float values[MAX_ELEMENTS];
	if (count > MAX_ELEMENTS) FAIL("an array of %zu elements is too large", count);
	a->count = count;
	for (size_t i = 0; i < count; i++) a->host[i] = values[i] = drand48() * 2 - 1;
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&a->device, count * sizeof *values);
	CALL(cuMemcpyHtoD_v2, (CUdeviceptr)a->device, values, count * sizeof *values);
	return a;
}

static void compare(const struct array *a, const char *what) {
	float values[MAX_ELEMENTS];
	CALL(cuMemcpyDtoH_v2, values, (CUdeviceptr)a->device, a->count * sizeof *values);
	for (size_t i = 0; i < a->count; i++) {
		if (!(fabs(values[i] - a->host[i]) <= 1e-4 * (1 + fabs(a->host[i])))) FAIL("element %zu of %s is %g, and not %g", i, what, values[i], a->host[i]);
	}
	hash = digest(hash, values, a->count * sizeof *values);
}

static void execute(descriptor plan, int count, const int64_t *uids, void *const *pointers) {
	if (get_number(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) > WORKSPACE) FAIL("the plan needs a larger workspace");
	DNN(try_execute(plan, count, uids, pointers, workspace));
	launches++;
}

static const struct convolution convolutions[] = {
	{{'x', 4, {2, 3, 6, 5}}, {'w', 4, {4, 3, 3, 2}}, {'y', 4, {2, 4, 6, 4}}, {1, 0}, {1, 1}, {1, 1}},
	// Two groups, channels last, a stride and a dilation.
	{{'x', 4, {2, 4, 7, 6}, true}, {'w', 4, {6, 2, 3, 2}, true}, {'y', 4, {2, 6, 4, 6}, true}, {1, 1}, {2, 1}, {1, 2}},
	{{'x', 5, {1, 2, 3, 4, 5}}, {'w', 5, {2, 2, 2, 2, 3}}, {'y', 5, {1, 2, 2, 5, 2}}, {0, 1, 0}, {1, 1, 2}, {1, 1, 1}, .flipped = true},
};

// split gives the index along each spatial dimension of a tensor, and returns false once place is past the end.
static bool split(struct tensor t, int64_t place, int64_t *indices) {
	for (int i = t.rank - 1; i >= 2; i--) {
		indices[i] = place % t.dims[i];
		place /= t.dims[i];
	}
	return place == 0;
}

static int64_t offset(struct tensor t, const int64_t *indices) {
	int64_t strides[5], sum = 0;
	fill_strides(t, strides);
	for (int i = 0; i < t.rank; i++) {
		if (indices[i] < 0 || indices[i] >= t.dims[i]) return -1;
		sum += indices[i] * strides[i];
	}
	return sum;
}

// convolve_on_host changes one of the three arrays.
static void convolve_on_host(const struct convolution *c, enum direction direction, struct array *x, struct array *w, struct array *y, double alpha, double beta) {
	struct array *result = direction == FORWARD ? y : direction == BACKWARD_DATA ? x : w;
	for (size_t i = 0; i < result->count; i++) result->host[i] *= beta;
	int64_t in_x[5], in_w[5], in_y[5], filters_in_group = c->w.dims[0] / (c->x.dims[1] / c->w.dims[1]);
	for (int64_t pair = 0; pair < c->y.dims[0] * c->y.dims[1] * c->w.dims[1]; pair++) {
		in_x[0] = in_y[0] = pair % c->y.dims[0];
		in_w[0] = in_y[1] = pair / c->y.dims[0] % c->y.dims[1];
		in_w[1] = pair / c->y.dims[0] / c->y.dims[1];
		in_x[1] = in_w[0] / filters_in_group * c->w.dims[1] + in_w[1];
		for (int64_t output = 0; split(c->y, output, in_y); output++) {
			for (int64_t tap = 0; split(c->w, tap, in_w); tap++) {
				for (int i = 2; i < c->x.rank; i++) {
					int64_t along = c->flipped ? c->w.dims[i] - 1 - in_w[i] : in_w[i];
					in_x[i] = in_y[i] * c->strides[i - 2] + along * c->dilations[i - 2] - c->padding[i - 2];
				}
				if (offset(c->x, in_x) < 0) continue;
				double *xs = &x->host[offset(c->x, in_x)], *ws = &w->host[offset(c->w, in_w)], *ys = &y->host[offset(c->y, in_y)];
				if (direction == FORWARD) *ys += alpha * *xs * *ws;
				else if (direction == BACKWARD_DATA) *xs += alpha * *ys * *ws;
				else *ws += alpha * *xs * *ys;
			}
		}
	}
}

// Each call blends its result with what was there and feeds the next, so that a lost or repeated one shows.
static void convolve(const struct convolution *c) {
	const float alpha = 0.125f, beta = 0.5f;
	static descriptor kept[COUNT(convolutions)][3];
	descriptor *plans = kept[c - convolutions];
	struct array *x = random_array(element_count(c->x)), *w = random_array(element_count(c->w)), *y = random_array(element_count(c->y));
	for (int step = 0; step < 3 * STEPS; step++) {
		enum direction direction = step % 3;
		if (!plans[direction]) plans[direction] = first_plan(GRAPH(convolution_operation(c, direction, NULL, alpha, beta)));
		execute(plans[direction], 3, (int64_t[]){'y', 'x', 'w'}, (void *[]){y->device, x->device, w->device});
		convolve_on_host(c, direction, x, w, y, alpha, beta);
	}
	compare(x, "a convolution's x");
	compare(w, "a convolution's w");
	compare(y, "a convolution's y");
}

// The factor is passed by value, and changes as soon as the call returns.
static void convolve_scale_and_rectify(void) {
	const struct convolution *c = &convolutions[0];
	static descriptor plan;
	if (!plan) {
		struct tensor between = c->y;
		descriptor steps[3];
		between.is_virtual = true;
		for (between.uid = 0; between.uid < 3; between.uid++) steps[between.uid] = tensor(between);
		descriptor factor = tensor((struct tensor){'f', 4, {1, 1, 1, 1}, .by_value = true}), bias = tensor((struct tensor){'b', 4, {1, 4, 1, 1}});
		plan = first_plan(GRAPH(convolution_operation(c, FORWARD, steps[0], 1, 0), pointwise(CUDNN_POINTWISE_MUL, steps[0], factor, steps[1]),
			pointwise(CUDNN_POINTWISE_ADD, steps[1], bias, steps[2]), pointwise(CUDNN_POINTWISE_RELU_FWD, steps[2], NULL, tensor(c->y))));
	}
	struct array *x = random_array(element_count(c->x)), *w = random_array(element_count(c->w)), *y = random_array(element_count(c->y)), *bias = random_array(4);
	static float factor;
	factor = 1 + drand48();
	execute(plan, 5, (int64_t[]){'x', 'f', 'w', 'b', 'y'}, (void *[]){x->device, &factor, w->device, bias->device, y->device});
	convolve_on_host(c, FORWARD, x, w, y, factor, 0);
	factor = NAN;
	for (size_t i = 0; i < y->count; i++) y->host[i] = fmax(0, y->host[i] + bias->host[i / (6 * 4) % 4]);
	compare(y, "a fused convolution");
}

static void convolve_without_the_backend(void) {
	const struct convolution *c = &convolutions[1];
	cudnnTensorDescriptor_t x_desc = older_tensor(c->x), y_desc = older_tensor(c->y);
	cudnnFilterDescriptor_t w_desc;
	cudnnConvolutionDescriptor_t settings;
	DNN(cudnnCreateFilterDescriptor(&w_desc));
	DNN(cudnnSetFilter4dDescriptor(w_desc, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, 6, 2, 3, 2));
	DNN(cudnnCreateConvolutionDescriptor(&settings));
	DNN(cudnnSetConvolution2dDescriptor(settings, 1, 1, 2, 1, 1, 2, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
	DNN(cudnnSetConvolutionGroupCount(settings, 2));
	struct array *x = random_array(element_count(c->x)), *w = random_array(element_count(c->w)), *y = random_array(element_count(c->y));
	float alpha = 0.25f, beta = -0.5f;
	DNN(cudnnConvolutionForward(handle, &alpha, x_desc, x->device, w_desc, w->device, settings, 1, workspace, WORKSPACE, &beta, y_desc, y->device));
	DNN(cudnnConvolutionBackwardData(handle, &alpha, w_desc, w->device, y_desc, y->device, settings, 1, workspace, WORKSPACE, &beta, x_desc, x->device));
	DNN(cudnnConvolutionBackwardFilter(handle, &alpha, x_desc, x->device, y_desc, y->device, settings, 1, workspace, WORKSPACE, &beta, w_desc, w->device));
	launches += 3;
	for (enum direction direction = FORWARD; direction <= BACKWARD_FILTER; direction++) convolve_on_host(c, direction, x, w, y, alpha, beta);
	compare(w, "an older convolution");
}

// In these tensors, which have their channels last, element i is in channel i % CHANNELS.
enum { CHANNELS = 3, PER_CHANNEL = 2 * 4 * 5 };
static const struct tensor batch = {'x', 4, {2, CHANNELS, 4, 5}, true}, channels = {0, 4, {1, CHANNELS, 1, 1}};
static const double epsilon = 0.01;

static void normalize_on_host(struct array *x, struct array *scale, struct array *bias, struct array *y, struct array *mean, struct array *inverse) {
	for (int c = 0; c < CHANNELS; c++) {
		double sum = 0, squares = 0;
		for (size_t i = c; i < x->count; i += CHANNELS) {
			sum += x->host[i];
			squares += x->host[i] * x->host[i];
		}
		mean->host[c] = sum / PER_CHANNEL;
		inverse->host[c] = 1 / sqrt(squares / PER_CHANNEL - mean->host[c] * mean->host[c] + epsilon);
		for (size_t i = c; i < x->count; i += CHANNELS) y->host[i] = (x->host[i] - mean->host[c]) * inverse->host[c] * scale->host[c] + bias->host[c];
	}
}

static void normalize_in_a_graph(void) {
	static descriptor plan;
	if (!plan) {
		descriptor d = create(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR);
		SET(d, OPERATION_NORM_FWD_MODE, NORM_MODE, cudnnBackendNormMode_t, CUDNN_BATCH_NORM);
		SET(d, OPERATION_NORM_FWD_PHASE, NORM_FWD_PHASE, cudnnBackendNormFwdPhase_t, CUDNN_NORM_FWD_TRAINING);
		SET_DESCRIPTORS(d, OPERATION_NORM_FWD_XDESC, tensor(batch));
		SET_DESCRIPTORS(d, OPERATION_NORM_FWD_YDESC, tensor((struct tensor){'y', 4, {2, CHANNELS, 4, 5}, true}));
		SET_DESCRIPTORS(d, OPERATION_NORM_FWD_SCALE_DESC, tensor((struct tensor){'s', 4, {1, CHANNELS, 1, 1}}));
		SET_DESCRIPTORS(d, OPERATION_NORM_FWD_BIAS_DESC, tensor((struct tensor){'b', 4, {1, CHANNELS, 1, 1}}));
		SET_DESCRIPTORS(d, OPERATION_NORM_FWD_MEAN_DESC, tensor((struct tensor){'m', 4, {1, CHANNELS, 1, 1}}));
		SET_DESCRIPTORS(d, OPERATION_NORM_FWD_INV_VARIANCE_DESC, tensor((struct tensor){'i', 4, {1, CHANNELS, 1, 1}}));
		SET_DESCRIPTORS(d, OPERATION_NORM_FWD_EPSILON_DESC, tensor((struct tensor){'e', 4, {1, 1, 1, 1}, .by_value = true, .type = CUDNN_DATA_DOUBLE}));
		plan = first_plan(GRAPH(finalize(d)));
	}
	struct array *x = random_array(element_count(batch)), *y = random_array(x->count);
	struct array *scale = random_array(CHANNELS), *bias = random_array(CHANNELS), *mean = random_array(CHANNELS), *inverse = random_array(CHANNELS);
	execute(plan, 7, (int64_t[]){'x', 'y', 's', 'b', 'm', 'i', 'e'},
		(void *[]){x->device, y->device, scale->device, bias->device, mean->device, inverse->device, (void *)&epsilon});
	normalize_on_host(x, scale, bias, y, mean, inverse);
	compare(y, "a graph's normalisation");
	compare(inverse, "a graph's inverse deviation");
}

// These are PyTorch's calls: a step of training with a factor that changes, its gradients, and then inference from the running statistics.
static void normalize_a_batch(void) {
	const cudnnBatchNormMode_t mode = CUDNN_BATCHNORM_SPATIAL;
	const float one = 1, zero = 0;
	const double factor = 0.9 + drand48() / 10;
	cudnnTensorDescriptor_t big = older_tensor(batch), small = older_tensor(channels);
	struct array *x = random_array(element_count(batch)), *y = random_array(x->count), *dy = random_array(x->count), *dx = random_array(x->count);
	struct array *scale = random_array(CHANNELS), *bias = random_array(CHANNELS), *mean = random_array(CHANNELS), *inverse = random_array(CHANNELS);
	struct array *running_mean = random_array(CHANNELS), *running_variance = random_array(CHANNELS);
	struct array *d_scale = random_array(CHANNELS), *d_bias = random_array(CHANNELS), *inferred = random_array(x->count), *reserve = random_array(MAX_ELEMENTS);
	size_t reserve_size;
	DNN(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, mode, CUDNN_BATCHNORM_OPS_BN, NULL, big, &reserve_size));
	DNN(cudnnBatchNormalizationForwardTrainingEx(handle, mode, CUDNN_BATCHNORM_OPS_BN, &one, &zero, big, x->device, NULL, NULL, big, y->device, small,
		scale->device, bias->device, factor, running_mean->device, running_variance->device, epsilon, mean->device, inverse->device, NULL, workspace, WORKSPACE,
		reserve->device, reserve_size));
	DNN(cudnnBatchNormalizationBackwardEx(handle, mode, CUDNN_BATCHNORM_OPS_BN, &one, &zero, &one, &zero, big, x->device, NULL, NULL, big, dy->device, NULL,
		NULL, big, dx->device, small, scale->device, NULL, d_scale->device, d_bias->device, epsilon, mean->device, inverse->device, NULL, workspace, WORKSPACE,
		reserve->device, reserve_size));
	DNN(cudnnBatchNormalizationForwardInference(handle, mode, &one, &zero, big, x->device, big, inferred->device, small, scale->device, bias->device,
		running_mean->device, running_variance->device, epsilon));
	launches += 3;

	normalize_on_host(x, scale, bias, y, mean, inverse);
	for (int c = 0; c < CHANNELS; c++) {
		double unbiased = (pow(inverse->host[c], -2) - epsilon) * PER_CHANNEL / (PER_CHANNEL - 1);
		running_mean->host[c] += factor * (mean->host[c] - running_mean->host[c]);
		running_variance->host[c] += factor * (unbiased - running_variance->host[c]);
		d_scale->host[c] = d_bias->host[c] = 0;
		for (size_t i = c; i < x->count; i += CHANNELS) {
			d_bias->host[c] += dy->host[i];
			d_scale->host[c] += dy->host[i] * (x->host[i] - mean->host[c]) * inverse->host[c];
		}
		for (size_t i = c; i < x->count; i += CHANNELS) {
			double standard = (x->host[i] - mean->host[c]) * inverse->host[c];
			dx->host[i] = scale->host[c] * inverse->host[c] * (dy->host[i] - d_bias->host[c] / PER_CHANNEL - standard * d_scale->host[c] / PER_CHANNEL);
			inferred->host[i] = (x->host[i] - running_mean->host[c]) / sqrt(running_variance->host[c] + epsilon) * scale->host[c] + bias->host[c];
		}
	}
	struct array *results[] = {y, running_mean, running_variance, dx, d_scale, d_bias, inferred};
	for (size_t i = 0; i < COUNT(results); i++) compare(results[i], "a batch normalisation's result");
}

// Every plan is built in the first round.
static void run_rounds(bool pause) {
	start();
	srand48(1);
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&workspace, WORKSPACE);
	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < COUNT(convolutions); i++) convolve(&convolutions[i]);
		convolve_scale_and_rectify();
		convolve_without_the_backend();
		normalize_in_a_graph();
		normalize_a_batch();
		printf("hash %016" PRIx64 "\n", hash);
		if (pause && round == 0) {
			puts("paused");
			getchar();
		}
	}
	printf("launches %d\n", launches);
}

void numbers(void) { run_rounds(false); }
void numbers_with_a_pause(void) { run_rounds(true); }

// The second pass builds its plan and asks its question anew, while the worker is stopped.
void warm_calls(void) {
	start();
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&workspace, WORKSPACE);
	const struct convolution *c = &convolutions[0];
	struct array *x = random_array(element_count(c->x)), *w = random_array(element_count(c->w)), *y = random_array(element_count(c->y));
	struct array *values = random_array(element_count(batch)), *scale = random_array(CHANNELS), *mean = random_array(CHANNELS), *variance = random_array(CHANNELS);
	for (int pass = 0; pass < 2; pass++) {
		execute(first_plan(GRAPH(convolution_operation(c, FORWARD, NULL, 1, 1))), 3, (int64_t[]){'x', 'w', 'y'}, (void *[]){x->device, w->device, y->device});
		convolve_on_host(c, FORWARD, x, w, y, 1, 1);
		size_t size;
		float alpha = 1 + pass, beta = 0;
		cudnnTensorDescriptor_t big = older_tensor(batch), small = older_tensor(channels);
		DNN(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, CUDNN_BATCHNORM_SPATIAL, CUDNN_BATCHNORM_OPS_BN, NULL, big, &size));
		DNN(cudnnBatchNormalizationForwardTraining(handle, CUDNN_BATCHNORM_SPATIAL, &alpha, &beta, big, values->device, big, values->device, small,
			scale->device, scale->device, 1.0 / (pass + 1), mean->device, variance->device, epsilon, NULL, NULL));
		if (pass == 0) {
			CALL(cuStreamSynchronize, stream);
			puts("paused");
			getchar();
		}
	}
	puts("queued");
	compare(y, "a convolution");
}

// The plan is built during the capture, and the graph outlives it and the factor that was passed by value.
void captured(void) {
	start();
	CALL(cuMemAlloc_v2, (CUdeviceptr *)&workspace, WORKSPACE);
	const struct convolution *c = &convolutions[0];
	struct array *x = random_array(element_count(c->x)), *w = random_array(element_count(c->w)), *y = random_array(element_count(c->y));
	float factor = 0.5f;
	CUgraph graph;
	CUgraphExec executable;
	CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
	descriptor plans[] = {
		first_plan(GRAPH(convolution_operation(c, FORWARD, NULL, 1, 1))),
		first_plan(GRAPH(pointwise(CUDNN_POINTWISE_MUL, tensor(c->x), tensor((struct tensor){'f', 4, {1, 1, 1, 1}, .by_value = true}),
			tensor((struct tensor){'o', 4, {2, 3, 6, 5}})))),
	};
	execute(plans[0], 3, (int64_t[]){'x', 'w', 'y'}, (void *[]){x->device, w->device, y->device});
	execute(plans[1], 3, (int64_t[]){'x', 'f', 'o'}, (void *[]){x->device, &factor, x->device});
	CALL(cuStreamEndCapture, stream, &graph);
	for (size_t i = 0; i < COUNT(plans); i++) DNN(cudnnBackendDestroyDescriptor(plans[i]));
	factor = NAN;
	CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
	for (int step = 0; step < 8; step++) {
		CALL(cuGraphLaunch, executable, stream);
		convolve_on_host(c, FORWARD, x, w, y, 1, 1);
		for (size_t i = 0; i < x->count; i++) x->host[i] /= 2;
		compare(y, "a captured convolution");
	}
	printf("hash %016" PRIx64 "\n", hash);
}

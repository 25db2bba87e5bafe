// The four kinds of descriptor. Each fits in the memory that a program may supply for it, and owns no other.
#include <stdio.h>
#include <stdlib.h>

#include "cublaslt.h"

struct __attribute__((may_alias)) descriptor {
	uint64_t set;     // a bit for each attribute that the program has set
	uint8_t values[]; // at the attributes' offsets
};

struct kind {
	const char *setter;
	const struct attribute *attributes;
	size_t size;
	uint64_t creation; // a bit for each attribute that is a parameter of the call which makes the descriptor
	atomic_bool told[MAX_ATTRIBUTES + 1];
};

#define BIT(attribute) (UINT64_C(1) << (attribute))
#define KIND(variable, name, attribute_enum, creation_bits) \
	_Static_assert(sizeof(struct descriptor) + attribute_enum##_size <= sizeof(name##Opaque_t), "the attributes must fit"); \
	static struct kind variable = {#name "SetAttribute", attribute_enum##_list, sizeof(name##Opaque_t), creation_bits, {0}}

KIND(layouts, cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t,
	BIT(CUBLASLT_MATRIX_LAYOUT_TYPE) | BIT(CUBLASLT_MATRIX_LAYOUT_ROWS) | BIT(CUBLASLT_MATRIX_LAYOUT_COLS) | BIT(CUBLASLT_MATRIX_LAYOUT_LD));
KIND(matmuls, cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t, BIT(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) | BIT(CUBLASLT_MATMUL_DESC_SCALE_TYPE));
KIND(transforms, cublasLtMatrixTransformDesc, cublasLtMatrixTransformDescAttributes_t, BIT(CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE));
KIND(preferences, cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t, 0);

// Numbers are little-endian, so an attribute of any size is the first bytes of its value.
static void store(const struct kind *k, struct descriptor *d, unsigned attribute, uint64_t value) {
	memcpy(d->values + k->attributes[attribute].offset, &value, k->attributes[attribute].size);
}

static uint64_t load(const struct kind *k, const void *opaque, unsigned attribute) {
	const struct descriptor *d = opaque;
	uint64_t value = 0;
	if (d) memcpy(&value, d->values + k->attributes[attribute].offset, k->attributes[attribute].size);
	return value;
}

// initialize takes the values of the kind's attributes of creation, in their order.
static cublasStatus_t initialize(const struct kind *k, void *opaque, size_t size, const uint64_t *values) {
	if (!opaque) return CUBLAS_STATUS_INVALID_VALUE;
	if (size < k->size) return CUBLAS_STATUS_ALLOC_FAILED;
	memset(opaque, 0, k->size);
	for (unsigned attribute = 0; attribute < MAX_ATTRIBUTES; attribute++) {
		if (k->creation & BIT(attribute)) store(k, opaque, attribute, *values++);
		else if (k->attributes[attribute].initial) store(k, opaque, attribute, k->attributes[attribute].initial);
	}
	return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t create(const struct kind *k, void *made, const uint64_t *values) {
	if (!made) return CUBLAS_STATUS_INVALID_VALUE;
	void *opaque = malloc(k->size);
	if (!opaque) return CUBLAS_STATUS_ALLOC_FAILED;
	memcpy(made, &opaque, sizeof opaque);
	return initialize(k, opaque, k->size, values);
}

// check_attribute refuses an attribute whose value Durans cannot carry, since the value may be an address.
static cublasStatus_t check_attribute(struct kind *k, unsigned attribute) {
	bool listed = attribute < MAX_ATTRIBUTES;
	if (listed && k->attributes[attribute].size) return CUBLAS_STATUS_SUCCESS;
	char number[40];
	snprintf(number, sizeof number, "its attribute %u", attribute);
	struct feature feature = {listed && k->attributes[attribute].name ? k->attributes[attribute].name : number, "leave that attribute unset"};
	return refuse(k->setter, &feature, &k->told[listed ? attribute : MAX_ATTRIBUTES]);
}

static cublasStatus_t set(struct kind *k, void *opaque, unsigned attribute, const void *value, size_t size) {
	TRY(check_attribute(k, attribute));
	struct descriptor *d = opaque;
	if (!d || !value || size != k->attributes[attribute].size) return CUBLAS_STATUS_INVALID_VALUE;
	memcpy(d->values + k->attributes[attribute].offset, value, size);
	d->set |= BIT(attribute) & ~k->creation;
	return CUBLAS_STATUS_SUCCESS;
}

// With a size of zero, get gives only the size that is needed.
static cublasStatus_t get(struct kind *k, const void *opaque, unsigned attribute, void *value, size_t size, size_t *written) {
	TRY(check_attribute(k, attribute));
	const struct descriptor *d = opaque;
	const struct attribute *a = &k->attributes[attribute];
	if (!d || (size ? !value || size != a->size : !written)) return CUBLAS_STATUS_INVALID_VALUE;
	if (size) memcpy(value, d->values + a->offset, size);
	if (written) *written = a->size;
	return CUBLAS_STATUS_SUCCESS;
}

// CALLS defines the calls that differ only in their types, and the function that encodes the attributes which were set.
#define CALLS(kind, name, attribute_enum) \
	cublasStatus_t name##SetAttribute(name##_t d, attribute_enum attribute, const void *value, size_t size) { \
		return set(&kind, d, attribute, value, size); \
	} \
	cublasStatus_t name##GetAttribute(name##_t d, attribute_enum attribute, void *value, size_t size, size_t *written) { \
		return get(&kind, d, attribute, value, size, written); \
	} \
	cublasStatus_t name##Destroy(name##_t d) { \
		free(d); \
		return CUBLAS_STATUS_SUCCESS; \
	} \
	static void put_settings_of_##kind(struct encoder *e, const void *opaque) { \
		const struct descriptor *d = opaque; \
		for (uint64_t rest = d->set; rest; rest &= rest - 1) { \
			unsigned attribute = __builtin_ctzll(rest); \
			encode_##name##SetAttribute(e, NULL, attribute, d->values + kind.attributes[attribute].offset, kind.attributes[attribute].size); \
		} \
	}

CALLS(layouts, cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
CALLS(matmuls, cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
CALLS(transforms, cublasLtMatrixTransformDesc, cublasLtMatrixTransformDescAttributes_t)
CALLS(preferences, cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)

// put_call_count begins a descriptor, and reports whether there is one.
static bool put_call_count(struct encoder *e, const void *opaque) {
	const struct descriptor *d = opaque;
	put_number(e, d ? 1 + __builtin_popcountll(d->set) : 0);
	return d;
}

// Layouts

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *made, cudaDataType type, uint64_t rows, uint64_t columns, int64_t ld) {
	return create(&layouts, made, (uint64_t[]){type, rows, columns, ld});
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t size, cudaDataType type, uint64_t rows, uint64_t columns, int64_t ld) {
	return initialize(&layouts, layout, size, (uint64_t[]){type, rows, columns, ld});
}

uint64_t layout_value(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute) { return load(&layouts, layout, attribute); }

void put_cublasLtMatrixLayout_t(struct encoder *e, cublasLtMatrixLayout_t layout) {
	if (!put_call_count(e, layout)) return;
	encode_cublasLtMatrixLayoutCreate(e, NULL, layout_value(layout, CUBLASLT_MATRIX_LAYOUT_TYPE), layout_value(layout, CUBLASLT_MATRIX_LAYOUT_ROWS),
		layout_value(layout, CUBLASLT_MATRIX_LAYOUT_COLS), layout_value(layout, CUBLASLT_MATRIX_LAYOUT_LD));
	put_settings_of_layouts(e, layout);
}

// Products

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *made, cublasComputeType_t compute, cudaDataType scale) {
	return create(&matmuls, made, (uint64_t[]){compute, scale});
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t operation, size_t size, cublasComputeType_t compute, cudaDataType scale) {
	return initialize(&matmuls, operation, size, (uint64_t[]){compute, scale});
}

uint64_t matmul_value(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute) { return load(&matmuls, operation, attribute); }

void put_cublasLtMatmulDesc_t(struct encoder *e, cublasLtMatmulDesc_t operation) {
	if (!put_call_count(e, operation)) return;
	encode_cublasLtMatmulDescCreate(e, NULL, allowed_compute_type(matmul_value(operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE)),
		matmul_value(operation, CUBLASLT_MATMUL_DESC_SCALE_TYPE));
	put_settings_of_matmuls(e, operation);
}

// Transforms

cublasStatus_t cublasLtMatrixTransformDescCreate(cublasLtMatrixTransformDesc_t *made, cudaDataType scale) {
	return create(&transforms, made, (uint64_t[]){scale});
}

cublasStatus_t cublasLtMatrixTransformDescInit_internal(cublasLtMatrixTransformDesc_t operation, size_t size, cudaDataType scale) {
	return initialize(&transforms, operation, size, (uint64_t[]){scale});
}

uint64_t transform_value(cublasLtMatrixTransformDesc_t operation, cublasLtMatrixTransformDescAttributes_t attribute) {
	return load(&transforms, operation, attribute);
}

void put_cublasLtMatrixTransformDesc_t(struct encoder *e, cublasLtMatrixTransformDesc_t operation) {
	if (!put_call_count(e, operation)) return;
	encode_cublasLtMatrixTransformDescCreate(e, NULL, transform_value(operation, CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE));
	put_settings_of_transforms(e, operation);
}

// Preferences

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *made) { return create(&preferences, made, NULL); }

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t preference, size_t size) {
	return initialize(&preferences, preference, size, NULL);
}

void put_cublasLtMatmulPreference_t(struct encoder *e, cublasLtMatmulPreference_t preference) {
	// Such a search takes its algorithms from the list that it is to fill.
	if (load(&preferences, preference, CUBLASLT_MATMUL_PREF_SEARCH_MODE)) {
		static const struct feature limited_search = {"a search that is limited to some algorithms", "leave CUBLASLT_MATMUL_PREF_SEARCH_MODE unset"};
		static atomic_bool told;
		set_failure(e, refuse("cublasLtMatmulAlgoGetHeuristic", &limited_search, &told));
	}
	if (!put_call_count(e, preference)) return;
	encode_cublasLtMatmulPreferenceCreate(e, NULL);
	put_settings_of_preferences(e, preference);
}

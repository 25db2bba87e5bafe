// How Durans's libcuda learns from the audit library which of NVIDIA's files the program asked for.
//
// The two are in different namespaces of the dynamic linker, and share no symbol. So libcuda calls dlopen with REQUESTS_PREFIX and then the
// address of a pointer, in hexadecimal. The audit library sees that name, and sets the pointer to its list of requests.
#pragma once

#include <limits.h>
#include <stdint.h>

#define REQUESTS_PREFIX "durans-requests-at-"

enum { REQUEST_COUNT = 5 };

// The first request for one library. All is empty if there has been none.
struct request {
	char soname[20];
	char name[PATH_MAX]; // as in DT_NEEDED or dlopen, or the path of a link that the search has found
	uintptr_t requester; // the link map of the object that asked, which may have been unloaded since
};

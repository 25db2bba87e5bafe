// A library that takes three seconds to load.
#include <unistd.h>

__attribute__((constructor)) static void take_long(void) { sleep(3); }

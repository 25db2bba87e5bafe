#ifndef PEER_H
#define PEER_H

/* Starts PoCL-Remote's server, and makes it the one that this process will use. It must come before any thread. */
void use_pocl_remote(const char *pocld);

#endif

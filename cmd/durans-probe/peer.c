/*
 * pocld has no authentication, and listens on every address whatever it is told.
 * So it and the probe run in a network namespace of their own, which has only loopback, or not at all.
 */
#define _GNU_SOURCE
#include "peer.h"

#include <err.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Nothing else is in the namespace, so any port is free. */
#define PORT "10998"

static pid_t server;

static void isolate(void)
{
	if (unshare(CLONE_NEWNET) && unshare(CLONE_NEWUSER | CLONE_NEWNET))
		err(1, "pocld is safe only in a network namespace, which takes root or user namespaces");
	struct if_nameindex *links = if_nameindex();
	if (!links)
		err(1, "cannot list the links of pocld's network namespace");
	for (struct if_nameindex *link = links; link->if_name; link++)
		if (strcmp(link->if_name, "lo"))
			errx(1, "pocld is safe only with loopback alone, and new network namespaces here have %s too", link->if_name);
	if_freenameindex(links);

	struct ifreq lo = {.ifr_name = "lo", .ifr_flags = IFF_UP};
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);
	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &lo))
		err(1, "cannot bring up loopback in pocld's network namespace");
	close(fd);
}

/* It has a port for commands and one for data. To try them would start a session. */
static bool listening(void)
{
	enum { LISTEN = 10 };
	const char *tables[] = {"/proc/self/net/tcp", "/proc/self/net/tcp6"};
	int count = 0;
	for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
		FILE *table = fopen(tables[i], "r");
		if (!table)
			continue;
		char line[512];
		for (unsigned port, state; fgets(line, sizeof line, table);)
			count += sscanf(line, "%*s %*[^:]:%x %*s %x", &port, &state) == 2 && state == LISTEN && port - atoi(PORT) < 2;
		fclose(table);
	}
	return count >= 2;
}

static void stop_server(void)
{
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
}

void use_pocl_remote(const char *pocld)
{
	isolate();
	const pid_t probe = getpid();
	if ((server = fork()) < 0)
		err(1, "cannot start %s", pocld);
	if (server == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != probe)
			_exit(1);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execl(pocld, pocld, "-a", "127.0.0.1", "-p", PORT, (char *)NULL);
		err(1, "cannot run %s", pocld);
	}
	for (int waited_ms = 0; !listening(); waited_ms += 10) {
		if (waitpid(server, NULL, WNOHANG))
			errx(1, "%s ended before it listened", pocld);
		if (waited_ms > 30000)
			errx(1, "%s did not listen within 30 s", pocld);
		usleep(10000);
	}
	atexit(stop_server);
	setenv("POCL_DEVICES", "remote", 1);
	setenv("POCL_REMOTE0_PARAMETERS", "127.0.0.1:" PORT "/0", 1);
}

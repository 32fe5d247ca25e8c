// SPDX-License-Identifier: MIT
/* Write an application's own events as a file that trace-cmd and KernelShark open. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <pmutrace/error.h>
#include <pmutrace/record.h>
#include <pmutrace/writer.h>

static struct pmutrace_writer *writer;
static struct pmutrace_error *error;

static void check(int rc)
{
	if (!rc)
		return;
	fprintf(stderr, "write: %s\n", pmutrace_error_describe(error));
	pmutrace_error_free(error);
	pmutrace_writer_free(writer);
	exit(1);
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

int main(int argc, char **argv)
{
	static const char *const pages[] = { "/", "/about", "/missing" };
	const char *path = argc > 1 ? argv[1] : "requests.dat";
	uint32_t buffer, request;

	check(pmutrace_writer_open(NULL, path, NULL, &writer, &error));
	check(pmutrace_writer_add_buffer(writer, "", "mono", &buffer, &error));
	check(pmutrace_writer_add_event(writer, "http:request", "string page; u16 status", &request,
					&error));
	check(pmutrace_writer_name_task(writer, getpid(), "server", &error));
	for (int i = 0; i < 3; i++) {
		struct pmutrace_record record = { .time = now_ns(),
						  .event = request,
						  .tid = getpid() };
		struct pmutrace_writer_value values[] = {
			{ .data = pages[i] },
			{ .integer = i < 2 ? 200 : 404 },
		};

		check(pmutrace_writer_append(writer, &record, sizeof(record), values,
					     sizeof(values[0]), 2, &error));
	}
	check(pmutrace_writer_finish(writer, &error));
	pmutrace_writer_free(writer);
	printf("wrote 3 requests to %s\n", path);
	return 0;
}

// SPDX-License-Identifier: MIT
#include "machine.h"

#define CPUS 8

/* Each line is a file's path, a space and its text. */
static const char intel_core[] = "format/event config:0-7\n"
				 "format/umask config:8-15\n"
				 "format/edge config:18\n"
				 "format/any config:21\n"
				 "format/inv config:23\n"
				 "format/cmask config:24-31\n"
				 "format/offcore_rsp config1:0-63\n"
				 "format/ldlat config1:0-15\n"
				 "events/cpu-cycles event=0x3c\n"
				 "events/instructions event=0xc0\n"
				 "events/mem-loads event=0xcd,umask=0x1,ldlat=3\n";
static const char topdown[] = "events/slots event=0x00,umask=0x4\n"
			      "events/topdown-retiring event=0x00,umask=0x80\n"
			      "events/topdown-bad-spec event=0x00,umask=0x81\n"
			      "events/topdown-fe-bound event=0x00,umask=0x82\n"
			      "events/topdown-be-bound event=0x00,umask=0x83\n";
static const char atom[] = "cpus 4-7\n"
			   "events/topdown-retiring event=0xc2\n";
static const char msr[] = "format/event config:0-63\n"
			  "events/tsc event=0x00\n";
static const char power[] = "cpumask 0,4\n"
			    "format/event config:0-7\n"
			    "events/energy-pkg event=0x02\n"
			    "events/energy-pkg.scale 2.3283064365386962890625e-10\n"
			    "events/energy-pkg.unit Joules\n";
static const char uncore[] = "cpumask 0,4\n"
			     "format/event config:0-7\n"
			     "format/umask config:8-15,32-63\n";
static const char imc[] = "events/cas_count_read event=0x04,umask=0x03\n"
			  "events/cas_count_read.scale 6.103515625e-5\n"
			  "events/cas_count_read.unit MiB\n";

static const struct {
	const char *machine; /* NULL for all */
	const char *name;
	unsigned int type;
	const char *files[3];
} pmus[] = {
	{ NULL, "software", 1, { NULL } },
	{ NULL, "tracepoint", 2, { NULL } },
	{ NULL, "breakpoint", 5, { NULL } },
	{ NULL, "msr", 10, { msr } },
	{ "server", "cpu", 4, { intel_core, topdown } },
	{ "server", "power", 11, { power } },
	{ "server", "uncore_imc_0", 20, { uncore, imc } },
	{ "server", "uncore_imc_1", 21, { uncore, imc } },
	{ "server", "uncore_imc_free_running_0", 22, { uncore } },
	{ "server", "uncore_cha_0", 30, { uncore, "alias uncore_type_0_0\n" } },
	{ "server", "uncore_cha_1", 31, { uncore, "alias uncore_type_0_1\n" } },
	{ "hybrid", "cpu_core", 4, { intel_core, topdown, "cpus 0-3\n" } },
	{ "hybrid", "cpu_atom", 8, { intel_core, atom } },
};

static void write_files(const char *directory, const char *lines)
{
	while (lines && *lines) {
		int path = strcspn(lines, " "), length = strcspn(lines, "\n") + 1;

		test_write_file(test_format("%s/%.*s", directory, path, lines), lines + path + 1,
				length - path - 1);
		lines += length;
	}
}

static void write_cpus(const char *root, int packages)
{
	const char *directory = test_format("%s/devices/system/cpu", root);

	write_files(directory, "online 0-7\npossible 0-7\npresent 0-7\nsmt/active 1\n");
	for (int cpu = 0; cpu < CPUS; cpu++)
		write_files(test_format("%s/cpu%d/topology", directory, cpu),
			    test_format("physical_package_id %d\ndie_id 0\ncore_id %d\n"
					"thread_siblings_list %d-%d\n",
					cpu / (CPUS / packages), cpu % (CPUS / packages) / 2,
					cpu & ~1, cpu | 1));
}

const char *test_machine(const char *name)
{
	const char *root = test_format("%s/sys", name);

	ck_assert(!strcmp(name, "server") || !strcmp(name, "hybrid") || !strcmp(name, "virtual"));
	for (size_t i = 0; i < sizeof(pmus) / sizeof(pmus[0]); i++) {
		if (pmus[i].machine && strcmp(pmus[i].machine, name) != 0)
			continue;

		const char *directory =
			test_format("%s/bus/event_source/devices/%s", root, pmus[i].name);

		write_files(directory, test_format("type %u\n", pmus[i].type));
		for (int part = 0; part < 3; part++)
			write_files(directory, pmus[i].files[part]);
	}
	write_cpus(root, strcmp(name, "server") ? 1 : 2);
	return root;
}

static void unpack(const char *archive, const char *directory)
{
	struct test_output output =
		test_shell("mkdir -p '%s' && tar -xf '%s' -C '%s'", directory, archive, directory);

	ck_assert_msg(!output.status, "cannot unpack %s: %s", archive, output.err);
}

const char *test_reference_machine(const char *name)
{
	unpack(test_shared(test_format("pmu/%s/sysfs.tar.gz", name)), name);
	return test_format("%s/sys", name);
}

const char *test_reference_cpuid(const char *name)
{
	const char *text = test_read_file(test_shared(test_format("pmu/%s/cpuid", name)), NULL);

	return test_format("%.*s", (int)strcspn(text, "\r\n"), text);
}

const char *test_reference_tree(void)
{
	const char *archive = test_shared("pmu/pmu-events.tar.zst");

	test_need_program("zstd");
	unpack(archive, "tree");
	return "tree/pmu-events";
}

struct pmutrace_context *test_machine_context(const char *sysfs_root, const char *cpuid)
{
	struct pmutrace_context_options options = {
		.size = sizeof(options),
		.flags = PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG,
		.sysfs_root = sysfs_root,
		.cpuid = cpuid,
	};
	struct pmutrace_context *context = NULL;

	ck_ok(pmutrace_context_new(&options, &context, &test_error));
	return context;
}

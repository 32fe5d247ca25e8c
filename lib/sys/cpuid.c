// SPDX-License-Identifier: MIT
#include "sys/cpuid.h"

#include <stdio.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "base/ascii.h"
#include "base/file.h"

int pt_cpu_midr(const struct pmutrace_context *ctx, unsigned int cpu, char id[PT_CPUID_SIZE],
		struct pmutrace_error **err)
{
	PT_AUTOFREE char *path = pt_format(
		"%s/devices/system/cpu/cpu%u/regs/identification/midr_el1", ctx->sysfs_root, cpu);

	if (!path)
		return pt_no_memory(err);

	ssize_t length = pt_file_value(AT_FDCWD, path, id, PT_CPUID_SIZE);

	if (length < 0 && length != -ENOENT && length != -ENOTDIR)
		return pt_fail_errno(err, (int)-length, "cannot read %s", path);
	return length > 0;
}

/* The main id register of the first CPU that is online. Gives 1 if the machine has one. */
static int read_midr(const struct pmutrace_context *ctx, char *id, struct pmutrace_error **err)
{
	PT_AUTOFREE char *online = pt_format("%s/devices/system/cpu/online", ctx->sysfs_root);
	char list[4096];
	uint64_t first = 0;

	if (!online)
		return pt_no_memory(err);
	if (pt_file_value(AT_FDCWD, online, list, sizeof(list)) > 0)
		pt_scan_u64(list, 10, &first);
	return pt_cpu_midr(ctx, first, id, err);
}

bool pt_cpuid_of_s390(const char *sysinfo, const char *service_levels, char id[PT_CPUID_SIZE])
{
	/* A field is the words after its key, or the one word right after an '='. */
	static const char *const keys[] = { "Manufacturer:", "\nType:", "\nModel:", " version=",
					    " authorization=" };
	const char *counters = strstr(service_levels, "CPU-MF: Counter facility:");
	size_t size = 0;

	for (size_t i = 0; i < (counters ? PT_COUNT(keys) : 3); i++) {
		const char *at = strstr(i < 3 ? sysinfo : counters, keys[i]);

		if (!at)
			return false;
		at += strlen(keys[i]);
		do {
			at += strspn(at, " ");

			int length = (int)strcspn(at, " \n");

			if (length)
				size += snprintf(id + size, PT_CPUID_SIZE - size, "%s%.*s",
						 size ? "," : "", length, at);
			if (size >= PT_CPUID_SIZE)
				return false;
			at += length;
		} while (i < 3 && *at == ' ');
	}
	return size;
}

#if defined(__x86_64__) || defined(__i386__)

static int ask_machine(char *id, struct pmutrace_error **err)
{
	unsigned int signature, vendor[3], unused[3];

	(void)err;
	__cpuid(0, signature, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, signature, unused[0], unused[1], unused[2]);

	unsigned int family = signature >> 8 & 0xf, model = signature >> 4 & 0xf;

	if (family == 0xf)
		family += signature >> 20 & 0xff;
	if (family >= 6)
		model |= signature >> 12 & 0xf0;
	snprintf(id, PT_CPUID_SIZE, "%.12s-%u-%X-%X", (const char *)vendor, family, model,
		 signature & 0xf);
	return 1;
}

#elif defined(__powerpc__)

static int ask_machine(char *id, struct pmutrace_error **err)
{
	unsigned long version;

	(void)err;
	/* Linux emulates this privileged read. */
	__asm__ volatile("mfpvr %0" : "=r"(version));
	snprintf(id, PT_CPUID_SIZE, "0x%08x", (unsigned int)version);
	return 1;
}

#elif defined(__s390__)

static int ask_machine(char *id, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text sysinfo = { 0 }, levels = { 0 };

	PT_TRY(pt_file_read(AT_FDCWD, "/proc/sysinfo", 1 << 20, &sysinfo, err));
	PT_TRY(pt_file_read(AT_FDCWD, "/proc/service_levels", 1 << 20, &levels, err));
	return pt_cpuid_of_s390(sysinfo.data, levels.data, id);
}

#elif defined(__riscv)

static int ask_machine(char *id, struct pmutrace_error **err)
{
	static const char *const keys[] = { "\nmvendorid", "\nmarchid", "\nmimpid" };
	PT_AUTO_TEXT struct pt_text info = { 0 };
	unsigned long long parts[3];

	PT_TRY(pt_file_read(AT_FDCWD, "/proc/cpuinfo", 16 << 20, &info, err));
	for (size_t i = 0; i < PT_COUNT(keys); i++) {
		const char *line = strstr(info.data, keys[i]);
		uint64_t value;

		if (!line || !(line = strstr(line, ": ")) || !pt_scan_u64(line + 2, 0, &value))
			return 0;
		parts[i] = value;
	}
	snprintf(id, PT_CPUID_SIZE, "0x%llx-0x%llx-0x%llx", parts[0], parts[1], parts[2]);
	return 1;
}

#else

static int ask_machine(char *id, struct pmutrace_error **err)
{
	(void)id;
	(void)err;
	return 0;
}

#endif

int pt_cpuid(struct pmutrace_context *ctx, const char **id, struct pmutrace_error **err)
{
	PT_LOCK(&ctx->lock);
	struct pt_slot *slot = &ctx->slots[PT_SLOT_CPUID];

	if (!ctx->cpuid && !slot->data) {
		char text[PT_CPUID_SIZE];
		int found = read_midr(ctx, text, err);

		if (!found)
			found = ask_machine(text, err);
		PT_TRY(found);
		*slot = (struct pt_slot){ strdup(found ? text : "unknown"), free };
		if (!slot->data)
			return pt_no_memory(err);
	}
	*id = ctx->cpuid ? ctx->cpuid : slot->data;
	return 0;
}

// SPDX-License-Identifier: MIT
#include "bpf/load.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/ascii.h"
#include "base/file.h"
#include "sys/cpuset.h"
#include "sys/diagnose.h"

#if PT_HAVE_BPF
#include <bpf/bpf.h>
#endif

#define PT_BPF_F_MMAPABLE (1U << 10)
#define PT_BPF_F_TEST_RUN_ON_CPU 1U
#define INITIAL_USER_NAMESPACE 0xeffffffdU

void pt_bpf_free(struct pt_bpf *bpf)
{
	for (size_t i = bpf->fds.count; i--;)
		close(bpf->fds.items[i]);
	pt_vec_for_each (mapping, &bpf->mappings)
		munmap(mapping->start, mapping->size);
	pt_vec_free(&bpf->fds);
	pt_vec_free(&bpf->mappings);
}

int pt_bpf_keep(struct pt_bpf *bpf, int fd, struct pmutrace_error **err)
{
	if (pt_vec_push(&bpf->fds, fd))
		return fd;
	close(fd);
	return pt_no_memory(err);
}

static bool in_user_namespace(void)
{
	struct stat ns;

	return stat("/proc/self/ns/user", &ns) == 0 && ns.st_ino != INITIAL_USER_NAMESPACE;
}

int pt_bpf_fail(struct pmutrace_error **err, int errnum, const char *what)
{
	if (errnum == ENOSYS)
		return pt_fail_full(err, PMUTRACE_E_UNSUPPORTED, errnum, -1,
				    "cannot %s: the bpf system call is missing or blocked", what);

	int code = pt_fail_errno(err, errnum, "cannot %s", what);

	if (errnum == EPERM)
		pt_error_hint(err,
			      "it needs CAP_BPF and CAP_PERFMON in the initial user namespace; "
			      "seccomp, lockdown or a security module can also forbid it");
	return code;
}

/* Older kernels lack the atomic instructions, and on them libbpf would raise RLIMIT_MEMLOCK. */
static int check_kernel(struct pmutrace_error **err)
{
	struct utsname system;
	uint64_t major = 0, minor = 0;

	if (uname(&system) < 0)
		return pt_fail_errno(err, errno, "cannot read the kernel's version");

	const char *dot = pt_scan_u64(system.release, 10, &major);

	if (dot && *dot == '.' && pt_scan_u64(dot + 1, 10, &minor) && major * 1000 + minor < 5012)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "the BPF features need Linux 5.12 or later, and this is %s",
			       system.release);
	return 0;
}

int pt_bpf_check(const struct pmutrace_context *ctx, const char *what, struct pmutrace_error **err)
{
	if (!PT_HAVE_BPF)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "%s needs BPF, and this libpmutrace was built without it", what);
	PT_TRY(check_kernel(err));

	int rc = pt_need_bpf_privilege(ctx, what, err);

	if (rc < 0 && in_user_namespace())
		pt_error_prefix(err, "inside a user namespace");
	return rc;
}

int pt_cpu_limit(const struct pmutrace_context *ctx, uint32_t *limit, struct pmutrace_error **err)
{
	struct pt_cpuset possible = { 0 };

	PT_TRY(pt_cpuset_read(ctx, "possible", &possible, err));
	*limit = 1;
	pt_cpuset_for_each (cpu, &possible)
		*limit = cpu + 1;
	return 0;
}

/*
 * libbpf's first map or program makes it probe the kernel, and if the probe is refused it prints
 * and raises a limit. Maps come first and are made without it, so a refusal is met here.
 */
static int call_bpf(enum bpf_cmd command, void *attr, size_t size)
{
	return PT_RETRY(syscall(SYS_bpf, command, attr, size));
}

static int create_map(struct pt_bpf *bpf, enum bpf_map_type type, uint32_t value_size,
		      uint32_t count, uint32_t flags, struct pmutrace_error **err)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = type;
	attr.key_size = type == BPF_MAP_TYPE_HASH || type == BPF_MAP_TYPE_LRU_HASH ?
				sizeof(uint64_t) :
				sizeof(uint32_t);
	attr.value_size = value_size;
	attr.max_entries = count;
	attr.map_flags = flags;
	strcpy(attr.map_name, "pmutrace");

	int fd = call_bpf(BPF_MAP_CREATE, &attr, sizeof(attr));

	return fd < 0 ? pt_bpf_fail(err, errno, "create a BPF map") : pt_bpf_keep(bpf, fd, err);
}

int pt_bpf_map(struct pt_bpf *bpf, enum bpf_map_type type, uint32_t value_size, uint32_t count,
	       struct pmutrace_error **err)
{
	return create_map(bpf, type, value_size, count, 0, err);
}

int pt_bpf_sparse_map(struct pt_bpf *bpf, uint32_t value_size, uint32_t count,
		      struct pmutrace_error **err)
{
	return create_map(bpf, BPF_MAP_TYPE_HASH, value_size, count, BPF_F_NO_PREALLOC, err);
}

int pt_bpf_next(int map, bool *first, uint64_t *key, void *value, struct pmutrace_error **err)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = *first ? 0 : (uintptr_t)key;
	attr.next_key = (uintptr_t)key;
	*first = false;
	if (!call_bpf(BPF_MAP_GET_NEXT_KEY, &attr, sizeof(attr))) {
		attr.key = (uintptr_t)key;
		attr.value = (uintptr_t)value;
		if (!call_bpf(BPF_MAP_LOOKUP_ELEM, &attr, sizeof(attr)))
			return 1;
	}
	return errno == ENOENT ? 0 : pt_bpf_fail(err, errno, "read a BPF map");
}

int pt_bpf_array(struct pt_bpf *bpf, uint32_t value_size, uint32_t count, void *start,
		 struct pmutrace_error **err)
{
	struct pt_bpf_mapping mapping = { .size = (size_t)value_size * count };

	if (!pt_vec_reserve(&bpf->mappings, 1))
		return pt_no_memory(err);

	int fd = create_map(bpf, BPF_MAP_TYPE_ARRAY, value_size, count, PT_BPF_F_MMAPABLE, err);

	PT_TRY(fd);
	mapping.start = mmap(NULL, mapping.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping.start == MAP_FAILED)
		return pt_fail_errno(err, errno, "cannot map %zu bytes of a BPF array",
				     mapping.size);
	bpf->mappings.items[bpf->mappings.count++] = mapping;
	memcpy(start, &mapping.start, sizeof(mapping.start));
	return fd;
}

int pt_bpf_set(int map, const void *key, const void *value, struct pmutrace_error **err)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = (uintptr_t)key;
	attr.value = (uintptr_t)value;
	if (call_bpf(value ? BPF_MAP_UPDATE_ELEM : BPF_MAP_DELETE_ELEM, &attr, sizeof(attr)) == 0 ||
	    (!value && errno == ENOENT))
		return 0;
	return pt_bpf_fail(err, errno, "write to a BPF map");
}

int pt_bpf_set_fd(int map, uint32_t index, int fd, struct pmutrace_error **err)
{
	return pt_bpf_set(map, &index, fd < 0 ? NULL : &fd, err);
}

int pt_bpf_confine(struct pt_bpf *bpf, int cgroup, struct pt_bpf_params *params,
		   struct pmutrace_error **err)
{
	int map = pt_bpf_map(bpf, BPF_MAP_TYPE_CGROUP_ARRAY, sizeof(int), 1, err);

	PT_TRY(map);
	pt_bpf_param_map(params, PT_P_CGROUP, map);

	int rc = pt_bpf_set_fd(map, 0, cgroup, err);

	if (rc < 0)
		pt_error_hint(err, "BPF sees only the cgroups of version 2");
	return rc;
}

#define LOG_SIZE (4 << 20)
#define LOG_SHOWN 400

#if PT_HAVE_BPF

static int try_load(enum bpf_prog_type type, uint32_t attach_type, const char *name,
		    const struct bpf_insn *insns, size_t count, char *log)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .log_buf = log, .log_size = log ? LOG_SIZE : 0,
		    .log_level = log != NULL, .expected_attach_type = attach_type);
	int fd, tries = 100;

	/* The verifier gives up whenever a signal is pending. */
	do
		fd = bpf_prog_load(type, name, PT_BPF_LICENSE, insns, count, &options);
	while ((fd == -EAGAIN || fd == -EINTR) && --tries);
	return fd;
}

int pt_bpf_run(int program, int cpu, uint64_t argument, uint32_t *result)
{
	uint64_t arguments[3] = { argument };
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments,
		    .ctx_size_in = sizeof(arguments),
		    .flags = cpu < 0 ? 0 : PT_BPF_F_TEST_RUN_ON_CPU, .cpu = cpu < 0 ? 0 : cpu);
	int rc;

	do
		rc = bpf_prog_test_run_opts(program, &options);
	while (rc == -EINTR);
	*result = options.retval;
	return rc;
}

#else

/* pt_bpf_check() keeps every caller from coming this far. */
const struct pt_bpf_code PT_BPF_PROGRAMS;

static int try_load(enum bpf_prog_type type, uint32_t attach_type, const char *name,
		    const struct bpf_insn *insns, size_t count, char *log)
{
	return -ENOSYS;
}

int pt_bpf_run(int program, int cpu, uint64_t argument, uint32_t *result)
{
	return -ENOSYS;
}

#endif

/* Load it again, to hear the verifier's last words. */
static int explain_refusal(enum bpf_prog_type type, uint32_t attach_type, const char *name,
			   const struct bpf_insn *insns, size_t count, int errnum,
			   struct pmutrace_error **err)
{
	bool verdict = errnum == EACCES || errnum == EINVAL || errnum == E2BIG;
	PT_AUTOFREE char *log = verdict ? calloc(1, LOG_SIZE) : NULL;
	PT_AUTOCLOSE int fd = log ? try_load(type, attach_type, name, insns, count, log) : -1;

	if (!log || !*log)
		return pt_bpf_fail(err, errnum, "load a BPF program");

	size_t length = strlen(log);

	while (length && log[length - 1] == '\n')
		log[--length] = '\0';

	const char *tail = length > LOG_SHOWN ? strchr(log + length - LOG_SHOWN, '\n') : NULL;

	return pt_fail_full(err, PMUTRACE_E_UNSUPPORTED, errnum, -1,
			    "the kernel refused the BPF program %s; its verifier ends with:\n%s",
			    name, tail ? tail + 1 : log + length - PT_MIN(length, LOG_SHOWN));
}

static void write_params(struct bpf_insn *insns, size_t count, const struct pt_bpf_params *params)
{
	for (struct bpf_insn *insn = insns; insn + 1 < insns + count; insn++) {
		if (insn->code != (BPF_LD | BPF_IMM | BPF_DW) || insn[1].imm != PT_BPF_PARAM_MARK ||
		    (uint32_t)insn->imm >= PT_P_COUNT)
			continue;

		uint64_t value = params->values[insn->imm];

		insn->src_reg = params->kinds[insn->imm];
		insn[0].imm = (int32_t)value;
		insn[1].imm = (int32_t)(value >> 32);
	}
}

int pt_bpf_load_insns(struct pt_bpf *bpf, enum bpf_prog_type type, const char *name,
		      struct bpf_insn *insns, size_t count, const struct pt_bpf_params *params,
		      struct pmutrace_error **err)
{
	if (!bpf->fds.count)
		PT_TRY(create_map(bpf, BPF_MAP_TYPE_ARRAY, 1, 1, 0, err));

	/* libbpf's probe must find a free descriptor too. */
	int fd = fcntl(bpf->fds.items[0], F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return pt_bpf_fail(err, errno, "load a BPF program");
	close(fd);
	write_params(insns, count, params);
	fd = try_load(type, params->attach_type, name, insns, count, NULL);
	return fd < 0 ? explain_refusal(type, params->attach_type, name, insns, count, -fd, err) :
			pt_bpf_keep(bpf, fd, err);
}

int pt_bpf_load(struct pt_bpf *bpf, enum bpf_prog_type type, const struct pt_bpf_code *code,
		const struct pt_bpf_params *params, struct pmutrace_error **err)
{
	PT_AUTOFREE struct bpf_insn *insns = malloc(code->size);

	if (!insns)
		return pt_no_memory(err);
	memcpy(insns, code->bytes, code->size);
	return pt_bpf_load_insns(bpf, type, code->name, insns, code->size / sizeof(*insns), params,
				 err);
}

int pt_bpf_hook(struct pt_bpf *bpf, const char *tracepoint, int program,
		struct pmutrace_error **err)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.raw_tracepoint.name = (uintptr_t)tracepoint;
	attr.raw_tracepoint.prog_fd = program;

	int fd = call_bpf(BPF_RAW_TRACEPOINT_OPEN, &attr, sizeof(attr));

	if (fd < 0)
		return pt_fail_errno(err, errno, "cannot attach to the tracepoint %s", tracepoint);
	return pt_bpf_keep(bpf, fd, err);
}

int pt_bpf_load_hook(struct pt_bpf *bpf, const char *tracepoint, const struct pt_bpf_code *code,
		     const struct pt_bpf_params *params, struct pmutrace_error **err)
{
	int program = pt_bpf_load(bpf, BPF_PROG_TYPE_RAW_TRACEPOINT, code, params, err);

	PT_TRY(program);
	PT_TRY(pt_bpf_hook(bpf, tracepoint, program, err));
	return program;
}

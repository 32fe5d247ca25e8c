// SPDX-License-Identifier: MIT
#include "symbol/unnamed.h"

#include "base/util.h"

#define CAUSE(name, word, reason, remedy) \
	[PMUTRACE_UNNAMED_##name] = { word, reason, remedy, reason "; " remedy }

const struct pt_unnamed_words pt_unnamed_words[PT_UNNAMED_COUNT] = {
	[PMUTRACE_UNNAMED_NOT] = { "", "", "", "" },
	CAUSE(NO_MAPPING, "no-mapping", "no recorded mapping holds the address",
	      "record mappings too, with a buffer large enough to lose none"),
	CAUSE(FILE_MISSING, "file-missing", "the file was not found",
	      "put a copy in a directory, and give that as the symfs"),
	CAUSE(FILE_DENIED, "file-denied", "this user may not read the file",
	      "run as a user who may, or give a directory with a copy as the symfs"),
	CAUSE(FILE_CHANGED, "file-changed", "the file here is not the one that was recorded",
	      "give a directory with the recorded build as the symfs"),
	CAUSE(STRIPPED, "stripped", "the file is stripped",
	      "install its debug package, or build it unstripped"),
	CAUSE(NO_SYMBOL, "no-symbol", "no symbol covers the address",
	      "look up its offset in a disassembly"),
	CAUSE(KERNEL_HIDDEN, "kernel-hidden", "the kernel hides its addresses from this user",
	      "get CAP_SYSLOG, with kernel.kptr_restrict below 2"),
	CAUSE(KERNEL_OTHER, "kernel-other",
	      "the running kernel is not known to be the recorded one",
	      "save the recording machine's /proc/kallsyms as proc/kallsyms under the symfs"),
	CAUSE(JIT_NO_MAP, "jit-no-map", "the JIT compiler wrote no map of its code",
	      "run node with --perf-basic-prof, java with -XX:+UnlockDiagnosticVMOptions "
	      "-XX:+DumpPerfMapAtExit, or .NET with DOTNET_PerfMapEnabled=1"),
	CAUSE(JIT_STALE, "jit-stale", "the JIT's map is older than the process",
	      "delete it, and have the process write its own"),
	CAUSE(JIT_FOREIGN, "jit-foreign",
	      "the JIT's map belongs to neither the process's user nor root",
	      "delete it, and have the process write its own"),
	CAUSE(JIT_UNLISTED, "jit-unlisted", "the JIT's map does not list the address",
	      "have it written later or more often, as by jcmd PID Compiler.perfmap"),
	CAUSE(JIT_REPLACED, "jit-replaced", "the JIT replaced the code at about that time",
	      "have it write a jitdump file, which has times"),
	CAUSE(GUEST, "guest", "the address is in a virtual machine", "profile inside the guest"),
};

PT_EXPORT const char *pmutrace_unnamed_describe(uint32_t unnamed)
{
	return unnamed < PT_UNNAMED_COUNT ? pt_unnamed_words[unnamed].sentence : "";
}

// SPDX-License-Identifier: MIT
#include "export.h"

#include <errno.h>
#include <libgen.h>
#include <pmutrace/io.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static bool choose_format(struct cli_export *export, const char *name)
{
	export->formatted = true;
	export->chosen = strcasecmp(name, "trace") != 0;
	if (export->chosen &&
	    pmutrace_export_format_for(name, NULL, &export->options.format, &cli_error))
		cli_usage("%s", pmutrace_error_describe(cli_error));
	return export->chosen;
}

void cli_export_choose(struct cli_export *export, const char *path)
{
	uint32_t format = UINT32_MAX;

	if (export->formatted || pmutrace_export_format_for(NULL, path, &format, NULL) ||
	    format == UINT32_MAX)
		return;
	export->options.format = format;
	export->chosen = true;
}

bool cli_export_needs_lines(const struct cli_export *export, uint32_t format)
{
	return format != PMUTRACE_EXPORT_FOLDED ||
	       (export->options.flags & PMUTRACE_EXPORT_INLINED);
}

bool cli_export_option(struct cli_export *export, int option, const char *argument)
{
	switch (option) {
	case EXPORT_OPTION_FORMAT:
		return choose_format(export, argument);
	case EXPORT_OPTION_SYMFS:
		export->given = "--symfs";
		export->import.symfs = argument;
		return true;
	case EXPORT_OPTION_WEIGHT:
		export->given = "--weight";
		if (!strcasecmp(argument, "samples"))
			export->options.flags |= PMUTRACE_EXPORT_UNWEIGHTED;
		else if (!strcasecmp(argument, "period"))
			export->options.flags &= ~PMUTRACE_EXPORT_UNWEIGHTED;
		else
			cli_usage("--weight is period or samples, not '%s'", argument);
		return true;
	case EXPORT_OPTION_INLINE:
		export->given = "--inline";
		export->options.flags |= PMUTRACE_EXPORT_INLINED;
		return true;
	case EXPORT_OPTION_OFF_CPU:
		export->given = "--off-cpu";
		export->import.flags |= PMUTRACE_IMPORT_OFF_CPU;
		return true;
	case EXPORT_OPTION_WALL:
		export->given = "--wall";
		export->import.flags |= PMUTRACE_IMPORT_OFF_CPU;
		export->options.event = "wall";
		return true;
	case EXPORT_OPTION_SPAN:
		export->given = "--span";
		export->options.span = argument;
		return true;
	case EXPORT_OPTION_NO_PARAMETERS:
		export->given = "--no-parameters";
		export->import.flags |= PMUTRACE_IMPORT_NO_PARAMETERS;
		return true;
	case EXPORT_OPTION_CLOCK_RATE:
		export->given = "--clock-rate";
		export->import.clock_hz = cli_number("--clock-rate", argument, 1, UINT64_MAX);
		return true;
	case EXPORT_OPTION_NO_LINES:
		export->given = "--no-lines";
		export->import.flags |= PMUTRACE_IMPORT_NO_LINES;
		return true;
	default:
		return false;
	}
}

void cli_export_check_path(const char *path)
{
	char *copy = strcpy(cli_alloc(strlen(path) + 1, 1), path);
	struct stat status;
	bool exists = !stat(path, &status);
	/* A file is replaced through its directory; a pipe or a device is written directly. */
	bool direct = exists && (!S_ISREG(status.st_mode) || !strncmp(path, "/dev/", 5) ||
				 !strncmp(path, "/proc/", 6));
	int fault = exists && S_ISDIR(status.st_mode) ? EISDIR :
		    !*path			      ? ENOENT :
		    access(direct ? path : dirname(copy), W_OK) ? errno :
								  0;

	free(copy);
	if (fault && strcmp(path, "-") != 0)
		cli_fail("cannot write %s: %s", path, strerror(fault));
}

int cli_export_try_import(struct cli_export *export, struct pmutrace_profile *profile,
			  struct pmutrace_reader *reader, int32_t timeout_ms)
{
	export->import.size = sizeof(export->import);
	if (!cli_export_needs_lines(export, export->options.format))
		export->import.flags |= PMUTRACE_IMPORT_NO_LINES;
	return pmutrace_profile_import(profile, reader, timeout_ms, &export->import, &cli_error);
}

static struct pmutrace_export_options options_of(const struct cli_export *export)
{
	struct pmutrace_export_options options = export->options;
	bool one_event =
		options.format == PMUTRACE_EXPORT_FOLDED || options.format == PMUTRACE_EXPORT_SVG;

	options.size = sizeof(options);
	if (one_event && !options.event)
		options.event =
			export->import.flags & PMUTRACE_IMPORT_OFF_CPU ? "off-cpu" : export->single;
	return options;
}

/* Opening /dev/stdout would fail on a pipe that another user made. */
struct pmutrace_io *cli_export_io(const char *path)
{
	static struct pmutrace_io *standard;

	if (strcmp(path, "-") != 0)
		return NULL;
	if (!standard)
		cli_check(pmutrace_io_from_fd(STDOUT_FILENO, &standard, &cli_error));
	return standard;
}

int cli_export_try_write(const struct cli_export *export, struct pmutrace_profile *profile,
			 const char *path)
{
	struct pmutrace_export_options options = options_of(export);

	options.io = cli_export_io(path);
	return pmutrace_profile_export(profile, options.io ? "standard output" : path, &options,
				       &cli_error);
}

int cli_export_summarize(const struct cli_export *export, struct pmutrace_profile *profile)
{
	struct pmutrace_export_options options = options_of(export);
	struct pmutrace_profile_summary summary;
	int rc = pmutrace_profile_export_summary(profile, &options, &summary, sizeof(summary),
						 &cli_error);

	if (!rc)
		fputs(summary.text, stderr);
	return rc;
}

void cli_export_write(struct cli_export *export, struct pmutrace_profile *profile, const char *path)
{
	cli_check(cli_export_try_write(export, profile, path));
	cli_check(cli_export_summarize(export, profile));
	pmutrace_profile_free(profile);
}

// SPDX-License-Identifier: MIT
#include "cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <pmutrace/table.h>
#include <pmutrace/version.h>

struct pmutrace_error *cli_error;
volatile sig_atomic_t cli_interrupted;

static struct pmutrace_job *job;
static const struct option *known_options;
static bool progress_shown;
static volatile sig_atomic_t impatient;

void cli_hide_progress(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

static void print_bytes(FILE *out, const char *bytes, size_t size)
{
	char *safe = malloc(4 * size + 1);

	if (safe)
		fwrite(safe, 1, pmutrace_printable(bytes, size, safe, 4 * size + 1), out);
	free(safe);
}

void cli_print_text(FILE *out, const char *text)
{
	print_bytes(out, text, strlen(text));
}

/* Only an error's causes and hints may have lines of their own, and those are indented. */
static void say(const char *fmt, va_list args)
{
	char *message;

	if (vasprintf(&message, fmt, args) < 0)
		message = NULL;

	const char *line = message ? message : "out of memory";

	cli_hide_progress();
	fprintf(stderr, "%s: ", program_invocation_short_name);
	for (const char *at = line;; at++) {
		if (*at && strncmp(at, "\n  cause: ", 10) != 0 && strncmp(at, "\n  hint: ", 9) != 0)
			continue;
		print_bytes(stderr, line, at - line);
		fputc('\n', stderr);
		line = at + 1;
		if (!*at)
			break;
	}
	free(message);
}

#define SAY(fmt)                     \
	do {                         \
		va_list args;        \
		va_start(args, fmt); \
		say(fmt, args);      \
		va_end(args);        \
	} while (0)

void cli_warn(const char *fmt, ...)
{
	SAY(fmt);
}

void cli_fail(const char *fmt, ...)
{
	SAY(fmt);
	exit(1);
}

static _Noreturn void suggest_help(void)
{
	fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
	exit(2);
}

void cli_usage(const char *fmt, ...)
{
	SAY(fmt);
	suggest_help();
}

const char *cli_flag_hint(const struct pmutrace_error *error)
{
	static const struct {
		uint32_t reason;
		const char *option, *hint;
	} hints[] = {
		{ PMUTRACE_REASON_NEEDS_CPUS, "all-cpus", "use -a or -C" },
		{ PMUTRACE_REASON_LOCKED_MEMORY, "mmap-pages", "use a smaller -m" },
		{ PMUTRACE_REASON_SAMPLE_RATE, "freq", "use a lower -F" },
		{ PMUTRACE_REASON_NO_COUNTER, "split",
		  "--split divides a group that does not fit" },
	};

	for (const struct option *option = known_options; option && option->name; option++)
		for (size_t i = 0; i < CLI_COUNT(hints); i++)
			if (hints[i].reason == pmutrace_error_reason(error) &&
			    !strcmp(hints[i].option, option->name))
				return hints[i].hint;
	return "";
}

bool cli_succeeded(int rc)
{
	if (rc >= 0)
		return true;

	const char *hint = cli_flag_hint(cli_error);

	cli_warn("%s%s%s", pmutrace_error_describe(cli_error), *hint ? "\n  hint: " : "", hint);
	pmutrace_error_free(cli_error);
	cli_error = NULL;
	return false;
}

void cli_check(int rc)
{
	if (!cli_succeeded(rc))
		exit(1);
}

/* getopt_long() quotes a wrong option as it is, and a pattern can make one of a file's name. */
static const char *unsafe_option(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		size_t size = strlen(argv[i]);

		if (*argv[i] == '-' && pmutrace_printable(argv[i], size, NULL, 0) != size)
			return argv[i];
	}
	return NULL;
}

int cli_option(int argc, char **argv, const char *letters, const struct option *options,
	       const char *help)
{
	/* getopt_long() puts this before its own messages. */
	argv[0] = program_invocation_short_name;
	if (!known_options)
		opterr = !unsafe_option(argc, argv);
	known_options = options;

	int option = getopt_long(argc, argv, letters, options, NULL);

	if (option == '?' && !opterr)
		cli_usage("an option is wrong, perhaps '%s'", unsafe_option(argc, argv));
	if (option == '?')
		suggest_help();
	if (option == 'h')
		fputs(help, stdout);
	else if (option == CLI_OPTION_VERSION)
		printf("%s %s\n", program_invocation_short_name, pmutrace_version());
	else
		return option;
	exit(cli_finish(0));
}

uint64_t cli_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
	char *end;

	errno = 0;

	uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);

	if (*text < '0' || *text > '9' || *end || errno || value < least || value > most)
		cli_usage("%s needs a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
			  least, most, text);
	return value;
}

/* Digit by digit, because a double cannot hold a time of day in nanoseconds. */
uint64_t cli_time(const char *option, const char *text)
{
	size_t whole = strspn(text, "0123456789");
	const char *fraction = text + whole + (text[whole] == '.');
	size_t places = strspn(fraction, "0123456789");
	bool bad = !(whole + places) || places > 9 ||
		   (fraction[places] && strcmp(fraction + places, "s") != 0);
	uint64_t time = 0;

	for (size_t i = 0; i < whole + (text[whole] ? 9 : 0); i++) {
		int digit = i < whole ? text[i] : i - whole < places ? fraction[i - whole] : '0';

		bad |= __builtin_mul_overflow(time, 10, &time);
		bad |= __builtin_add_overflow(time, digit - '0', &time);
	}
	if (bad)
		cli_usage("%s takes a time such as 12.5, 12s or 12500000000, not '%s'", option,
			  text);
	return time;
}

void *cli_alloc(size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size);

	if (!memory)
		cli_fail("out of memory");
	return memory;
}

uint64_t cli_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void interrupt(int number)
{
	if (impatient && !cli_interrupted)
		alarm(1);
	cli_interrupted = number;
	/* NOLINTNEXTLINE(bugprone-signal-handler): documented as safe here */
	pmutrace_job_cancel(job);
}

/* What nohup or another parent ignores stays ignored. */
static void catch_unless_ignored(int number, void (*handler)(int))
{
	struct sigaction before;

	if (!sigaction(number, NULL, &before) && before.sa_handler != SIG_IGN)
		sigaction(number, &(struct sigaction){ .sa_handler = handler }, NULL);
}

void cli_catch_signals(void)
{
	struct sigaction action = { .sa_handler = interrupt };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	catch_unless_ignored(SIGHUP, interrupt);
}

static void do_nothing(int number)
{
	(void)number;
}

void cli_survive_broken_pipes(void)
{
	/* Unlike SIG_IGN, a handler is not passed on to CMD. */
	catch_unless_ignored(SIGPIPE, do_nothing);
	catch_unless_ignored(SIGXFSZ, do_nothing);
}

static void give_up(int number)
{
	_exit(1);
}

void cli_catch_signals_briefly(void)
{
	impatient = true;
	signal(SIGALRM, give_up);
	cli_catch_signals();
}

static void show_progress(void *data, uint64_t done, uint64_t total)
{
	static uint64_t last_ns;
	uint64_t now_ns = cli_now_ns();

	if (!last_ns)
		last_ns = now_ns;
	if (!total || now_ns - last_ns < 250000000)
		return;
	last_ns = now_ns;
	fprintf(stderr, "\r%s: %.0f%%", program_invocation_short_name, 100.0 * done / total);
	progress_shown = true;
}

struct pmutrace_job *cli_job(void)
{
	struct pmutrace_job_options options = {
		.size = sizeof(options),
		.progress = isatty(STDERR_FILENO) ? show_progress : NULL,
	};

	if (!job)
		cli_check(pmutrace_job_new(&options, &job, &cli_error));
	return job;
}

/* The length of the well-formed UTF-8 character at the start of the text, or 0. */
static int character_length(const unsigned char *text, uint32_t *point)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	int length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	uint32_t code = *text & 0x7f >> length;

	*point = *text;
	if (*text < 0xc0 || *text > 0xf4)
		return *text < 0x80;
	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	*point = code;
	return code < least[length] || code > 0x10ffff || code >> 11 == 0x1b ? 0 : length;
}

void cli_json_string(FILE *out, const char *text)
{
	fputc('"', out);
	for (const unsigned char *at = (const unsigned char *)text; *at;) {
		uint32_t code;
		int length = character_length(at, &code);

		if (!length)
			fputs("\\ufffd", out);
		else if (pmutrace_printable((const char *)at, length, NULL, 0) != (size_t)length)
			fprintf(out, "\\u%04x", code);
		else if (*at == '"' || *at == '\\')
			fprintf(out, "\\%c", *at);
		else
			fwrite(at, 1, length, out);
		at += length ? length : 1;
	}
	fputc('"', out);
}

int cli_finish(int status)
{
	cli_hide_progress();
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	cli_warn("cannot write the output: %s", strerror(errno));
	return 1;
}

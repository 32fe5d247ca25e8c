/* SPDX-License-Identifier: MIT */
/* The description of a recording, for people or as JSON. */
#pragma once

#include <pmutrace/reader.h>

#include "cli.h"

/* It reads the records to the end, to count them. */
void describe_source(struct pmutrace_reader *reader, bool json);

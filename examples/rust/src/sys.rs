// SPDX-License-Identifier: MIT
// Made by generate_sys.py from the C headers. Do not edit.
//! The whole C API, under its own names. Each function's manual page describes it.
//!
//! `Default` gives a struct of zeros, with its `size` set if it starts with one.
#![allow(missing_docs, non_camel_case_types)]

use std::marker::{PhantomData, PhantomPinned};
use std::os::raw::{c_char, c_int, c_void};

macro_rules! opaque {
    ($name:ident) => {
        #[repr(C)]
        #[derive(Debug)]
        pub struct $name([u8; 0], PhantomData<(*mut u8, PhantomPinned)>);
    };
}

macro_rules! zeroed {
    ($name:ident $(, $size:ident)?) => {
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number, a raw pointer or an optional function.
                let zeros: Self = unsafe { std::mem::zeroed() };
                $(let zeros = Self { $size: std::mem::size_of::<Self>() as u32, ..zeros };)?
                zeros
            }
        }
    };
}

pub const ARROW_FLAG_DICTIONARY_ORDERED: i64 = 1;
pub const ARROW_FLAG_NULLABLE: i64 = 2;
pub const ARROW_FLAG_MAP_KEYS_SORTED: i64 = 4;
pub const PMUTRACE_VERSION_MAJOR: u32 = 1;
pub const PMUTRACE_VERSION_MINOR: u32 = 1;
pub const PMUTRACE_VERSION_PATCH: u32 = 0;
pub const PMUTRACE_VERSION_NUMBER: u32 = PMUTRACE_VERSION_MAJOR * 10000 + PMUTRACE_VERSION_MINOR * 100 + PMUTRACE_VERSION_PATCH;
pub const PMUTRACE_ANALYSIS_INLINED: u32 = 1 << 0;
pub const PMUTRACE_TOP_BY_FUNCTION: u32 = 0;
pub const PMUTRACE_TOP_BY_LINE: u32 = 1;
pub const PMUTRACE_TOP_BY_LIBRARY: u32 = 2;
pub const PMUTRACE_TOP_BY_THREAD: u32 = 3;
pub const PMUTRACE_TOP_BY_PROCESS: u32 = 4;
pub const PMUTRACE_SIDE_BEFORE: u32 = 0;
pub const PMUTRACE_SIDE_AFTER: u32 = 1;
pub const PMUTRACE_CAPTURE_OFF_CPU: u32 = 1 << 0;
pub const PMUTRACE_CAPTURE_NO_STACKS: u32 = 1 << 1;
pub const PMUTRACE_CAPTURE_THREAD: u32 = 1 << 2;
pub const PMUTRACE_CAPTURE_OVERWRITE_PARTIAL: u32 = 1 << 3;
pub const PMUTRACE_CAPTURE_ALLOCATIONS: u32 = 1 << 4;
pub const PMUTRACE_CATALOG_COMPILED: u32 = 1;
pub const PMUTRACE_CATALOG_KERNEL_TREE: u32 = 2;
pub const PMUTRACE_CATALOG_PERFMON_TREE: u32 = 3;
pub const PMUTRACE_CATALOG_EVENTS_FILE: u32 = 4;
pub const PMUTRACE_CATALOG_PERF_LIST: u32 = 5;
pub const PMUTRACE_LOG_WARNING: u32 = 1;
pub const PMUTRACE_LOG_INFO: u32 = 2;
pub const PMUTRACE_LOG_DEBUG: u32 = 3;
pub const PMUTRACE_CONTEXT_RUN_PERF: u32 = 1 << 0;
pub const PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG: u32 = 1 << 1;
pub const PMUTRACE_COUNTERS_PARTIAL: u32 = 1 << 0;
pub const PMUTRACE_COUNTERS_SPLIT: u32 = 1 << 1;
pub const PMUTRACE_COUNTERS_PER_CPU: u32 = 1 << 2;
pub const PMUTRACE_COUNTERS_USER_READ: u32 = 1 << 3;
pub const PMUTRACE_COUNTERS_PER_PROCESS: u32 = 1 << 4;
pub const PMUTRACE_COUNTERS_PER_CGROUP: u32 = 1 << 5;
pub const PMUTRACE_COUNTERS_SUBTREES: u32 = 1 << 6;
pub const PMUTRACE_COUNT_EXACT: u32 = 1;
pub const PMUTRACE_COUNT_ESTIMATED: u32 = 2;
pub const PMUTRACE_COUNT_NOT_COUNTED: u32 = 3;
pub const PMUTRACE_COUNT_UNSUPPORTED: u32 = 4;
pub const PMUTRACE_COUNT_STARVED: u32 = 1 << 0;
pub const PMUTRACE_COUNT_GAP: u32 = 1 << 1;
pub const PMUTRACE_COUNT_SPLIT: u32 = 1 << 2;
pub const PMUTRACE_COUNT_USER_READ: u32 = 1 << 3;
pub const PMUTRACE_COUNT_USER_ONLY: u32 = 1 << 4;
pub const PMUTRACE_COUNT_WITH_CHILDREN: u32 = 1 << 5;
pub const PMUTRACE_COUNT_GONE: u32 = 1 << 6;
pub const PMUTRACE_BY_EVENT: u32 = 0;
pub const PMUTRACE_BY_CPU: u32 = 1;
pub const PMUTRACE_BY_CORE: u32 = 2;
pub const PMUTRACE_BY_SOCKET: u32 = 3;
pub const PMUTRACE_BY_THREAD: u32 = 4;
pub const PMUTRACE_BY_PROCESS: u32 = 5;
pub const PMUTRACE_BY_CGROUP: u32 = 6;
pub const PMUTRACE_BY_ATTR: u32 = 7;
pub const PMUTRACE_READ_INTERVAL: u32 = 1 << 8;
pub const PMUTRACE_READ_RESET: u32 = 1 << 9;
pub const PMUTRACE_READ_PRUNE: u32 = 1 << 10;
pub const PMUTRACE_E_INVALID: c_int = -1;
pub const PMUTRACE_E_NO_MEMORY: c_int = -2;
pub const PMUTRACE_E_SYNTAX: c_int = -3;
pub const PMUTRACE_E_NOT_FOUND: c_int = -4;
pub const PMUTRACE_E_PERMISSION: c_int = -5;
pub const PMUTRACE_E_UNSUPPORTED: c_int = -6;
pub const PMUTRACE_E_LIMIT: c_int = -7;
pub const PMUTRACE_E_SHORT_BUFFER: c_int = -8;
pub const PMUTRACE_E_CORRUPT: c_int = -9;
pub const PMUTRACE_E_SYSTEM: c_int = -10;
pub const PMUTRACE_E_BUSY: c_int = -11;
pub const PMUTRACE_E_CANCELLED: c_int = -12;
pub const PMUTRACE_REASON_NONE: u32 = 0;
pub const PMUTRACE_REASON_NO_PMU: u32 = 1;
pub const PMUTRACE_REASON_NO_EVENT: u32 = 2;
pub const PMUTRACE_REASON_NO_FEATURE: u32 = 3;
pub const PMUTRACE_REASON_KERNEL_FORBIDDEN: u32 = 4;
pub const PMUTRACE_REASON_CPUS_FORBIDDEN: u32 = 5;
pub const PMUTRACE_REASON_ALL_FORBIDDEN: u32 = 6;
pub const PMUTRACE_REASON_OTHER_USER: u32 = 7;
pub const PMUTRACE_REASON_SANDBOX: u32 = 8;
pub const PMUTRACE_REASON_BPF_FORBIDDEN: u32 = 9;
pub const PMUTRACE_REASON_NEEDS_CPUS: u32 = 10;
pub const PMUTRACE_REASON_NEEDS_LEADER: u32 = 11;
pub const PMUTRACE_REASON_KERNEL_ONLY: u32 = 12;
pub const PMUTRACE_REASON_NO_COUNTER: u32 = 13;
pub const PMUTRACE_REASON_DESCRIPTORS: u32 = 14;
pub const PMUTRACE_REASON_LOCKED_MEMORY: u32 = 15;
pub const PMUTRACE_REASON_SAMPLE_RATE: u32 = 16;
pub const PMUTRACE_REASON_GONE: u32 = 17;
pub const PMUTRACE_REASON_CLOCK_RATE: u32 = 18;
pub const PMUTRACE_ATTR_PRECISE_MAX: u32 = 1 << 0;
pub const PMUTRACE_ATTR_SAMPLE_READ: u32 = 1 << 1;
pub const PMUTRACE_ATTR_WEAK_GROUP: u32 = 1 << 2;
pub const PMUTRACE_ATTR_BPF_COUNTER: u32 = 1 << 3;
pub const PMUTRACE_ATTR_PERCORE: u32 = 1 << 4;
pub const PMUTRACE_ATTR_PER_PKG: u32 = 1 << 5;
pub const PMUTRACE_ATTR_SNAPSHOT: u32 = 1 << 6;
pub const PMUTRACE_ATTR_CORE: u32 = 1 << 7;
pub const PMUTRACE_ATTR_HYBRID: u32 = 1 << 8;
pub const PMUTRACE_ATTR_UNCORE: u32 = 1 << 9;
pub const PMUTRACE_ATTR_IMPLIED: u32 = 1 << 10;
pub const PMUTRACE_ATTR_TOOL: u32 = 1 << 11;
pub const PMUTRACE_FIELD_INTEGER: u32 = 1;
pub const PMUTRACE_FIELD_STRING: u32 = 2;
pub const PMUTRACE_FIELD_ARRAY: u32 = 3;
pub const PMUTRACE_FIELD_SIGNED: u32 = 1 << 0;
pub const PMUTRACE_FIELD_POINTER: u32 = 1 << 1;
pub const PMUTRACE_FIELD_DYNAMIC: u32 = 1 << 2;
pub const PMUTRACE_FIELD_COMMON: u32 = 1 << 3;
pub const PMUTRACE_LISTING_DEPRECATED: u32 = 1 << 0;
pub const PMUTRACE_LISTING_FAULTY: u32 = 1 << 1;
pub const PMUTRACE_METRICS_SUPPLIED: u32 = 1 << 0;
pub const PMUTRACE_METRICS_THRESHOLDS: u32 = 1 << 1;
pub const PMUTRACE_METRICS_NO_GROUPS: u32 = 1 << 2;
pub const PMUTRACE_METRIC_EXACT: u32 = 1;
pub const PMUTRACE_METRIC_ESTIMATED: u32 = 2;
pub const PMUTRACE_METRIC_UNDEFINED: u32 = 3;
pub const PMUTRACE_METRIC_UNSUPPORTED: u32 = 4;
pub const PMUTRACE_THRESHOLD_NONE: u32 = 0;
pub const PMUTRACE_THRESHOLD_UNKNOWN: u32 = 1;
pub const PMUTRACE_THRESHOLD_CLEAR: u32 = 2;
pub const PMUTRACE_THRESHOLD_CROSSED: u32 = 3;
pub const PMUTRACE_PERFDATA_KEEP_STACK_COPIES: u32 = 1 << 0;
pub const PMUTRACE_PERFDATA_NO_LINES: u32 = 1 << 1;
pub const PMUTRACE_PERFDATA_OVERWRITE_PARTIAL: u32 = 1 << 2;
pub const PMUTRACE_HISTOGRAM_SUMMARY: u32 = 0;
pub const PMUTRACE_HISTOGRAM_BUCKETS: u32 = 1;
pub const PMUTRACE_HISTOGRAM_OCTAVES: u32 = 2;
pub const PMUTRACE_IMPORT_NO_LINES: u32 = 1 << 0;
pub const PMUTRACE_IMPORT_OFF_CPU: u32 = 1 << 1;
pub const PMUTRACE_IMPORT_NO_PARAMETERS: u32 = 1 << 2;
pub const PMUTRACE_WEIGHT_COUNT: u32 = 0;
pub const PMUTRACE_WEIGHT_CPU_NS: u32 = 1;
pub const PMUTRACE_WEIGHT_NS: u32 = 2;
pub const PMUTRACE_WEIGHT_BYTES: u32 = 3;
pub const PMUTRACE_FRAME_USER: u32 = 0;
pub const PMUTRACE_FRAME_KERNEL: u32 = 1;
pub const PMUTRACE_FRAME_JIT: u32 = 2;
pub const PMUTRACE_FRAME_OTHER: u32 = 3;
pub const PMUTRACE_TRACK_TOTAL: u32 = 0;
pub const PMUTRACE_TRACK_LEVEL: u32 = 1;
pub const PMUTRACE_EXPORT_FIREFOX: u32 = 0;
pub const PMUTRACE_EXPORT_GECKO: u32 = 1;
pub const PMUTRACE_EXPORT_PPROF: u32 = 2;
pub const PMUTRACE_EXPORT_FOLDED: u32 = 3;
pub const PMUTRACE_EXPORT_SVG: u32 = 4;
pub const PMUTRACE_EXPORT_PERF: u32 = 5;
pub const PMUTRACE_EXPORT_PERFETTO: u32 = 6;
pub const PMUTRACE_EXPORT_GZIP: u32 = 1 << 0;
pub const PMUTRACE_EXPORT_UNWEIGHTED: u32 = 1 << 1;
pub const PMUTRACE_EXPORT_INLINED: u32 = 1 << 2;
pub const PMUTRACE_EXPORT_RESCUE: u32 = 1 << 3;
pub const PMUTRACE_READER_SALVAGE: u32 = 1 << 0;
pub const PMUTRACE_READER_RAW_TIME: u32 = 1 << 1;
pub const PMUTRACE_RECORD_TRACE: u32 = 1;
pub const PMUTRACE_RECORD_SAMPLE: u32 = 2;
pub const PMUTRACE_RECORD_LOST: u32 = 3;
pub const PMUTRACE_RECORD_MAP: u32 = 4;
pub const PMUTRACE_RECORD_NAME: u32 = 5;
pub const PMUTRACE_RECORD_FORK: u32 = 6;
pub const PMUTRACE_RECORD_EXIT: u32 = 7;
pub const PMUTRACE_RECORD_SWITCH_IN: u32 = 8;
pub const PMUTRACE_RECORD_SWITCH_OUT: u32 = 9;
pub const PMUTRACE_RECORD_THROTTLE: u32 = 10;
pub const PMUTRACE_RECORD_UNTHROTTLE: u32 = 11;
pub const PMUTRACE_RECORD_TEXT: u32 = 12;
pub const PMUTRACE_RECORD_CPU_TIME: u32 = 13;
pub const PMUTRACE_RECORD_LABEL: u32 = 14;
pub const PMUTRACE_RECORD_STOP: u32 = 15;
pub const PMUTRACE_RECORD_KERNEL: u32 = 1 << 0;
pub const PMUTRACE_RECORD_GUEST: u32 = 1 << 1;
pub const PMUTRACE_RECORD_EXEC: u32 = 1 << 2;
pub const PMUTRACE_RECORD_PREEMPTED: u32 = 1 << 3;
pub const PMUTRACE_RECORD_UNCOUNTED: u32 = 1 << 4;
pub const PMUTRACE_RECORD_EXACT: u32 = 1 << 5;
pub const PMUTRACE_RECORD_ONGOING: u32 = 1 << 6;
pub const PMUTRACE_RECORD_BLOCKED: u32 = 1 << 7;
pub const PMUTRACE_CHAIN_BRANCHES: u32 = 1 << 0;
pub const PMUTRACE_CHAIN_NO_USER: u32 = 1 << 1;
pub const PMUTRACE_CHAIN_UNWOUND: u32 = 1 << 2;
pub const PMUTRACE_REGIONS_MARKS: u32 = 1 << 0;
pub const PMUTRACE_REGIONS_FROM_ENVIRONMENT: u32 = 1 << 1;
pub const PMUTRACE_REGION_ROWS_BY_THREAD: u32 = 1 << 0;
pub const PMUTRACE_REGION_ROWS_RESET: u32 = 1 << 1;
pub const PMUTRACE_RENDER_TEXT: u32 = 0;
pub const PMUTRACE_RENDER_RAW: u32 = 1;
pub const PMUTRACE_RENDER_JSON: u32 = 2;
pub const PMUTRACE_RENDER_NANOSECONDS: u32 = 1 << 0;
pub const PMUTRACE_RENDER_NO_COLUMNS: u32 = 1 << 1;
pub const PMUTRACE_RENDER_PRINTABLE: u32 = 1 << 2;
pub const PMUTRACE_SAMPLER_SIDE_BAND: u32 = 1 << 0;
pub const PMUTRACE_SAMPLER_SWITCHES: u32 = 1 << 1;
pub const PMUTRACE_SAMPLER_ADDRESS: u32 = 1 << 2;
pub const PMUTRACE_SAMPLER_PER_THREAD: u32 = 1 << 3;
pub const PMUTRACE_SAMPLER_PERF_CLOCK: u32 = 1 << 4;
pub const PMUTRACE_SAMPLER_DRAIN_THREAD: u32 = 1 << 5;
pub const PMUTRACE_SAMPLER_BY_TASK: u32 = 1 << 6;
pub const PMUTRACE_SAMPLER_WEIGHT: u32 = 1 << 7;
pub const PMUTRACE_SAMPLER_DATA_SOURCE: u32 = 1 << 8;
pub const PMUTRACE_SAMPLER_PAGE_SIZES: u32 = 1 << 9;
pub const PMUTRACE_SAMPLER_STACK_NONE: u32 = 0;
pub const PMUTRACE_SAMPLER_STACK_FP: u32 = 1;
pub const PMUTRACE_SAMPLER_STACK_DWARF: u32 = 2;
pub const PMUTRACE_SAMPLER_STACK_AUTO: u32 = 3;
pub const PMUTRACE_SOURCE_BIG_ENDIAN: u32 = 1 << 0;
pub const PMUTRACE_SOURCE_LIVE: u32 = 1 << 1;
pub const PMUTRACE_BUFFER_NANOSECONDS: u32 = 1 << 0;
pub const PMUTRACE_BUFFER_TEXT: u32 = 1 << 1;
pub const PMUTRACE_LAYOUT_METRICS_ONLY: u32 = 1 << 0;
pub const PMUTRACE_LAYOUT_HEADINGS: u32 = 1 << 1;
pub const PMUTRACE_LAYOUT_CPU_TIMES: u32 = 1 << 2;
pub const PMUTRACE_LAYOUT_SUPPORTED_ONLY: u32 = 1 << 3;
pub const PMUTRACE_SYMBOLIZER_NO_LINES: u32 = 1 << 0;
pub const PMUTRACE_SYMBOLIZER_NO_PARAMETERS: u32 = 1 << 1;
pub const PMUTRACE_UNNAMED_NOT: u32 = 0;
pub const PMUTRACE_UNNAMED_NO_MAPPING: u32 = 1;
pub const PMUTRACE_UNNAMED_FILE_MISSING: u32 = 2;
pub const PMUTRACE_UNNAMED_FILE_DENIED: u32 = 3;
pub const PMUTRACE_UNNAMED_FILE_CHANGED: u32 = 4;
pub const PMUTRACE_UNNAMED_STRIPPED: u32 = 5;
pub const PMUTRACE_UNNAMED_NO_SYMBOL: u32 = 6;
pub const PMUTRACE_UNNAMED_KERNEL_HIDDEN: u32 = 7;
pub const PMUTRACE_UNNAMED_KERNEL_OTHER: u32 = 8;
pub const PMUTRACE_UNNAMED_JIT_NO_MAP: u32 = 9;
pub const PMUTRACE_UNNAMED_JIT_STALE: u32 = 10;
pub const PMUTRACE_UNNAMED_JIT_FOREIGN: u32 = 11;
pub const PMUTRACE_UNNAMED_JIT_UNLISTED: u32 = 12;
pub const PMUTRACE_UNNAMED_JIT_REPLACED: u32 = 13;
pub const PMUTRACE_UNNAMED_GUEST: u32 = 14;
pub const PMUTRACE_CODE_INLINED: u32 = 1 << 0;
pub const PMUTRACE_CODE_KERNEL: u32 = 1 << 1;
pub const PMUTRACE_CODE_JIT: u32 = 1 << 2;
pub const PMUTRACE_CELL_NULL: u32 = 0;
pub const PMUTRACE_CELL_INTEGER: u32 = 1;
pub const PMUTRACE_CELL_UNSIGNED: u32 = 2;
pub const PMUTRACE_CELL_REAL: u32 = 3;
pub const PMUTRACE_CELL_BOOLEAN: u32 = 4;
pub const PMUTRACE_CELL_TEXT: u32 = 5;
pub const PMUTRACE_CELL_BYTES: u32 = 6;
pub const PMUTRACE_CELL_TEXT_LIST: u32 = 7;
pub const PMUTRACE_CELL_INTEGER_LIST: u32 = 8;
pub const PMUTRACE_CELL_UNSIGNED_LIST: u32 = 9;
pub const PMUTRACE_COLUMN_KEY: u32 = 1 << 0;
pub const PMUTRACE_COLUMN_TIMESTAMP: u32 = 1 << 1;
pub const PMUTRACE_COLUMN_ADDRESS: u32 = 1 << 2;
pub const PMUTRACE_COLUMN_CHANGE: u32 = 1 << 3;
pub const PMUTRACE_COLUMN_WIDE: u32 = 1 << 4;
pub const PMUTRACE_COLUMN_DETAIL: u32 = 1 << 5;
pub const PMUTRACE_TABLE_TEXT: u32 = 0;
pub const PMUTRACE_TABLE_CSV: u32 = 1;
pub const PMUTRACE_TABLE_JSON: u32 = 2;
pub const PMUTRACE_TABLE_PROMETHEUS: u32 = 3;
pub const PMUTRACE_TALLY_BY_PROCESS: u32 = 1 << 0;
pub const PMUTRACE_TALLY_BY_THREAD: u32 = 1 << 1;
pub const PMUTRACE_TALLY_BY_CPU: u32 = 1 << 2;
pub const PMUTRACE_TALLY_BY_USER: u32 = 1 << 3;
pub const PMUTRACE_TALLY_BY_CGROUP: u32 = 1 << 4;
pub const PMUTRACE_TALLY_RESET: u32 = 1 << 0;
pub const PMUTRACE_TARGET_CHILDREN: u32 = 1 << 0;
pub const PMUTRACE_TARGET_NO_CHILDREN: u32 = 1 << 1;
pub const PMUTRACE_TARGET_MACHINE: u32 = 1 << 2;
pub const PMUTRACE_TARGET_TREE: u32 = 1 << 3;
pub const PMUTRACE_TARGET_USER_FALLBACK: u32 = 1 << 4;
pub const PMUTRACE_TARGET_OTHER_THREADS: u32 = 1 << 5;
pub const PMUTRACE_VIEW_STATES: u32 = 1;
pub const PMUTRACE_VIEW_SCHED: u32 = 2;
pub const PMUTRACE_VIEW_SYSCALLS: u32 = 3;
pub const PMUTRACE_VIEW_IO: u32 = 4;
pub const PMUTRACE_VIEW_SPANS: u32 = 5;
pub const PMUTRACE_TIMELINE_THREAD: u32 = 1 << 0;
pub const PMUTRACE_PERFETTO_GZIP: u32 = 1 << 0;
pub const PMUTRACE_PERFETTO_NO_LINES: u32 = 1 << 1;
pub const PMUTRACE_PERFETTO_NO_PARAMETERS: u32 = 1 << 2;
pub const PMUTRACE_TRACER_STACKS: u32 = 1 << 0;
pub const PMUTRACE_TRACER_IGNORE_CALLER: u32 = 1 << 1;
pub const PMUTRACE_TRACER_USER_STACKS: u32 = 1 << 2;
pub const PMUTRACE_COMPRESSION_DEFAULT: u32 = 0;
pub const PMUTRACE_COMPRESSION_NONE: u32 = 1;
pub const PMUTRACE_COMPRESSION_ZSTD: u32 = 2;
pub const PMUTRACE_COMPRESSION_ZLIB: u32 = 3;
pub const PMUTRACE_WRITER_OVERWRITE_PARTIAL: u32 = 1 << 0;
pub const PMUTRACE_WRITER_UNCHECKED: u32 = 1 << 1;

opaque!(pmutrace_capture);
opaque!(pmutrace_context);
opaque!(pmutrace_counters);
opaque!(pmutrace_cursor);
opaque!(pmutrace_diff);
opaque!(pmutrace_error);
opaque!(pmutrace_events);
opaque!(pmutrace_field);
opaque!(pmutrace_filter);
opaque!(pmutrace_io);
opaque!(pmutrace_job);
opaque!(pmutrace_latency);
opaque!(pmutrace_listing);
opaque!(pmutrace_mappings);
opaque!(pmutrace_marks);
opaque!(pmutrace_metrics);
opaque!(pmutrace_perfdata);
opaque!(pmutrace_profile);
opaque!(pmutrace_reader);
opaque!(pmutrace_record_names);
opaque!(pmutrace_regions);
opaque!(pmutrace_renderer);
opaque!(pmutrace_sampler);
opaque!(pmutrace_stat);
opaque!(pmutrace_strand);
opaque!(pmutrace_symbolizer);
opaque!(pmutrace_table);
opaque!(pmutrace_tally);
opaque!(pmutrace_target);
opaque!(pmutrace_tracer);
opaque!(pmutrace_writer);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_analysis_options {
    pub size: u32,
    pub flags: u32,
    pub start_ns: u64,
    pub end_ns: u64,
    pub span: *const c_char,
    pub comm: *const c_char,
    pub pids: *const i32,
    pub pid_count: usize,
    pub tids: *const i32,
    pub tid_count: usize,
    pub event: *const c_char,
    pub by: u32,
    pub reserved: u32,
    pub job: *mut pmutrace_job,
    pub symfs: *const c_char,
    pub clock_hz: u64,
}
zeroed!(pmutrace_analysis_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_diff_options {
    pub size: u32,
    pub flags: u32,
}
zeroed!(pmutrace_diff_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_diff_verdict {
    pub name: *const c_char,
    pub before: f64,
    pub after: f64,
    pub change: f64,
    pub p_value: f64,
    pub significant: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_diff_verdict);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_capture_options {
    pub size: u32,
    pub flags: u32,
    pub target: *const pmutrace_target,
    pub events: *const c_char,
    pub sampling: *const pmutrace_sampler_options,
    pub import: *const pmutrace_import_options,
    pub profile: *mut pmutrace_profile,
    pub path: *const c_char,
    pub tracer: *mut pmutrace_tracer,
    pub counters: *const c_char,
    pub metrics: *const c_char,
    pub interval_ms: u32,
    pub reserved: u32,
    pub io: *mut pmutrace_io,
}
zeroed!(pmutrace_capture_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_catalog_info {
    pub source: *const c_char,
    pub table: *const c_char,
    pub cpu_pattern: *const c_char,
    pub kind: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_catalog_info);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_catalog_options {
    pub size: u32,
    pub flags: u32,
    pub job: *mut pmutrace_job,
}
zeroed!(pmutrace_catalog_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_catalog_summary {
    pub tables: u64,
    pub entries: u64,
    pub events: u64,
    pub metrics: u64,
    pub faulty: u64,
    pub nameless: u64,
    pub repeated: u64,
    pub missing: u64,
    pub unmapped: u64,
}
zeroed!(pmutrace_catalog_summary);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_context_options {
    pub size: u32,
    pub flags: u32,
    pub sysfs_root: *const c_char,
    pub cpuid: *const c_char,
    pub log: Option<unsafe extern "C" fn(log_data: *mut c_void, level: u32, message: *const c_char)>,
    pub log_data: *mut c_void,
}
zeroed!(pmutrace_context_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_counters_options {
    pub size: u32,
    pub flags: u32,
    pub target: *const pmutrace_target,
}
zeroed!(pmutrace_counters_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_count {
    pub raw: u64,
    pub estimate: u64,
    pub value: f64,
    pub enabled_ns: u64,
    pub running_ns: u64,
    pub status: u32,
    pub flags: u32,
    pub event: u32,
    pub cpu: i32,
    pub pid: i32,
    pub tid: i32,
    pub socket: i32,
    pub die: i32,
    pub core: i32,
    pub sources: u32,
    pub cgroup_id: u64,
    pub name: *const c_char,
    pub unit: *const c_char,
    pub owner: *const c_char,
}
zeroed!(pmutrace_count);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_descriptor {
    pub fd: i32,
    pub leader_fd: i32,
    pub attr: u32,
    pub event: u32,
    pub cpu: i32,
    pub tid: i32,
    pub read_format: u64,
}
zeroed!(pmutrace_descriptor);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_events_options {
    pub size: u32,
    pub flags: u32,
}
zeroed!(pmutrace_events_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_own_attr {
    pub attr: *const c_void,
    pub name: *const c_char,
    pub joins_group: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_own_attr);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_event_info {
    pub name: *const c_char,
    pub unit: *const c_char,
    pub scale: f64,
}
zeroed!(pmutrace_event_info);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_attr_info {
    pub pmu: *const c_char,
    pub cpus: *const c_char,
    pub unit: *const c_char,
    pub source: *const c_char,
    pub scale: f64,
    pub event: u32,
    pub leader: u32,
    pub flags: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_attr_info);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_field_info {
    pub name: *const c_char,
    pub declaration: *const c_char,
    pub r#type: u32,
    pub flags: u32,
    pub offset: u32,
    pub size: u32,
    pub element_size: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_field_info);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_filter_options {
    pub size: u32,
    pub flags: u32,
}
zeroed!(pmutrace_filter_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_job_options {
    pub size: u32,
    pub flags: u32,
    pub progress: Option<unsafe extern "C" fn(progress_data: *mut c_void, done: u64, total: u64)>,
    pub progress_data: *mut c_void,
}
zeroed!(pmutrace_job_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_listing_options {
    pub size: u32,
    pub flags: u32,
    pub pattern: *const c_char,
}
zeroed!(pmutrace_listing_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_listing_info {
    pub name: *const c_char,
    pub alias: *const c_char,
    pub kind: *const c_char,
    pub pmu: *const c_char,
    pub topic: *const c_char,
    pub description: *const c_char,
    pub terms: *const c_char,
    pub source: *const c_char,
    pub flags: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_listing_info);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_marks_options {
    pub size: u32,
    pub flags: u32,
    pub tracer: *mut pmutrace_tracer,
}
zeroed!(pmutrace_marks_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_metric_info {
    pub name: *const c_char,
    pub pmu: *const c_char,
    pub expression: *const c_char,
    pub threshold: *const c_char,
    pub groups: *const c_char,
    pub constraint: *const c_char,
    pub unit: *const c_char,
    pub description: *const c_char,
    pub source: *const c_char,
    pub scale: f64,
    pub level: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_metric_info);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_metrics_options {
    pub size: u32,
    pub flags: u32,
    pub target: *const pmutrace_target,
    pub events: *const c_char,
    pub modifiers: *const c_char,
    pub topdown_level: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_metrics_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_metric_value {
    pub raw: f64,
    pub value: f64,
    pub scale: f64,
    pub status: u32,
    pub threshold: u32,
    pub name: *const c_char,
    pub pmu: *const c_char,
    pub unit: *const c_char,
    pub missing: *const c_char,
}
zeroed!(pmutrace_metric_value);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_metric_input {
    pub name: *const c_char,
    pub pmu: *const c_char,
    pub count: f64,
    pub status: u32,
    pub sources: u32,
}
zeroed!(pmutrace_metric_input);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_perfdata_options {
    pub size: u32,
    pub flags: u32,
    pub compression: u32,
    pub reserved: u32,
    pub symfs: *const c_char,
    pub io: *mut pmutrace_io,
    pub job: *mut pmutrace_job,
}
zeroed!(pmutrace_perfdata_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_perfdata_totals {
    pub samples: u64,
    pub cut_short: u64,
    pub unnamed: u64,
    pub left_out: u64,
    pub bytes: u64,
    pub partial_path: *const c_char,
}
zeroed!(pmutrace_perfdata_totals);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_latency_options {
    pub size: u32,
    pub flags: u32,
    pub target: *const pmutrace_target,
    pub filter: *const pmutrace_filter,
    pub functions: *const *const c_char,
    pub function_count: usize,
    pub from: *const c_char,
    pub to: *const c_char,
    pub keys: u32,
    pub max_buckets: u32,
}
zeroed!(pmutrace_latency_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_profile_options {
    pub size: u32,
    pub flags: u32,
    pub title: *const c_char,
}
zeroed!(pmutrace_profile_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_import_options {
    pub size: u32,
    pub flags: u32,
    pub symfs: *const c_char,
    pub job: *mut pmutrace_job,
    pub clock_hz: u64,
}
zeroed!(pmutrace_import_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_profile_frame {
    pub function: *const c_char,
    pub library: *const c_char,
    pub file: *const c_char,
    pub address: u64,
    pub line: u32,
    pub origin: u32,
}
zeroed!(pmutrace_profile_frame);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_profile_sample {
    pub time_ns: u64,
    pub weight: u64,
    pub event: u32,
    pub stack: u32,
    pub pid: i32,
    pub tid: i32,
}
zeroed!(pmutrace_profile_sample);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_profile_summary {
    pub samples: u64,
    pub lost: u64,
    pub unnamed: u64,
    pub cut_short: u64,
    pub throttled: u64,
    pub text: *const c_char,
    pub unsampled_ns: u64,
}
zeroed!(pmutrace_profile_summary);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_export_options {
    pub size: u32,
    pub flags: u32,
    pub format: u32,
    pub reserved: u32,
    pub event: *const c_char,
    pub job: *mut pmutrace_job,
    pub span: *const c_char,
    pub io: *mut pmutrace_io,
    pub baseline: *mut pmutrace_profile,
}
zeroed!(pmutrace_export_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_reader_options {
    pub size: u32,
    pub flags: u32,
    pub threads: u32,
    pub reserved: u32,
    pub io: *mut pmutrace_io,
}
zeroed!(pmutrace_reader_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_selection {
    pub size: u32,
    pub flags: u32,
    pub start: u64,
    pub end: u64,
    pub cpus: *const u32,
    pub cpu_count: usize,
    pub buffers: *const *const c_char,
    pub buffer_count: usize,
    pub events: *const *const c_char,
    pub event_count: usize,
}
zeroed!(pmutrace_selection, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_record {
    pub time: u64,
    pub r#type: u16,
    pub flags: u16,
    pub event: u32,
    pub buffer: u32,
    pub cpu: i32,
    pub pid: i32,
    pub tid: i32,
    pub data: *const c_void,
    pub detail: *const c_void,
    pub period: u64,
    pub ip: u64,
    pub data_size: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_record);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_record_branch {
    pub from: u64,
    pub to: u64,
    pub flags: u64,
}
zeroed!(pmutrace_record_branch);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_record_sample {
    pub size: u32,
    pub stack_depth: u32,
    pub stack: *const u64,
    pub user_registers: *const u64,
    pub user_register_mask: u64,
    pub address: u64,
    pub user_stack: *const c_void,
    pub user_stack_size: u32,
    pub user_abi: u32,
    pub names: *const pmutrace_record_names,
    pub chain_flags: u32,
    pub branch_count: u32,
    pub branches: *const pmutrace_record_branch,
    pub registers: *const u64,
    pub register_mask: u64,
    pub register_abi: u32,
    pub weight2: u16,
    pub weight3: u16,
    pub weight: u64,
    pub data_source: u64,
    pub physical_address: u64,
    pub data_page_size: u64,
    pub code_page_size: u64,
    pub transaction: u64,
    pub cgroup: u64,
}
zeroed!(pmutrace_record_sample, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_record_switch {
    pub size: u32,
    pub other_pid: i32,
    pub other_tid: i32,
    pub reserved: u32,
}
zeroed!(pmutrace_record_switch, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_record_map {
    pub size: u32,
    pub protection: u32,
    pub start: u64,
    pub length: u64,
    pub offset: u64,
    pub inode: u64,
    pub device: u64,
    pub build_id_size: u32,
    pub build_id: [u8; 20],
    pub path: *const c_char,
}
zeroed!(pmutrace_record_map, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_record_task {
    pub size: u32,
    pub parent_pid: i32,
    pub parent_tid: i32,
    pub reserved: u32,
    pub name: *const c_char,
}
zeroed!(pmutrace_record_task, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_regions_options {
    pub size: u32,
    pub flags: u32,
    pub metrics: *const pmutrace_metrics,
    pub context: *mut pmutrace_context,
    pub every: u32,
    pub max_paths: u32,
}
zeroed!(pmutrace_regions_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_regions_table_options {
    pub size: u32,
    pub flags: u32,
}
zeroed!(pmutrace_regions_table_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_renderer_options {
    pub size: u32,
    pub flags: u32,
    pub style: u32,
    pub reserved: u32,
    pub names: *const pmutrace_symbolizer_options,
}
zeroed!(pmutrace_renderer_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_sampler_options {
    pub size: u32,
    pub flags: u32,
    pub target: *const pmutrace_target,
    pub filter: *const pmutrace_filter,
    pub period: u64,
    pub frequency_hz: u64,
    pub ring_size: u64,
    pub stack: u32,
    pub user_stack_size: u32,
    pub branches: u64,
    pub registers: u64,
    pub user_registers: u64,
    pub field_filter: *const c_char,
    pub field_filters: *const *const c_char,
    pub wakeup_samples: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_sampler_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_sampler_totals {
    pub samples: u64,
    pub filtered: u64,
    pub lost: u64,
    pub throttled: u64,
    pub late: u64,
    pub ring_size: u64,
    pub gaps: u64,
    pub dropped: u64,
    pub stack_size: u64,
}
zeroed!(pmutrace_sampler_totals);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_source_info {
    pub format: *const c_char,
    pub compression: *const c_char,
    pub arch: *const c_char,
    pub host: *const c_char,
    pub release: *const c_char,
    pub command_line: *const c_char,
    pub wall_time_ns: u64,
    pub clock_time: u64,
    pub flags: u32,
    pub version: u32,
    pub long_size: u32,
    pub cpu_count: u32,
    pub buffer_count: u32,
    pub option_count: u32,
    pub damage_count: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_source_info);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_source_buffer {
    pub name: *const c_char,
    pub clock: *const c_char,
    pub cpus: *const u32,
    pub cpu_count: u32,
    pub flags: u32,
    pub page_size: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_source_buffer);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_source_event {
    pub name: *const c_char,
    pub system: *const c_char,
    pub format: *const c_char,
    pub unit: *const c_char,
    pub scale: f64,
    pub period: u64,
    pub frequency_hz: u64,
    pub event: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_source_event);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_source_option {
    pub data: *const c_void,
    pub id: u32,
    pub size: u32,
}
zeroed!(pmutrace_source_option);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_source_symbol {
    pub name: *const c_char,
    pub module: *const c_char,
    pub address: u64,
}
zeroed!(pmutrace_source_symbol);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_source_totals {
    pub lost: u64,
    pub uncounted_losses: u64,
    pub filtered: u64,
    pub throttled: u64,
    pub dropped: u64,
    pub gaps: u64,
}
zeroed!(pmutrace_source_totals);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_stat_options {
    pub size: u32,
    pub flags: u32,
    pub mode: u32,
    pub reserved: u32,
}
zeroed!(pmutrace_stat_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_layout_options {
    pub size: u32,
    pub flags: u32,
    pub format: u32,
    pub reserved: u32,
    pub separator: *const c_char,
    pub title: *const c_char,
    pub cgroup: *const c_char,
    pub time_ns: u64,
    pub user_ns: u64,
    pub system_ns: u64,
    pub io: *mut pmutrace_io,
}
zeroed!(pmutrace_layout_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_symbolizer_options {
    pub size: u32,
    pub flags: u32,
    pub symfs: *const c_char,
}
zeroed!(pmutrace_symbolizer_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_symbolizer_frame {
    pub function: *const c_char,
    pub file: *const c_char,
    pub library: *const c_char,
    pub address: u64,
    pub offset: u64,
    pub index: u32,
    pub line: u32,
    pub flags: u32,
    pub unnamed: u32,
}
zeroed!(pmutrace_symbolizer_frame);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_column {
    pub name: *const c_char,
    pub r#type: u32,
    pub flags: u32,
    pub unit: *const c_char,
}
zeroed!(pmutrace_column);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_cell {
    pub r#type: u32,
    pub size: u32,
    pub integer: i64,
    pub real: f64,
    pub text: *const c_char,
    pub items: *const c_void,
}
zeroed!(pmutrace_cell);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_table_write_options {
    pub size: u32,
    pub flags: u32,
    pub format: u32,
    pub reserved: u32,
    pub limit: u64,
    pub job: *mut pmutrace_job,
    pub io: *mut pmutrace_io,
}
zeroed!(pmutrace_table_write_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_reader_table_options {
    pub size: u32,
    pub flags: u32,
    pub fields: *const *const c_char,
    pub field_count: usize,
    pub job: *mut pmutrace_job,
}
zeroed!(pmutrace_reader_table_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ArrowSchema {
    pub format: *const c_char,
    pub name: *const c_char,
    pub metadata: *const c_char,
    pub flags: i64,
    pub n_children: i64,
    pub children: *mut *mut ArrowSchema,
    pub dictionary: *mut ArrowSchema,
    pub release: Option<unsafe extern "C" fn(_: *mut ArrowSchema)>,
    pub private_data: *mut c_void,
}
zeroed!(ArrowSchema);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ArrowArray {
    pub length: i64,
    pub null_count: i64,
    pub offset: i64,
    pub n_buffers: i64,
    pub n_children: i64,
    pub buffers: *mut *const c_void,
    pub children: *mut *mut ArrowArray,
    pub dictionary: *mut ArrowArray,
    pub release: Option<unsafe extern "C" fn(_: *mut ArrowArray)>,
    pub private_data: *mut c_void,
}
zeroed!(ArrowArray);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ArrowArrayStream {
    pub get_schema: Option<unsafe extern "C" fn(_: *mut ArrowArrayStream, out: *mut ArrowSchema) -> c_int>,
    pub get_next: Option<unsafe extern "C" fn(_: *mut ArrowArrayStream, out: *mut ArrowArray) -> c_int>,
    pub get_last_error: Option<unsafe extern "C" fn(_: *mut ArrowArrayStream) -> *const c_char>,
    pub release: Option<unsafe extern "C" fn(_: *mut ArrowArrayStream)>,
    pub private_data: *mut c_void,
}
zeroed!(ArrowArrayStream);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_tally_options {
    pub size: u32,
    pub flags: u32,
    pub target: *const pmutrace_target,
    pub filter: *const pmutrace_filter,
    pub period: u64,
    pub keys: u32,
    pub max_keys: u32,
}
zeroed!(pmutrace_tally_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_tally_row {
    pub sum: u64,
    pub start_ns: u64,
    pub cgroup_id: u64,
    pub event: u32,
    pub pid: i32,
    pub tid: i32,
    pub cpu: i32,
    pub uid: u32,
    pub reserved: u32,
    pub name: [c_char; 16],
}
zeroed!(pmutrace_tally_row);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_tally_totals {
    pub sum: u64,
    pub overflow: u64,
    pub filtered: u64,
    pub lost: u64,
    pub throttled: u64,
    pub period: u64,
    pub enabled_ns: u64,
    pub running_ns: u64,
    pub gaps: u64,
    pub name: *const c_char,
}
zeroed!(pmutrace_tally_totals);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_target_options {
    pub size: u32,
    pub flags: u32,
    pub pids: *const i32,
    pub tids: *const i32,
    pub pid_count: usize,
    pub tid_count: usize,
    pub command: *const *const c_char,
    pub cgroup: *const c_char,
    pub user: *const c_char,
    pub cpus: *const c_char,
}
zeroed!(pmutrace_target_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_timeline_options {
    pub size: u32,
    pub flags: u32,
    pub tracer: *mut pmutrace_tracer,
    pub until: *mut pmutrace_target,
}
zeroed!(pmutrace_timeline_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_perfetto_options {
    pub size: u32,
    pub flags: u32,
    pub symfs: *const c_char,
    pub clock_hz: u64,
    pub job: *mut pmutrace_job,
    pub io: *mut pmutrace_io,
}
zeroed!(pmutrace_perfetto_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_mappings_options {
    pub size: u32,
    pub flags: u32,
    pub target: *const pmutrace_target,
}
zeroed!(pmutrace_mappings_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_tracer_options {
    pub size: u32,
    pub flags: u32,
    pub clock: *const c_char,
    pub function_tracer: *const c_char,
    pub functions: *const c_char,
    pub buffer_size: u64,
}
zeroed!(pmutrace_tracer_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_writer_options {
    pub size: u32,
    pub flags: u32,
    pub version: u32,
    pub compression: u32,
    pub threads: u32,
    pub reserved: u32,
    pub job: *mut pmutrace_job,
    pub io: *mut pmutrace_io,
}
zeroed!(pmutrace_writer_options, size);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct pmutrace_writer_value {
    pub integer: i64,
    pub data: *const c_void,
    pub size: usize,
}
zeroed!(pmutrace_writer_value);

extern "C" {
    pub fn pmutrace_profile_top(profile: *mut pmutrace_profile, options: *const pmutrace_analysis_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_callers(profile: *mut pmutrace_profile, function: *const c_char, options: *const pmutrace_analysis_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_callees(profile: *mut pmutrace_profile, function: *const c_char, options: *const pmutrace_analysis_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_samples(profile: *mut pmutrace_profile, options: *const pmutrace_analysis_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_quality(profile: *mut pmutrace_profile, options: *const pmutrace_analysis_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_narrowed_table(readers: *const *mut pmutrace_reader, count: usize, event: *const c_char, options: *const pmutrace_analysis_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_diff_new(context: *mut pmutrace_context, options: *const pmutrace_diff_options, diff: *mut *mut pmutrace_diff, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_diff_add_profile(diff: *mut pmutrace_diff, side: u32, profile: *mut pmutrace_profile, options: *const pmutrace_analysis_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_diff_add_file(diff: *mut pmutrace_diff, side: u32, path: *const c_char, options: *const pmutrace_analysis_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_diff_table(diff: *mut pmutrace_diff, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_diff_judge(diff: *mut pmutrace_diff, verdict: *mut pmutrace_diff_verdict, verdict_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_diff_export(diff: *mut pmutrace_diff, path: *const c_char, options: *const pmutrace_export_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_diff_free(diff: *mut pmutrace_diff);
    pub fn pmutrace_capture_open(context: *mut pmutrace_context, options: *const pmutrace_capture_options, capture: *mut *mut pmutrace_capture, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_capture_run(capture: *mut pmutrace_capture, until: *mut pmutrace_target, job: *mut pmutrace_job, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_capture_start(capture: *mut pmutrace_capture, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_capture_read(capture: *mut pmutrace_capture, timeout_ms: u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_capture_stop(capture: *mut pmutrace_capture, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_capture_summary(capture: *mut pmutrace_capture, text: *mut *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_capture_free(capture: *mut pmutrace_capture);
    pub fn pmutrace_context_cpuid(context: *mut pmutrace_context, cpuid: *mut *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_context_add_catalog(context: *mut pmutrace_context, path: *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_context_add_catalog_buffer(context: *mut pmutrace_context, name: *const c_char, data: *const c_void, size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_context_catalogs(context: *mut pmutrace_context, rows: *mut pmutrace_catalog_info, row_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_catalog_compile(context: *mut pmutrace_context, sources: *const *const c_char, source_count: usize, path: *const c_char, options: *const pmutrace_catalog_options, summary: *mut pmutrace_catalog_summary, summary_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_context_new(options: *const pmutrace_context_options, context: *mut *mut pmutrace_context, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_context_free(context: *mut pmutrace_context);
    pub fn pmutrace_counters_open(events: *const pmutrace_events, options: *const pmutrace_counters_options, counters: *mut *mut pmutrace_counters, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_counters_start(counters: *mut pmutrace_counters, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_counters_stop(counters: *mut pmutrace_counters, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_counters_reset(counters: *mut pmutrace_counters, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_counters_read(counters: *mut pmutrace_counters, counts: *mut pmutrace_count, count_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_counters_read_by(counters: *mut pmutrace_counters, mode: u32, counts: *mut pmutrace_count, count_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_counters_reason(counters: *mut pmutrace_counters, event: usize) -> *const pmutrace_error;
    pub fn pmutrace_counters_descriptors(counters: *const pmutrace_counters, descriptors: *mut pmutrace_descriptor, descriptor_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_counters_free(counters: *mut pmutrace_counters);
    pub fn pmutrace_error_code(error: *const pmutrace_error) -> c_int;
    pub fn pmutrace_error_reason(error: *const pmutrace_error) -> u32;
    pub fn pmutrace_error_message(error: *const pmutrace_error) -> *const c_char;
    pub fn pmutrace_error_hint(error: *const pmutrace_error) -> *const c_char;
    pub fn pmutrace_error_errno(error: *const pmutrace_error) -> c_int;
    pub fn pmutrace_error_position(error: *const pmutrace_error) -> i64;
    pub fn pmutrace_error_cause(error: *const pmutrace_error) -> *const pmutrace_error;
    pub fn pmutrace_error_describe(error: *const pmutrace_error) -> *const c_char;
    pub fn pmutrace_error_free(error: *mut pmutrace_error);
    pub fn pmutrace_events_resolve(context: *mut pmutrace_context, text: *const c_char, options: *const pmutrace_events_options, events: *mut *mut pmutrace_events, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_events_from_attrs(context: *mut pmutrace_context, attrs: *const pmutrace_own_attr, attr_size: usize, count: usize, events: *mut *mut pmutrace_events, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_events_free(events: *mut pmutrace_events);
    pub fn pmutrace_events_count(events: *const pmutrace_events) -> usize;
    pub fn pmutrace_events_info(events: *const pmutrace_events, index: usize, info: *mut pmutrace_event_info, info_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_events_attr_count(events: *const pmutrace_events) -> usize;
    pub fn pmutrace_events_attr_info(events: *const pmutrace_events, index: usize, info: *mut pmutrace_attr_info, info_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_events_attr(events: *const pmutrace_events, index: usize, attr: *mut c_void, attr_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_fields(reader: *mut pmutrace_reader, event: u32, fields: *mut pmutrace_field_info, field_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_find_field(reader: *mut pmutrace_reader, event: u32, name: *const c_char, field: *mut *const pmutrace_field, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_field_integer(field: *const pmutrace_field, record: *const pmutrace_record, record_size: usize, index: usize, value: *mut i64, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_field_bytes(field: *const pmutrace_field, record: *const pmutrace_record, record_size: usize, bytes: *mut *const c_void, size: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_field_integer_column(field: *const pmutrace_field, records: *const pmutrace_record, record_size: usize, record_count: usize, index: usize, values: *mut i64, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_field_bytes_column(field: *const pmutrace_field, records: *const pmutrace_record, record_size: usize, record_count: usize, cells: *mut c_void, cell_size: *mut usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_filter_new(context: *mut pmutrace_context, expression: *const c_char, options: *const pmutrace_filter_options, filter: *mut *mut pmutrace_filter, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_filter_free(filter: *mut pmutrace_filter);
    pub fn pmutrace_io_from_fd(fd: c_int, io: *mut *mut pmutrace_io, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_io_from_memory(data: *const c_void, size: usize, io: *mut *mut pmutrace_io, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_io_bytes(io: *mut pmutrace_io, data: *mut *const c_void, size: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_io_free(io: *mut pmutrace_io);
    pub fn pmutrace_job_new(options: *const pmutrace_job_options, job: *mut *mut pmutrace_job, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_job_cancel(job: *mut pmutrace_job);
    pub fn pmutrace_job_free(job: *mut pmutrace_job);
    pub fn pmutrace_listing_new(context: *mut pmutrace_context, options: *const pmutrace_listing_options, listing: *mut *mut pmutrace_listing, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_listing_count(listing: *const pmutrace_listing) -> usize;
    pub fn pmutrace_listing_info(listing: *const pmutrace_listing, index: usize, info: *mut pmutrace_listing_info, info_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_listing_free(listing: *mut pmutrace_listing);
    pub fn pmutrace_marks_open(context: *mut pmutrace_context, options: *const pmutrace_marks_options, marks: *mut *mut pmutrace_marks, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_marks_active(marks: *const pmutrace_marks) -> c_int;
    pub fn pmutrace_marks_instant(marks: *mut pmutrace_marks, name: *const c_char);
    pub fn pmutrace_marks_begin(marks: *mut pmutrace_marks, name: *const c_char);
    pub fn pmutrace_marks_end(marks: *mut pmutrace_marks);
    pub fn pmutrace_marks_value(marks: *mut pmutrace_marks, name: *const c_char, value: i64);
    pub fn pmutrace_marks_free(marks: *mut pmutrace_marks);
    pub fn pmutrace_context_metrics(context: *mut pmutrace_context, rows: *mut pmutrace_metric_info, row_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_context_define_metric(context: *mut pmutrace_context, info: *const pmutrace_metric_info, info_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_context_set_literal(context: *mut pmutrace_context, name: *const c_char, value: f64, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_metrics_resolve(context: *mut pmutrace_context, names: *const c_char, options: *const pmutrace_metrics_options, metrics: *mut *mut pmutrace_metrics, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_metrics_free(metrics: *mut pmutrace_metrics);
    pub fn pmutrace_metrics_count(metrics: *const pmutrace_metrics) -> usize;
    pub fn pmutrace_metrics_info(metrics: *const pmutrace_metrics, index: usize, info: *mut pmutrace_metric_info, info_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_metrics_reason(metrics: *const pmutrace_metrics, index: usize) -> *const pmutrace_error;
    pub fn pmutrace_metrics_events(metrics: *const pmutrace_metrics) -> *const pmutrace_events;
    pub fn pmutrace_metrics_evaluate(metrics: *const pmutrace_metrics, counts: *const pmutrace_count, count_size: usize, count: usize, values: *mut pmutrace_metric_value, value_size: usize, capacity: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_metrics_inputs(metrics: *const pmutrace_metrics, index: usize, inputs: *mut pmutrace_metric_input, input_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_metrics_evaluate_inputs(metrics: *const pmutrace_metrics, inputs: *const pmutrace_metric_input, input_size: usize, count: usize, values: *mut pmutrace_metric_value, value_size: usize, capacity: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_metrics_evaluate_file(metrics: *const pmutrace_metrics, path: *const c_char, values: *mut pmutrace_metric_value, value_size: usize, capacity: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_perfdata_open(readers: *const *mut pmutrace_reader, reader_count: usize, path: *const c_char, options: *const pmutrace_perfdata_options, perfdata: *mut *mut pmutrace_perfdata, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_perfdata_drain(perfdata: *mut pmutrace_perfdata, timeout_ms: i32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_perfdata_append(perfdata: *mut pmutrace_perfdata, reader: *mut pmutrace_reader, records: *const pmutrace_record, record_size: usize, count: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_perfdata_finish(perfdata: *mut pmutrace_perfdata, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_perfdata_totals(perfdata: *mut pmutrace_perfdata, totals: *mut pmutrace_perfdata_totals, totals_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_perfdata_free(perfdata: *mut pmutrace_perfdata);
    pub fn pmutrace_target_probes_table(target: *const pmutrace_target, path: *const c_char, pattern: *const c_char, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_latency_open(context: *mut pmutrace_context, options: *const pmutrace_latency_options, latency: *mut *mut pmutrace_latency, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_latency_start(latency: *mut pmutrace_latency, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_latency_stop(latency: *mut pmutrace_latency, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_latency_table(latency: *mut pmutrace_latency, view: u32, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_latency_free(latency: *mut pmutrace_latency);
    pub fn pmutrace_profile_new(context: *mut pmutrace_context, options: *const pmutrace_profile_options, profile: *mut *mut pmutrace_profile, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_reset(profile: *mut pmutrace_profile, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_free(profile: *mut pmutrace_profile);
    pub fn pmutrace_profile_import(profile: *mut pmutrace_profile, reader: *mut pmutrace_reader, timeout_ms: i32, options: *const pmutrace_import_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_add_event(profile: *mut pmutrace_profile, name: *const c_char, unit: u32, event: *mut u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_add_stack(profile: *mut pmutrace_profile, prefix: u32, frames: *const pmutrace_profile_frame, frame_size: usize, count: usize, stack: *mut u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_add_samples(profile: *mut pmutrace_profile, samples: *const pmutrace_profile_sample, sample_size: usize, count: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_name_task(profile: *mut pmutrace_profile, pid: i32, tid: i32, name: *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_set_label(profile: *mut pmutrace_profile, tid: i32, time_ns: u64, key: *const c_char, value: *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_add_span(profile: *mut pmutrace_profile, pid: i32, tid: i32, start_ns: u64, end_ns: u64, name: *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_add_track(profile: *mut pmutrace_profile, name: *const c_char, unit: *const c_char, kind: u32, pid: i32, track: *mut u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_add_point(profile: *mut pmutrace_profile, track: u32, time_ns: u64, value: f64, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_summary(profile: *mut pmutrace_profile, summary: *mut pmutrace_profile_summary, summary_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_export_format_for(name: *const c_char, path: *const c_char, format: *mut u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_export(profile: *mut pmutrace_profile, path: *const c_char, options: *const pmutrace_export_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_profile_export_summary(profile: *mut pmutrace_profile, options: *const pmutrace_export_options, summary: *mut pmutrace_profile_summary, summary_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_open(context: *mut pmutrace_context, path: *const c_char, options: *const pmutrace_reader_options, reader: *mut *mut pmutrace_reader, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_clone(reader: *const pmutrace_reader, clone: *mut *mut pmutrace_reader, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_select(reader: *mut pmutrace_reader, selection: *const pmutrace_selection, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_rewind(reader: *mut pmutrace_reader, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_seek(reader: *mut pmutrace_reader, time: u64, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_read(reader: *mut pmutrace_reader, records: *mut pmutrace_record, record_size: usize, capacity: usize, timeout_ms: i32, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_record_task_name(reader: *mut pmutrace_reader, record: *const pmutrace_record, record_size: usize, name: *mut *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_at_end(reader: *const pmutrace_reader) -> c_int;
    pub fn pmutrace_reader_fd(reader: *const pmutrace_reader) -> c_int;
    pub fn pmutrace_reader_free(reader: *mut pmutrace_reader);
    pub fn pmutrace_regions_open(events: *const pmutrace_events, options: *const pmutrace_regions_options, regions: *mut *mut pmutrace_regions, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_regions_begin(regions: *mut pmutrace_regions, name: *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_regions_end(regions: *mut pmutrace_regions, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_regions_table(regions: *mut pmutrace_regions, options: *const pmutrace_regions_table_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_regions_free(regions: *mut pmutrace_regions);
    pub fn pmutrace_strand_open(regions: *mut pmutrace_regions, strand: *mut *mut pmutrace_strand, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_strand_begin(strand: *mut pmutrace_strand, name: *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_strand_end(strand: *mut pmutrace_strand, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_strand_free(strand: *mut pmutrace_strand);
    pub fn pmutrace_renderer_new(reader: *mut pmutrace_reader, options: *const pmutrace_renderer_options, renderer: *mut *mut pmutrace_renderer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_renderer_render(renderer: *mut pmutrace_renderer, records: *const pmutrace_record, record_size: usize, count: usize, text: *mut *const c_char, size: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_renderer_free(renderer: *mut pmutrace_renderer);
    pub fn pmutrace_sampler_open(events: *const pmutrace_events, options: *const pmutrace_sampler_options, sampler: *mut *mut pmutrace_sampler, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_sampler_start(sampler: *mut pmutrace_sampler, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_sampler_stop(sampler: *mut pmutrace_sampler, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_sampler_set_period(sampler: *mut pmutrace_sampler, event: u32, period: u64, frequency_hz: u64, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_sampler_reader(sampler: *mut pmutrace_sampler) -> *mut pmutrace_reader;
    pub fn pmutrace_sampler_totals(sampler: *mut pmutrace_sampler, totals: *mut pmutrace_sampler_totals, totals_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_sampler_free(sampler: *mut pmutrace_sampler);
    pub fn pmutrace_reader_info(reader: *mut pmutrace_reader, info: *mut pmutrace_source_info, info_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_buffer(reader: *mut pmutrace_reader, index: usize, buffer: *mut pmutrace_source_buffer, buffer_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_events(reader: *mut pmutrace_reader, events: *mut pmutrace_source_event, event_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_event(reader: *mut pmutrace_reader, event: u32, info: *mut pmutrace_source_event, info_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_find_event(reader: *mut pmutrace_reader, name: *const c_char, event: *mut u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_task_name(reader: *mut pmutrace_reader, tid: i32, name: *mut *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_symbol(reader: *mut pmutrace_reader, address: u64, symbol: *mut pmutrace_source_symbol, symbol_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_option(reader: *mut pmutrace_reader, index: usize, option: *mut pmutrace_source_option, option_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_totals(reader: *mut pmutrace_reader, totals: *mut pmutrace_source_totals, totals_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_damage(reader: *const pmutrace_reader, index: usize) -> *const pmutrace_error;
    pub fn pmutrace_stat_new(options: *const pmutrace_stat_options, stat: *mut *mut pmutrace_stat, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_stat_add(stat: *mut pmutrace_stat, counters: *mut pmutrace_counters, metrics: *const pmutrace_metrics, elapsed_ns: u64, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_stat_counts(stat: *const pmutrace_stat, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_stat_metrics(stat: *const pmutrace_stat, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_stat_write(stat: *const pmutrace_stat, path: *const c_char, options: *const pmutrace_layout_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_stat_reset(stat: *mut pmutrace_stat);
    pub fn pmutrace_stat_free(stat: *mut pmutrace_stat);
    pub fn pmutrace_counters_table(counters: *mut pmutrace_counters, mode: u32, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_metrics_table(metrics: *const pmutrace_metrics, values: *const pmutrace_metric_value, value_size: usize, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_metrics_write(metrics: *const pmutrace_metrics, values: *const pmutrace_metric_value, value_size: usize, path: *const c_char, options: *const pmutrace_layout_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_symbolizer_open_process(ctx: *mut pmutrace_context, pid: i32, options: *const pmutrace_symbolizer_options, symbolizer: *mut *mut pmutrace_symbolizer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_symbolizer_open_file(ctx: *mut pmutrace_context, path: *const c_char, options: *const pmutrace_symbolizer_options, symbolizer: *mut *mut pmutrace_symbolizer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_symbolizer_open_reader(reader: *mut pmutrace_reader, options: *const pmutrace_symbolizer_options, symbolizer: *mut *mut pmutrace_symbolizer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_symbolizer_resolve(symbolizer: *mut pmutrace_symbolizer, addresses: *const u64, address_count: usize, frames: *mut pmutrace_symbolizer_frame, frame_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_symbolizer_observe(symbolizer: *mut pmutrace_symbolizer, record: *const pmutrace_record, record_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_symbolizer_stack(symbolizer: *mut pmutrace_symbolizer, record: *const pmutrace_record, record_size: usize, frames: *mut pmutrace_symbolizer_frame, frame_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_symbolizer_trim(symbolizer: *mut pmutrace_symbolizer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_symbolizer_free(symbolizer: *mut pmutrace_symbolizer);
    pub fn pmutrace_unnamed_describe(unnamed: u32) -> *const c_char;
    pub fn pmutrace_reader_table(reader: *mut pmutrace_reader, event: *const c_char, options: *const pmutrace_reader_table_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_reader_describe(reader: *mut pmutrace_reader, path: *const c_char, options: *const pmutrace_table_write_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tally_table(tally: *mut pmutrace_tally, flags: u32, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_listing_table(listing: *const pmutrace_listing, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_context_metrics_table(context: *mut pmutrace_context, pattern: *const c_char, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_table_columns(table: *const pmutrace_table, columns: *mut pmutrace_column, column_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_table_find_column(table: *const pmutrace_table, name: *const c_char, column: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_table_notes(table: *const pmutrace_table) -> *const c_char;
    pub fn pmutrace_table_count(table: *mut pmutrace_table, rows: *mut u64, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_table_arrow(table: *mut pmutrace_table, stream: *mut ArrowArrayStream, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_table_format_for(name: *const c_char, path: *const c_char, format: *mut u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_table_write(table: *mut pmutrace_table, path: *const c_char, options: *const pmutrace_table_write_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_table_free(table: *mut pmutrace_table);
    pub fn pmutrace_cursor_open(table: *mut pmutrace_table, cursor: *mut *mut pmutrace_cursor, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_cursor_read(cursor: *mut pmutrace_cursor, cells: *mut pmutrace_cell, cell_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_cursor_free(cursor: *mut pmutrace_cursor);
    pub fn pmutrace_printable(bytes: *const c_char, size: usize, buffer: *mut c_char, capacity: usize) -> usize;
    pub fn pmutrace_tally_open(events: *const pmutrace_events, options: *const pmutrace_tally_options, tally: *mut *mut pmutrace_tally, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tally_start(tally: *mut pmutrace_tally, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tally_stop(tally: *mut pmutrace_tally, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tally_read(tally: *mut pmutrace_tally, flags: u32, rows: *mut pmutrace_tally_row, row_size: usize, capacity: usize, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tally_totals(tally: *const pmutrace_tally, event: usize, totals: *mut pmutrace_tally_totals, totals_size: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tally_free(tally: *mut pmutrace_tally);
    pub fn pmutrace_target_new(context: *mut pmutrace_context, options: *const pmutrace_target_options, target: *mut *mut pmutrace_target, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_target_release(target: *mut pmutrace_target, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_target_wait(target: *mut pmutrace_target, timeout_ms: i32, status: *mut i32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_target_pid(target: *const pmutrace_target) -> i32;
    pub fn pmutrace_target_omitted(target: *const pmutrace_target, count: *mut usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_target_fd(target: *const pmutrace_target) -> c_int;
    pub fn pmutrace_target_free(target: *mut pmutrace_target);
    pub fn pmutrace_timeline_read(readers: *const *mut pmutrace_reader, reader_count: usize, view: u32, question: *const pmutrace_analysis_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_timeline_record(target: *mut pmutrace_target, view: u32, options: *const pmutrace_timeline_options, question: *const pmutrace_analysis_options, table: *mut *mut pmutrace_table, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_perfetto_write(readers: *const *mut pmutrace_reader, reader_count: usize, path: *const c_char, options: *const pmutrace_perfetto_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_mappings_open(tracer: *mut pmutrace_tracer, options: *const pmutrace_mappings_options, mappings: *mut *mut pmutrace_mappings, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_mappings_drain(mappings: *mut pmutrace_mappings, last: c_int, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_mappings_free(mappings: *mut pmutrace_mappings);
    pub fn pmutrace_tracer_open(context: *mut pmutrace_context, options: *const pmutrace_tracer_options, tracer: *mut *mut pmutrace_tracer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_add_buffer(tracer: *mut pmutrace_tracer, name: *const c_char, options: *const pmutrace_tracer_options, buffer: *mut u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_add_events(tracer: *mut pmutrace_tracer, buffer: u32, pattern: *const c_char, filter: *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_follow(tracer: *mut pmutrace_tracer, target: *const pmutrace_target, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_marker_path(tracer: *const pmutrace_tracer) -> *const c_char;
    pub fn pmutrace_tracer_start(tracer: *mut pmutrace_tracer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_stop(tracer: *mut pmutrace_tracer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_reader(tracer: *mut pmutrace_tracer) -> *mut pmutrace_reader;
    pub fn pmutrace_tracer_record(tracer: *mut pmutrace_tracer, path: *const c_char, options: *const pmutrace_writer_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_drain(tracer: *mut pmutrace_tracer, timeout_ms: i32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_finish(tracer: *mut pmutrace_tracer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_snapshot(tracer: *mut pmutrace_tracer, path: *const c_char, last_ns: u64, options: *const pmutrace_writer_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_tracer_free(tracer: *mut pmutrace_tracer);
    pub fn pmutrace_version() -> *const c_char;
    pub fn pmutrace_version_number() -> u32;
    pub fn pmutrace_reader_copy(reader: *mut pmutrace_reader, path: *const c_char, options: *const pmutrace_writer_options, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_writer_open(context: *mut pmutrace_context, path: *const c_char, options: *const pmutrace_writer_options, writer: *mut *mut pmutrace_writer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_writer_add_buffer(writer: *mut pmutrace_writer, name: *const c_char, clock: *const c_char, buffer: *mut u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_writer_add_event(writer: *mut pmutrace_writer, name: *const c_char, fields: *const c_char, event: *mut u32, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_writer_name_task(writer: *mut pmutrace_writer, tid: i32, name: *const c_char, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_writer_append(writer: *mut pmutrace_writer, record: *const pmutrace_record, record_size: usize, values: *const pmutrace_writer_value, value_size: usize, value_count: usize, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_writer_finish(writer: *mut pmutrace_writer, error: *mut *mut pmutrace_error) -> c_int;
    pub fn pmutrace_writer_free(writer: *mut pmutrace_writer);
}

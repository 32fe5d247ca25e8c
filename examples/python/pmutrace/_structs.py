"""The library's structs. Each class has the C name in CamelCase, without the prefix."""

import ctypes
from typing import Annotated, Any, TypeVar, get_type_hints

U16 = Annotated[int, ctypes.c_uint16]
U32 = Annotated[int, ctypes.c_uint32]
I32 = Annotated[int, ctypes.c_int32]
I64 = Annotated[int, ctypes.c_int64]
U64 = Annotated[int, ctypes.c_uint64]
Size = Annotated[int, ctypes.c_size_t]
Double = Annotated[float, ctypes.c_double]
Text = Annotated[bytes | None, ctypes.c_char_p]
Pointer = Annotated[int | None, ctypes.c_void_p]
Texts = Annotated[Any, ctypes.POINTER(ctypes.c_char_p)]
Integers = Annotated[Any, ctypes.POINTER(ctypes.c_int32)]

S = TypeVar("S", bound=ctypes.Structure)


def struct(cls: type[S]) -> type[S]:
    hints = get_type_hints(cls, include_extras=True)
    cls._fields_ = [(name, hint.__metadata__[0]) for name, hint in hints.items()]
    return cls


def sized(cls: type[S], **fields: object) -> S:
    """Options that start with their size."""
    return cls(size=ctypes.sizeof(cls), **fields)


def options(cls: type[S], **fields: object) -> "ctypes._CArgObject":
    return ctypes.byref(sized(cls, **fields))


@struct
class ContextOptions(ctypes.Structure):
    size: U32
    flags: U32
    sysfs_root: Text
    cpuid: Text
    log: Pointer
    log_data: Pointer


@struct
class TargetOptions(ctypes.Structure):
    size: U32
    flags: U32
    pids: Integers
    tids: Integers
    pid_count: Size
    tid_count: Size
    command: Texts
    cgroup: Text
    user: Text
    cpus: Text


@struct
class CountersOptions(ctypes.Structure):
    size: U32
    flags: U32
    target: Pointer


@struct
class Count(ctypes.Structure):
    raw: U64
    estimate: U64
    value: Double
    enabled_ns: U64
    running_ns: U64
    status: U32
    flags: U32
    event: U32
    cpu: I32
    pid: I32
    tid: I32
    socket: I32
    die: I32
    core: I32
    sources: U32
    cgroup_id: U64
    name: Text
    unit: Text
    owner: Text


@struct
class MetricInfo(ctypes.Structure):
    name: Text
    pmu: Text
    expression: Text
    threshold: Text
    groups: Text
    constraint: Text
    unit: Text
    description: Text
    source: Text
    scale: Double
    level: U32
    reserved: U32


@struct
class MetricsOptions(ctypes.Structure):
    size: U32
    flags: U32
    target: Pointer
    events: Text
    modifiers: Text
    topdown_level: U32
    reserved: U32


@struct
class MetricValue(ctypes.Structure):
    raw: Double
    value: Double
    scale: Double
    status: U32
    threshold: U32
    name: Text
    pmu: Text
    unit: Text
    missing: Text


@struct
class ReaderOptions(ctypes.Structure):
    size: U32
    flags: U32
    threads: U32
    reserved: U32
    io: Pointer


@struct
class Selection(ctypes.Structure):
    size: U32
    flags: U32
    start: U64
    end: U64
    cpus: Integers
    cpu_count: Size
    buffers: Texts
    buffer_count: Size
    events: Texts
    event_count: Size


@struct
class Record(ctypes.Structure):
    time: U64
    type: U16
    flags: U16
    event: U32
    buffer: U32
    cpu: I32
    pid: I32
    tid: I32
    data: Pointer
    detail: Pointer
    period: U64
    ip: U64
    data_size: U32
    reserved: U32


@struct
class SourceEvent(ctypes.Structure):
    name: Text
    system: Text
    format: Text
    unit: Text
    scale: Double
    period: U64
    frequency_hz: U64
    event: U32
    reserved: U32


@struct
class SourceTotals(ctypes.Structure):
    lost: U64
    uncounted_losses: U64
    filtered: U64
    throttled: U64
    dropped: U64
    gaps: U64


@struct
class FieldInfo(ctypes.Structure):
    name: Text
    declaration: Text
    type: U32
    flags: U32
    offset: U32
    size: U32
    element_size: U32
    reserved: U32


@struct
class WriterOptions(ctypes.Structure):
    size: U32
    flags: U32
    version: U32
    compression: U32
    threads: U32
    reserved: U32
    job: Pointer
    io: Pointer


@struct
class SamplerOptions(ctypes.Structure):
    size: U32
    flags: U32
    target: Pointer
    filter: Pointer
    period: U64
    frequency_hz: U64
    ring_size: U64
    stack: U32
    user_stack_size: U32
    branches: U64
    registers: U64
    user_registers: U64
    field_filter: Text
    field_filters: Texts
    wakeup_samples: U32
    reserved: U32


@struct
class ProfileOptions(ctypes.Structure):
    size: U32
    flags: U32
    title: Text


@struct
class ImportOptions(ctypes.Structure):
    size: U32
    flags: U32
    symfs: Text
    job: Pointer
    clock_hz: U64


@struct
class ExportOptions(ctypes.Structure):
    size: U32
    flags: U32
    format: U32
    reserved: U32
    event: Text
    job: Pointer
    span: Text
    io: Pointer
    baseline: Pointer


@struct
class ProfileSummary(ctypes.Structure):
    samples: U64
    lost: U64
    unnamed: U64
    cut_short: U64
    throttled: U64
    text: Text
    unsampled_ns: U64


@struct
class Column(ctypes.Structure):
    name: Text
    type: U32
    flags: U32
    unit: Text


@struct
class Cell(ctypes.Structure):
    type: U32
    size: U32
    integer: I64
    real: Double
    text: Text
    items: Pointer


@struct
class TableWriteOptions(ctypes.Structure):
    size: U32
    flags: U32
    format: U32
    reserved: U32
    limit: U64
    job: Pointer
    io: Pointer


@struct
class ReaderTableOptions(ctypes.Structure):
    size: U32
    flags: U32
    fields: Texts
    field_count: Size
    job: Pointer


@struct
class AnalysisOptions(ctypes.Structure):
    size: U32
    flags: U32
    start_ns: U64
    end_ns: U64
    span: Text
    comm: Text
    pids: Integers
    pid_count: Size
    tids: Integers
    tid_count: Size
    event: Text
    by: U32
    reserved: U32
    job: Pointer
    symfs: Text
    clock_hz: U64


@struct
class CaptureOptions(ctypes.Structure):
    size: U32
    flags: U32
    target: Pointer
    events: Text
    sampling: Pointer
    import_: Pointer
    profile: Pointer
    path: Text
    tracer: Pointer
    counters: Text
    metrics: Text
    interval_ms: U32
    reserved: U32
    io: Pointer


@struct
class StatOptions(ctypes.Structure):
    size: U32
    flags: U32
    mode: U32
    reserved: U32


@struct
class ListingOptions(ctypes.Structure):
    size: U32
    flags: U32
    pattern: Text


@struct
class DiffVerdict(ctypes.Structure):
    name: Text
    before: Double
    after: Double
    change: Double
    p_value: Double
    significant: U32
    reserved: U32


@struct
class AttrInfo(ctypes.Structure):
    pmu: Text
    cpus: Text
    unit: Text
    source: Text
    scale: Double
    event: U32
    leader: U32
    flags: U32
    reserved: U32


@struct
class CatalogInfo(ctypes.Structure):
    source: Text
    table: Text
    cpu_pattern: Text
    kind: U32
    reserved: U32


@struct
class CatalogSummary(ctypes.Structure):
    tables: U64
    entries: U64
    events: U64
    metrics: U64
    faulty: U64
    nameless: U64
    repeated: U64
    missing: U64
    unmapped: U64


@struct
class Descriptor(ctypes.Structure):
    fd: I32
    leader_fd: I32
    attr: U32
    event: U32
    cpu: I32
    tid: I32
    read_format: U64


@struct
class EventInfo(ctypes.Structure):
    name: Text
    unit: Text
    scale: Double


@struct
class LayoutOptions(ctypes.Structure):
    size: U32
    flags: U32
    format: U32
    reserved: U32
    separator: Text
    title: Text
    cgroup: Text
    time_ns: U64
    user_ns: U64
    system_ns: U64
    io: Pointer


@struct
class MarksOptions(ctypes.Structure):
    size: U32
    flags: U32
    tracer: Pointer


@struct
class MetricInput(ctypes.Structure):
    name: Text
    pmu: Text
    count: Double
    status: U32
    sources: U32


@struct
class OwnAttr(ctypes.Structure):
    attr: Pointer
    name: Text
    joins_group: U32
    reserved: U32


@struct
class PerfdataOptions(ctypes.Structure):
    size: U32
    flags: U32
    compression: U32
    reserved: U32
    symfs: Text
    io: Pointer
    job: Pointer


@struct
class ProfileFrame(ctypes.Structure):
    function: Text
    library: Text
    file: Text
    address: U64
    line: U32
    origin: U32


@struct
class ProfileSample(ctypes.Structure):
    time_ns: U64
    weight: U64
    event: U32
    stack: U32
    pid: I32
    tid: I32


@struct
class RegionsOptions(ctypes.Structure):
    size: U32
    flags: U32
    metrics: Pointer
    context: Pointer
    every: U32
    max_paths: U32


@struct
class RegionsTableOptions(ctypes.Structure):
    size: U32
    flags: U32


@struct
class RendererOptions(ctypes.Structure):
    size: U32
    flags: U32
    style: U32
    reserved: U32
    names: Pointer


@struct
class SamplerTotals(ctypes.Structure):
    samples: U64
    filtered: U64
    lost: U64
    throttled: U64
    late: U64
    ring_size: U64
    gaps: U64
    dropped: U64
    stack_size: U64


@struct
class SourceBuffer(ctypes.Structure):
    name: Text
    clock: Text
    cpus: Integers
    cpu_count: U32
    flags: U32
    page_size: U32
    reserved: U32


@struct
class SourceInfo(ctypes.Structure):
    format: Text
    compression: Text
    arch: Text
    host: Text
    release: Text
    command_line: Text
    wall_time_ns: U64
    clock_time: U64
    flags: U32
    version: U32
    long_size: U32
    cpu_count: U32
    buffer_count: U32
    option_count: U32
    damage_count: U32
    reserved: U32


@struct
class SourceOption(ctypes.Structure):
    data: Pointer
    id: U32
    size: U32


@struct
class SourceSymbol(ctypes.Structure):
    name: Text
    module: Text
    address: U64


@struct
class SymbolizerFrame(ctypes.Structure):
    function: Text
    file: Text
    library: Text
    address: U64
    offset: U64
    index: U32
    line: U32
    flags: U32
    unnamed: U32


@struct
class SymbolizerOptions(ctypes.Structure):
    size: U32
    flags: U32
    symfs: Text


@struct
class TallyOptions(ctypes.Structure):
    size: U32
    flags: U32
    target: Pointer
    filter: Pointer
    period: U64
    keys: U32
    max_keys: U32


@struct
class TallyTotals(ctypes.Structure):
    sum: U64
    overflow: U64
    filtered: U64
    lost: U64
    throttled: U64
    period: U64
    enabled_ns: U64
    running_ns: U64
    gaps: U64
    name: Text


@struct
class TimelineOptions(ctypes.Structure):
    size: U32
    flags: U32
    tracer: Pointer
    until: Pointer


@struct
class TracerOptions(ctypes.Structure):
    size: U32
    flags: U32
    clock: Text
    function_tracer: Text
    functions: Text
    buffer_size: U64


@struct
class WriterValue(ctypes.Structure):
    integer: I64
    data: Pointer
    size: Size


@struct
class MappingsOptions(ctypes.Structure):
    size: U32
    flags: U32
    target: Pointer


@struct
class LatencyOptions(ctypes.Structure):
    size: U32
    flags: U32
    target: Pointer
    filter: Pointer
    functions: Texts
    function_count: Size
    from_: Text
    to: Text
    keys: U32
    max_buckets: U32

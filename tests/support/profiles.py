"""Strict readers of the profile formats, for faults that the viewers accept in silence.

Each function raises AssertionError at the first fault, and otherwise returns the contents.
usage: profiles.py FILE...    checks files in either of the Firefox Profiler's formats
"""

import gc
import gzip
import json
import re
import sys
from collections import Counter, namedtuple
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

# Times are milliseconds. A stack is a tuple of frames, the outermost first.
Profile = namedtuple("Profile", "meta libs threads counters")
Thread = namedtuple("Thread", "name process pid tid main samples markers weight_type")
Frame = namedtuple("Frame", "name library category file line inline_depth")
Sample = namedtuple("Sample", "time weight cpu stack")
Marker = namedtuple("Marker", "name start end category data stack")
Track = namedtuple("Track", "name category description pid times counts")
Pprof = namedtuple("Pprof", "types samples comments time_ns duration_ns period")
PprofSample = namedtuple("PprofSample", "stack values labels")

COLORS = "transparent purple green orange yellow lightblue blue brown magenta red grey darkgrey"
PLACES = {"marker-chart", "marker-table", "timeline-overview"}
# Whether a marker of each phase has a start and an end.
PHASES = {0: (True, False), 1: (True, True), 2: (True, False), 3: (False, True)}

# A profile is many small objects and no cycles.
gc.set_threshold(100_000)


def require(condition, fault):
    if not condition:
        raise AssertionError(fault)


def read(path):
    data = Path(path).read_bytes()
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def pick(table, index, what):
    if type(index) is not int or not 0 <= index < len(table):
        raise AssertionError(f"{what} {index!r} is out of range")
    return table[index]


def is_number(value):
    return type(value) in (int, float)


def check_times(times, what):
    require(all(is_number(time) and time >= 0 for time in times), f"{what} has a bad time")
    require(all(a <= b for a, b in pairwise(times)), f"{what} is not in time order")


def unique_keys(pairs):
    made = dict(pairs)
    if len(made) != len(pairs):
        raise AssertionError(f"a key is repeated in {list(made)}")
    return made


def rows(table):
    """The rows of a table of either format, as dictionaries."""
    if "schema" in table:
        keys = sorted(table["schema"], key=table["schema"].get)
        require([table["schema"][key] for key in keys] == list(range(len(keys))), "bad schema")
        require(all(len(row) == len(keys) for row in table["data"]), f"a bad row of {keys}")
        return [dict(zip(keys, row, strict=True)) for row in table["data"]]
    columns = {key: value for key, value in table.items() if isinstance(value, list)}
    for key, column in columns.items():
        require(len(column) == table["length"], f"column {key} has the wrong length")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def check_meta(meta):
    require(is_number(meta["interval"]) and meta["interval"] > 0, "bad interval")
    require(is_number(meta["startTime"]) and isinstance(meta["product"], str), "bad meta")
    colors = [category["color"] for category in meta["categories"]]
    require("grey" in colors and set(colors) <= set(COLORS.split()), f"bad colours {colors}")
    require(meta["sampleUnits"]["time"] == "ms", "bad units")
    schemas = {}
    for schema in meta["markerSchema"]:
        keys = [field["key"] for field in schema.get("fields", schema.get("data"))]
        require(schema["name"] not in schemas, f"schema {schema['name']} is repeated")
        require(len(set(keys)) == len(keys) and set(schema["display"]) <= PLACES, "bad schema")
        schemas[schema["name"]] = set(keys)
    return schemas


def processed_frames(thread, strings, categories, libs):
    libraries = []
    for resource in rows(thread["resourceTable"]):
        libraries.append(pick(libs, resource["lib"], "library")["name"])
        require(pick(strings, resource["name"], "string") == libraries[-1], "misnamed resource")
    functions = rows(thread["funcTable"])
    for frame in rows(thread["frameTable"]):
        function = pick(functions, frame["func"], "function")
        resource, file = function["resource"], function["fileName"]
        yield Frame(
            pick(strings, function["name"], "string"),
            None if resource == -1 else pick(libraries, resource, "resource"),
            pick(categories, frame["category"], "category"),
            None if file is None else pick(strings, file, "string"),
            frame["line"],
            frame["inlineDepth"],
        )


def gecko_frames(thread, strings, categories):
    for frame in rows(thread["frameTable"]):
        text = pick(strings, frame["location"], "string")
        parts = re.fullmatch(r"(?!0x)(.*?)( \[inlined\])? \(in ([^()]*)\)", text)
        require(parts, f"the viewer would misread {text!r}")
        category = pick(categories, frame["category"], "category")
        yield Frame(parts[1], parts[3], category, None, frame["line"], int(bool(parts[2])))


def read_stacks(thread, frames):
    stacks, seen = [], set()
    for row in rows(thread["stackTable"]):
        # Only earlier stacks are in the list, so a prefix that points forward is out of range.
        prefix = () if row["prefix"] is None else pick(stacks, row["prefix"], "prefix")
        frame = pick(frames, row["frame"], "frame")
        require((row["prefix"], row["frame"]) not in seen, "a stack is repeated")
        require(frame.name, "a frame has no text")
        if frame.inline_depth:
            require(prefix and prefix[-1].inline_depth >= frame.inline_depth - 1, "a stray inline")
        seen.add((row["prefix"], row["frame"]))
        stacks.append((*prefix, frame))
    return lambda index: () if index is None else pick(stacks, index, "stack")


def read_marker(row, strings, categories, schemas, stack):
    start, end, data = row["startTime"], row["endTime"], dict(row["data"])
    # A trace has many markers, so no message is put together unless it is needed.
    if (start is not None, end is not None) != PHASES.get(row["phase"]):
        raise AssertionError(f"bad phase: {row}")
    first, last = end if start is None else start, start if end is None else end
    require(is_number(first) and is_number(last) and 0 <= first <= last, "a marker has bad times")
    cause = data.pop("cause", {"stack": None})
    if "stack" in data:
        (cause,) = rows(data.pop("stack")["samples"])
    if data.keys() - {"type"} != schemas.get(data["type"]):
        raise AssertionError(f"no schema fits {data}")
    name = pick(strings, row["name"], "string")
    category = pick(categories, row["category"], "category")
    return Marker(name, start, end, category, data, stack(cause["stack"]))


def read_thread(thread, meta, schemas, libs):
    gecko = "preprocessedProfileVersion" not in meta
    strings = thread["stringTable" if gecko else "stringArray"]
    categories = [category["name"] for category in meta["categories"]]
    require(all(isinstance(string, str) for string in strings), "a string is not text")
    require(type(thread["pid"]) is (int if gecko else str), "the pid has the wrong type")
    if gecko:
        frames = gecko_frames(thread, strings, categories)
    else:
        frames = processed_frames(thread, strings, categories, libs)
    stack = read_stacks(thread, list(frames))
    samples = [
        Sample(row["time"], row.get("weight", 1), row.get("threadCPUDelta"), stack(row["stack"]))
        for row in rows(thread["samples"])
    ]
    markers = [
        read_marker(row, strings, categories, schemas, stack) for row in rows(thread["markers"])
    ]
    life = [thread["registerTime"], *(sample.time for sample in samples), thread["unregisterTime"]]
    check_times(life[:-1] if life[-1] is None else life, f"thread {thread['name']}")
    check_times([m.end if m.start is None else m.start for m in markers], "the marker table")
    require(all(is_number(s.weight) and s.weight >= 0 for s in samples), "a bad weight")
    main = thread["name"] == "GeckoMain" if gecko else thread["isMainThread"]
    name = thread["processName"] if gecko and main else thread["name"]
    kind = thread["samples"].get("weightType", "samples")
    require(kind in ("samples", "tracing-ms", "bytes"), f"bad weight type {kind}")
    ids = int(thread["pid"]), thread["tid"]
    return Thread(name, thread["processName"], *ids, main, samples, markers, kind)


def read_counter(counter, threads):
    if "mainThreadIndex" in counter:
        owner = pick(threads, counter["mainThreadIndex"], "thread")
        require(owner.main and str(owner.pid) == counter["pid"], "a counter has the wrong thread")
    else:
        owner = next((thread for thread in threads if thread.main), None)
        require(owner, "the viewer would drop a counter, for want of a main thread")
    points = rows(counter["samples"])
    times, counts = [point["time"] for point in points], [point["count"] for point in points]
    check_times(times, f"counter {counter['name']}")
    require(counts and all(map(is_number, counts)), f"counter {counter['name']} has a bad count")
    texts = counter["name"], counter["category"], counter["description"]
    return Track(*texts, owner.pid, times, counts)


def read_process(whole):
    meta = whole["meta"]
    schemas = check_meta(meta)
    if "preprocessedProfileVersion" in meta:
        require(meta["preprocessedProfileVersion"] == 55 and meta["symbolicated"], "bad version")
    else:
        require(meta["version"] == 31 and meta["presymbolicated"], "bad version")
        require("processes" in whole and "pausedRanges" in whole, "a member is missing")
    threads = [read_thread(each, meta, schemas, whole["libs"]) for each in whole["threads"]]
    counters = [read_counter(each, threads) for each in whole.get("counters", [])]
    for nested in map(read_process, whole.get("processes", [])):
        require(nested.meta["startTime"] == meta["startTime"], "a nested process is shifted")
        threads += nested.threads
        counters += nested.counters
    return Profile(meta, whole["libs"], threads, counters)


def load(path):
    """A profile in the processed or the Gecko format, gzipped or not."""
    whole = json.loads(
        read(path).decode(),
        object_pairs_hook=unique_keys,
        parse_constant=lambda word: require(False, f"{word} is not JSON"),
    )
    profile = read_process(whole)
    require(profile.threads, "there are no threads")
    times = [each.time for thread in profile.threads for each in thread.samples]
    times += [time for counter in profile.counters for time in counter.times]
    require(max(times, default=0) <= profile.meta["profilingEndTime"], "the range is too short")
    mains = sorted(thread.pid for thread in profile.threads if thread.main)
    require(mains == sorted({each.pid for each in profile.threads}), "not one main thread a pid")
    return profile


def varint(data, at):
    value = shift = 0
    while True:
        byte = pick(data, at, "byte")
        value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
        if byte < 128:
            return value, at


def packed(data):
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


def message(data):
    """The values of each field of a protocol buffer."""
    fields, at = {}, 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        require(key & 7 in (0, 2), f"bad wire type in key {key}")
        if key & 7:
            require(at + value <= len(data), "a message is cut")
            value, at = data[at : at + value], at + value
        fields.setdefault(key >> 3, []).append(value)
    return fields


def load_pprof(path):
    top = message(read(path))
    strings = [string.decode() for string in top[6]]
    require(strings[0] == "", "string 0 is not empty")

    def number(fields, key):
        return fields.get(key, [0])[0]

    def text(fields, key):
        return pick(strings, number(fields, key), "string")

    def by_id(key):
        table = unique_keys([(number(row, 1), row) for row in map(message, top.get(key, []))])
        require(0 not in table, "an id is 0")
        return table

    mappings, functions, locations = by_id(3), by_id(5), {}
    for key, location in by_id(4).items():
        library = Path(text(mappings[number(location, 2)], 5)).name
        locations[key] = []
        for depth, line in enumerate(map(message, reversed(location[4]))):
            function = functions[number(line, 1)]
            place = text(function, 4) or None, number(line, 2) or None
            locations[key].append(Frame(text(function, 2), library, None, *place, depth))
    types = [(text(each, 1), text(each, 2)) for each in map(message, top[1])]
    samples = []
    for sample in map(message, top.get(2, [])):
        values = list(packed(sample[2][0]))
        require(len(values) == len(types), "a sample has the wrong number of values")
        calls = reversed(list(packed(sample[1][0])))
        stack = tuple(frame for key in calls for frame in locations[key])
        labels = {text(each, 1): text(each, 2) for each in map(message, sample.get(3, []))}
        by_type = unique_keys([(kind[0], n) for kind, n in zip(types, values, strict=True)])
        samples.append(PprofSample(stack, by_type, labels))
    comments = [pick(strings, index, "string") for index in top.get(13, [])]
    return Pprof(types, samples, comments, number(top, 9), number(top, 10), number(top, 12))


def load_folded(path):
    """The weight of each stack, which is a tuple of the thread's name and the functions'."""
    stacks = Counter()
    *lines, last = read(path).decode().split("\n")
    require(last == "", "the last line is cut")
    for line in lines:
        parts = re.fullmatch(r"([^\x00-\x1f]+) (\d+)", line)
        require(parts, f"bad line {line!r}")
        stack = tuple(parts[1].split(";"))
        require(all(stack) and stack not in stacks, f"bad or repeated stack {stack}")
        stacks[stack] = int(parts[2])
    return stacks


def load_svg(path):
    """The share of the graph's width that each stack has, as in load_folded()."""
    root = ElementTree.fromstring(read(path))
    require(len(root.findall(".//{*}script")) == 1, "a name became a script")
    shares, above = Counter(), []
    for call in root.find("{*}g[@id='calls']"):
        title, box, _ = call
        x, y, width = (float(box.get(key)) for key in ("x", "y", "width"))
        while above and above[-1][2] <= y:
            above.pop()
        if above:
            _, left, _, room = above[-1]
            require(left <= x and x + width <= left + room + 0.01, "a call overhangs its caller")
        above.append((title.text.rpartition("\n")[0], x, y, width))
        shares[tuple(each[0] for each in above[1:])] += width / above[0][3]
    return shares


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        load(argument)

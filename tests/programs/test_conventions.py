"""The public headers keep to the conventions in docs/architecture.md."""

import re

import headers
from harness import Case

FUNCTIONS, STRUCTS = headers.functions(), headers.structs()
ERROR = "struct pmutrace_error **"
# A table is an answer, and the options are those of its question. A strand has its regions'.
WITHOUT_OPTIONS = {"pmutrace_table", "pmutrace_cursor", "pmutrace_io", "pmutrace_strand"}
SIZED = [("uint32_t", "size"), ("uint32_t", "flags")]


def struct_in(argument, stars="*"):
    found = re.fullmatch(rf"(?:const )?struct (\w+) {re.escape(stars)}", argument)
    return found and found[1]


class Conventions(Case):
    def test_options_start_with_their_size_and_flags(self):
        options = [name for name in STRUCTS if name.endswith(("_options", "_selection"))]
        self.assertGreater(len(options), 10)
        for name in options:
            self.assertEqual(STRUCTS[name][:2], SIZED, name)

    def test_a_call_that_makes_a_handle_takes_options_and_has_a_free(self):
        for name, (_, *arguments) in FUNCTIONS.items():
            for made in arguments[:-1]:
                if struct_in(made, "**") and not made.startswith("const"):
                    handle = struct_in(made, "**")
                    if handle not in WITHOUT_OPTIONS and not name.endswith(
                        ("_clone", "_from_attrs")
                    ):
                        self.assertEqual(
                            arguments[-3:], [f"const struct {handle}_options *", made, ERROR]
                        )
                    self.assertEqual(FUNCTIONS[f"{handle}_free"], ["void", made[:-1]], name)

    def test_an_error_is_the_last_argument_of_a_call_that_returns_a_code(self):
        for name, (result, *arguments) in FUNCTIONS.items():
            if ERROR in arguments:
                self.assertEqual((result, arguments[-1]), ("int", ERROR), name)

    def test_the_size_follows_every_row(self):
        for name, (_, *arguments) in FUNCTIONS.items():
            for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
                fields = STRUCTS.get(struct_in(argument))
                if fields and fields[:2] != SIZED:
                    self.assertEqual(following, "size_t", name)

    def test_a_call_is_named_for_its_first_argument_or_for_what_it_makes(self):
        unnamed = []
        for name, (_, *arguments) in FUNCTIONS.items():
            subjects = [struct_in(each, "**") for each in arguments[:-1]]
            subjects += [struct_in(each) or struct_in(each, "*const *") for each in arguments[:1]]
            has_struct = any("struct" in each for each in arguments)
            if has_struct and not any(name.startswith(f"{each}_") for each in subjects):
                unnamed.append(name)
        # What these make has no handle: files, a format's number, and a timeline.
        kinds = {name.split("_")[1] for name in unnamed if not name.endswith("_format_for")}
        self.assertEqual(kinds, {"catalog", "perfetto", "timeline"})

    def test_options_take_targets_and_filters_as_const(self):
        for name, fields in STRUCTS.items():
            for kind, field in fields:
                if field in ("target", "filter"):
                    self.assertEqual(kind, f"const struct pmutrace_{field} *", name)

"""Stock programs to profile. Each function writes its input here, and returns the command."""

import shutil
import subprocess
from pathlib import Path

NOBODY = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/missing"))

JSON = """
import json
def tree(n): return {"left": tree(n - 1), "right": tree(n - 1), "name": str(n)} if n else None
for _ in range(120): json.loads(json.dumps(tree(11), indent=1))
"""
JAVASCRIPT = """
const tree = n => n ? {left: tree(n - 1), right: tree(n - 1), name: 'node ' + n} : null;
for (let i = 0; i < 500; i++)
  JSON.stringify(tree(10)).split(/[{},]/).sort().map(word => word.replace(/\\d+/g, n => n * 2));
"""
CXX = """
#include <map>
#include <regex>
int count(const std::string &text) {
  std::map<std::string, int> seen;
  std::regex word("\\\\w+");
  for (std::sregex_iterator at(text.begin(), text.end(), word), end; at != end; ++at)
    seen[at->str()]++;
  return seen.size();
}
"""
RUST = """
use std::collections::{BTreeMap, HashMap};
macro_rules! counters { ($($name:ident $kind:ty),*) => {
  $(fn $name(turns: u64) -> usize {
    let mut seen: HashMap<String, BTreeMap<$kind, u64>> = HashMap::new();
    for i in 0..turns { *seen.entry(format!("{}", i % 97)).or_default()
      .entry((i % 31) as $kind).or_default() += 1; }
    let mut all: Vec<_> = seen.into_iter().collect();
    all.sort();
    all.len()
  })*
  fn main() { $(println!("{}", $name(2_000_000));)* }
} }
counters!(a u8, b u16, c u32, d u64, e i8, f i16);
"""
SQL = """
with recursive n(i) as (select 1 union all select i + 1 from n where i < 1200000)
select count(*), sum(s) from (select i % 50021 k, sum(i * 7 % 13) s from n group by k order by s) t;
"""


def python3():
    return ["/usr/bin/python3", "-c", JSON]


def node():
    return ["node", "-e", JAVASCRIPT]


def perl():
    return ["perl", "-e", 'for (1..3e6) { $h{$_ % 9973} .= "x"; "a$_" =~ /(\\d)\\1/ }']


def gxx(compiler="g++"):
    Path("count.cc").write_text(CXX)
    return [compiler, "-O2", "-c", "count.cc", "-o", "/dev/null"]


def clangxx():
    return gxx("clang++")


def rustc():
    """The toolchain is linked to here, since it is often in a home that others cannot enter."""
    if not Path("rust").exists():
        root = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
        Path("rust").mkdir()
        subprocess.run(["cp", "-rl", f"{root}/bin", f"{root}/lib", "rust"], check=True)
    Path("count.rs").write_text(RUST)
    return ["rust/bin/rustc", "-O", "count.rs", "-o", "count"]


def rust_program():
    subprocess.run(rustc(), check=True)
    return ["./count"]


def sqlite3():
    return ["sqlite3", ":memory:", SQL]


def make_database():
    if not Path("database").exists():
        initdb = [*NOBODY, POSTGRES / "initdb", "--no-sync", "--no-locale", "-A", "trust"]
        subprocess.run([*initdb, "database"], check=True, stdout=subprocess.DEVNULL)


def postgres():
    make_database()
    Path("query.sql").write_text(2 * (" ".join(SQL.split()) + "\n"))
    server = f"{POSTGRES}/postgres --single -D database -c jit_above_cost=0 postgres"
    return ["sh", "-c", f"exec {server} <query.sql"]


def xz():
    return ["xz", "-c", "-3", Path("/usr/bin/python3").resolve()]


def zstd():
    return ["zstd", "-c", "-17", "-T2", Path("/usr/bin/python3").resolve()]


def parallel_build():
    source = Path(__file__).resolve().parents[3]
    for folder in ("lib/base", "include"):
        shutil.copytree(source / folder, folder, dirs_exist_ok=True)
    files = " ".join(str(path.with_suffix(".o")) for path in Path("lib/base").glob("[a-u]*.c"))
    rule = "gcc -O2 -g -w -DPT_VERSION= -D_GNU_SOURCE -Ilib -Iinclude -c $< -o /dev/null"
    Path("Makefile").write_text(f"all: {files}\n%.o: %.c\n\t{rule}\n")
    return ["make", "-s", "-j4"]


# The name, the program that it needs, and the least percent of whole stacks as root and as a user.
CASES = [
    ("python3", "/usr/bin/python3", python3, 99, 98),
    ("g++", "g++", gxx, 99, 98),
    ("clang++", "clang++", clangxx, 99, 98),
    ("rustc", "rustc", rustc, 95, None),
    ("node", "node", node, 99, 98),
    ("sqlite3", "sqlite3", sqlite3, 99, 98),
    ("postgres", POSTGRES / "postgres", postgres, 96, 96),
    ("perl", "perl", perl, 99, 98),
    ("xz", "xz", xz, 99, 98),
    ("zstd", "zstd", zstd, 99, 98),
    ("rust-program", "rustc", rust_program, 99, 98),
    ("parallel-build", "make", parallel_build, 99, 98),
]

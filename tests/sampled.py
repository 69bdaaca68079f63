"""Building and running sampled programs beside stock instrumented ones."""

import re
from collections import Counter

from support import PROJECTS, sibling

SETTINGS = {
    "off": "HONE_SAMPLE=off",
    "always": "HONE_SAMPLE=always",
    "toggling": "HONE_SAMPLE_RATE=0.5 HONE_SAMPLE_BURST_US=20",
    "flipping": "HONE_SAMPLE=always FLIP=1",
}


def build_sampled(folder, command, profile=None):
    folder.sh(f"$CC -O2 -D_GNU_SOURCE -c {PROJECTS}/hard/flipper.c")
    option = f"--use {profile}" if profile else ""
    command += " -fverify-intermediate-code flipper.o -o sampled"
    return folder.json(f"build --sample {option} -- {command}")


def read_functions(folder, profile):
    """By name and hash: the counters, and each value site's values, as llvm-profdata reads them."""
    tool = sibling(folder.env["CC"], "llvm-profdata")
    text = folder.sh(f"{tool} merge --text -o - {profile}").stdout
    # A stock build counts no vtables.
    text = re.sub(r"# ValueKind = IPVK_VTableTarget:\n(.+\n)*|# Num Value Kinds:\n.*\n", "", text)
    functions = {}
    for record in re.sub(r"^[#:].*\n", "", text, flags=re.M).split("\n\n"):
        if record.strip():
            name, hash, count, *rest = record.strip().split("\n")
            counters, values = [int(n) for n in rest[: int(count)]], rest[int(count) :]
            if any(counters):
                functions[name, hash] = counters, Counter(values)
    return functions


def train_with_stock_tools(folder, command, arguments, profile="stock.profdata"):
    # Counters in registers lose counts to longjmp, and the usual room for values is too small.
    flags = "-mllvm -do-counter-promotion=false -mllvm -vp-counters-per-site=32"
    folder.sh(f"{command} -fprofile-generate {flags} -o stock")
    output = folder.sh(f"LLVM_PROFILE_FILE=stock-%m.profraw ./stock {arguments}").stdout
    folder.sh(f"{sibling(folder.env['CC'], 'llvm-profdata')} merge -o {profile} stock-*.profraw")
    return output


def sample(folder, setting, arguments, name=None):
    """Runs ./sampled and leaves NAME.profdata, if there are counts."""
    name = name or setting
    result = folder.sh(f"HONE_PROFILE_DIR={name} {SETTINGS[setting]} ./sampled {arguments}")
    assert result.stderr == ""
    if setting != "off":
        folder.hone(f"merge -o {name}.profdata {name}")
    return result.stdout

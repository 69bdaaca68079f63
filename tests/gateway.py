"""The example `gateway`, whose kinds of traffic conflict."""

import shutil

from support import ROOT, need_plugin

MAKE = "make CFLAGS='-O2 -g -Wall -Werror'"


def copy_gateway(folder):
    if "clang" in folder.env["CC"]:
        need_plugin(folder.env["CC"])
    shutil.copytree(ROOT / "examples" / "gateway", folder.path, dirs_exist_ok=True)
    return folder


def instrumented(folder):
    copy_gateway(folder).hone(f"build --instrument -- {MAKE}")
    return folder


def run_traffic(folder, *runs, labelled=True):
    """Each run is such as "web 100"."""
    for arguments in runs:
        label = f"--label {arguments.split()[0]}" if labelled else ""
        folder.hone(f"run {label} -- ./gateway {arguments}")


def line_of(folder, text):
    lines = (folder / "filter.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def secure_share(folder, profile):
    """Of the packets, by the counts of the two arms of the filter's branch."""
    (function,) = folder.json(f"show --function filter_packets {profile}")["matches"]
    secure, plain = (
        next(
            block["count"] for block in function["blocks"] if block["line"] == line_of(folder, arm)
        )
        for arm in ("secure +=", "plain +=")
    )
    return secure / (secure + plain)

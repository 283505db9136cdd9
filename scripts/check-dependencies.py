"""Checks the dependencies' licences, that none of ours is unused, and that we add no second version of a crate."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LICENCES = {
    *("MIT", "MIT-0", "Apache-2.0", "Apache-2.0 WITH LLVM-exception", "BSD-2-Clause", "BSD-3-Clause", "0BSD"),
    *("ISC", "Zlib", "BSL-1.0", "CC0-1.0", "Unicode-3.0", "CDLA-Permissive-2.0"),
}


def is_allowed(expression: str) -> bool:
    """Whether an SPDX expression can be met with allowed licences alone."""
    if inner := re.search(r"\(([^()]*)\)", expression):
        return is_allowed(expression.replace(inner[0], "MIT" if is_allowed(inner[1]) else "other"))
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in LICENCES for name in choice.split(" AND ")) for choice in choices)


def faults(metadata: Any) -> Iterator[str]:
    packages = {package["id"]: package for package in metadata["packages"]}
    ours = set(metadata["workspace_members"])
    needs = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    needed_by_others = {need["pkg"] for key in needs.keys() - ours for need in needs[key]}
    folders = {Path(packages[key]["manifest_path"]).parent for key in ours}

    for key in packages.keys() - ours:
        if not is_allowed(packages[key]["license"] or "none"):
            yield f"{packages[key]['name']} has the licence {packages[key]['license']}"
    for key in ours:
        folder = Path(packages[key]["manifest_path"]).parent
        files = [*folder.glob("build.rs"), *folder.glob("src/**/*.rs")]
        source = "".join(f.read_text() for f in files if next(p for p in f.parents if p in folders) == folder)
        for need in needs[key]:
            name = packages[need["pkg"]]["name"]
            if not re.search(rf"\b{need['name']}::", source):
                yield f"{packages[key]['name']} does not use {name}"
            versions = {other for other, package in packages.items() if package["name"] == name}
            if len(versions) > 1 and need["pkg"] not in needed_by_others:
                yield f"{packages[key]['name']} alone brings in a second version of {name}"


def main() -> int:
    command = ["cargo", "metadata", "--locked", "--all-features", "--format-version", "1"]
    found = sorted(faults(json.loads(subprocess.check_output(command))))
    print("\n".join(found) or "dependencies: licences, use and versions are in order")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())

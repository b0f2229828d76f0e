#!/usr/bin/env python3
"""Packs a boundary binary as a wheel and as npm packages. The same files always give the same bytes."""

import argparse
import base64
import gzip
import hashlib
import io
import json
import os
import re
import stat
import struct
import tarfile
import tomllib
import zipfile
from pathlib import Path

REPO = Path(__file__).resolve().parent.parent
CARGO = tomllib.loads((REPO / "Cargo.toml").read_text(encoding="utf-8"))
NAME = CARGO["package"]["name"]
SUMMARY = CARGO["package"]["description"]
VERSION = CARGO["workspace"]["package"]["version"]
PYTHON_VERSION = re.sub(r"-([a-z]+)\.?", r"\1", VERSION)  # 1.0.0-rc.1 is 1.0.0rc1
LICENSE = CARGO["workspace"]["package"]["license"]
LICENSES = {name: (REPO / name).read_bytes() for name in ("LICENSE-APACHE", "LICENSE-MIT")}
README = (REPO / "README.md").read_bytes()

# By the start of a 64-bit little-endian ELF file and its e_machine: Python's name, and npm's.
ELF = b"\x7fELF\x02\x01"
MACHINES = {b"\x3e\x00": ("x86_64", "x64"), b"\xb7\x00": ("aarch64", "arm64")}
PT_INTERP = 3


def is_static(binary: bytes) -> bool:
    table, entry_size, entries = struct.unpack_from("<Q14xHH", binary, 32)
    segments = [struct.unpack_from("<I", binary, table + index * entry_size)[0] for index in range(entries)]
    return PT_INTERP not in segments


def mode(path: str) -> int:
    return 0o755 if path.endswith("/boundary") else 0o644


def record_line(path: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{path},sha256={digest},{len(content)}\n"


def write_wheel(out: Path, name: str, platforms: list[str], data: dict[str, bytes], fields: str, level: int) -> Path:
    stem = f"{name.replace('-', '_')}-{PYTHON_VERSION}"
    info = f"{stem}.dist-info"
    metadata = f"Metadata-Version: 2.4\nName: {name}\nVersion: {PYTHON_VERSION}\nSummary: {SUMMARY}\n{fields}"
    metadata += f"License-Expression: {LICENSE}\n" + "".join(f"License-File: {file}\n" for file in LICENSES)
    metadata += "Description-Content-Type: text/markdown\n\n"
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)

    files = {f"{stem}.data/{path}": content for path, content in data.items()}
    files |= {f"{info}/licenses/{file}": text for file, text in LICENSES.items()}
    files[f"{info}/METADATA"] = metadata.encode() + README
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\n{tags}".encode()
    record = "".join(record_line(path, content) for path, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = out / f"{stem}-py3-none-{'.'.join(platforms)}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | mode(path)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, level)
    return wheel


def write_npm_package(out: Path, name: str, program: bytes, fields: dict[str, object], level: int) -> Path:
    manifest = {"name": name, "version": VERSION, "description": SUMMARY, "license": LICENSE}
    manifest |= {"os": ["linux"], "bin": {"boundary": "bin/boundary"}, **fields}
    # npm takes a package from a workflow only if it names that workflow's repository.
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        manifest["repository"] = {"type": "git", "url": f"git+https://github.com/{repository}.git"}
    files = {"package.json": json.dumps(manifest, indent=2).encode(), "bin/boundary": program, "README.md": README}

    package = out / f"{name}-{VERSION}.tgz"
    with gzip.GzipFile(package, "wb", level, mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in (files | LICENSES).items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(content)
            entry.mode = mode(path)
            archive.addfile(entry, io.BytesIO(content))
    return package


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    """pre-commit runs `pip install .` in this repository, and gets a wheel that only requires the released one."""
    requirement = f"Requires-Dist: {NAME}=={PYTHON_VERSION}\n"
    return write_wheel(Path(wheel_directory), f"{NAME}-hook", ["any"], {}, requirement, level=0).name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", metavar="BINARY", type=Path)
    parser.add_argument("out", metavar="DIRECTORY", type=Path)
    parser.add_argument("--level", type=int, choices=range(10), default=9, help="of compression; 0 is fastest")
    args = parser.parse_args()
    binary = args.binary.read_bytes() if args.binary.is_file() else b""
    machine = MACHINES.get(binary[18:20])
    if machine is None or not binary.startswith(ELF):
        parser.error(f"{args.binary} is not a program for x86-64 or arm64 Linux")
    arch, cpu = machine
    args.out.mkdir(parents=True, exist_ok=True)

    # Only a static binary suits every C library. PyPI refuses the plain tag that any other gets.
    systems = ["manylinux2014", "manylinux_2_17", "musllinux_1_1"] if is_static(binary) else ["linux"]
    platforms = [f"{system}_{arch}" for system in systems]
    print(write_wheel(args.out, NAME, platforms, {"scripts/boundary": binary}, "", args.level))
    print(write_npm_package(args.out, f"{NAME}-linux-{cpu}", binary, {"cpu": [cpu]}, args.level))

    starter = (REPO / "packaging/npm-boundary").read_bytes()
    binaries = {f"{NAME}-linux-{each}": VERSION for _, each in MACHINES.values()}
    print(write_npm_package(args.out, NAME, starter, {"optionalDependencies": binaries}, args.level))


if __name__ == "__main__":
    main()

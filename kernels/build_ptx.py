"""Builds the kernels' PTX with NVRTC, which needs no GPU. With --check, fails if the committed PTX is stale."""

import argparse
import ctypes
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

SOURCE = Path(__file__).parent / "internal" / "source"
PTX = Path(__file__).parent / "ptx"

# A driver loads only PTX that is no newer than itself, so this is pinned low.
NVRTC = ("nvidia-cuda-nvrtc-cu12", "12.4.127")
# Fused multiply-adds would round differently from the Go engine. A kernel that wants them calls fmaf.
OPTIONS = ["--std=c++17", "--fmad=false"]
# These are built a second time, as NAME.80.ptx, for the GPUs that have instructions which they gain from.
ALSO_FOR_80 = {"infer"}


def load_nvrtc() -> ctypes.CDLL:
    package = metadata.distribution(NVRTC[0])
    if package.version != NVRTC[1]:
        sys.exit(f"{NVRTC[0]} is {package.version}; the PTX is built with {NVRTC[1]}")
    folder = Path(str(package.locate_file("nvidia/cuda_nvrtc/lib")))
    ctypes.CDLL(str(folder / "libnvrtc-builtins.so.12.4"))
    return ctypes.CDLL(str(folder / "libnvrtc.so.12"))


def compile_ptx(nvrtc: ctypes.CDLL, source: Path, *options: str) -> bytes:
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
    flags = [flag.encode() for flag in (*OPTIONS, f"--include-path={source.parent}", *options)]
    failed = nvrtc.nvrtcCompileProgram(program, len(flags), (ctypes.c_char_p * len(flags))(*flags))

    def text_of(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value

    if failed:
        sys.exit(text_of("ProgramLog").decode())
    ptx = text_of("PTX")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return ptx


def kernels() -> Iterator[tuple[str, str, str, list[str]]]:
    """Yields each kernel's family, name, source file and options, from the lists that package abi generates."""
    for kind, names in re.findall(r"#define FXT_EACH_(\w+)\(DO\)(.*)", (SOURCE / "abi.h").read_text()):
        for name in re.findall(r"DO\((\w+)\)", names):
            yield "simulator", name, "kernel.cu", [f"-D{kind}={name}"]
    for listing in sorted(SOURCE.glob("*_kernels.cpp")):
        family = listing.name.removesuffix("_kernels.cpp")
        for name, threads, blocks in re.findall(r"FXT_KERNEL\((\w+), (\d+), (\d+)\)", listing.read_text()):
            macros = [f'-DFAMILY="{family}.h"', f"-DKERNEL={name}", f"-DTHREADS={threads}", f"-DBLOCKS={blocks}"]
            yield family, name, "entry.cu", macros


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("names", nargs="*", help="the kernels or families to build; all by default")
    arguments = parser.parse_args()
    nvrtc = load_nvrtc()
    with ThreadPoolExecutor() as pool:
        builds = {
            name + suffix: pool.submit(compile_ptx, nvrtc, SOURCE / entry, f"--gpu-architecture={target}", *options)
            for family, name, entry, options in kernels()
            for suffix, target in (("", "compute_75"), (".80", "compute_80"))
            if not arguments.names or {family, name} & set(arguments.names)
            if not suffix or name in ALSO_FOR_80
        }
    for name, build in builds.items():
        path = PTX / f"{name}.ptx"
        if not arguments.check:
            path.write_bytes(build.result())
        elif not path.exists() or path.read_bytes() != build.result():
            sys.exit(f"{path} is stale: run `make kernels`")


if __name__ == "__main__":
    main()

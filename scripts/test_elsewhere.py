"""Runs the tests under Wine or on an emulated ARM, and compares results with this machine's.

python scripts/test_elsewhere.py windows|arm [ARGUMENTS FOR PYTEST]

It needs Linux on x86-64, micromamba, and the programs that docs/development.md lists.
"""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from quantize.support.compiled.variants import INSTRUCTION_SETS
from quantize.support.threads import core_count, in_parallel

ROOT = Path(__file__).parent.parent.resolve()
PYTHON = "3.12"
LEFT_OUT = "--ignore=tests/plots/test_notebook.py"  # It would need Jupyter there as well.
TEST_PACKAGES = ["pytest", "pytest-xdist", "hypothesis", "pandas", "pypng", "scikit-image"]
TEST_PACKAGES += ["scikit-learn", "colorama", "tzdata"]
UNALIGNED = "-Wa,-muse-unaligned-vector-move"  # MinGW does not align the stack for AVX.
# Wine 8 lacks the one function of this library that Rust's standard library calls.
RANDOM_BYTES = """
char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *to, unsigned long long n) {
    return SystemFunction036(to, n);
}
"""


class Platform(NamedTuple):
    conda: str
    wheel_tags: list[str]
    compiler: list[str]
    instruction_sets: list[str]
    suffix: str
    python: list[str]
    environment: dict[str, str]


def run(*command: object, **options: object) -> None:
    subprocess.run(list(map(str, command)), check=True, **options)


def platform_named(name: str, home: Path) -> Platform:
    python, packages = home / "python", home / "packages"
    if name == "arm":
        return Platform(
            "linux-aarch64",
            [f"manylinux{version}_aarch64" for version in ("_2_28", "_2_27", "2014")],
            ["aarch64-linux-gnu-gcc", "-fPIC", f"-I{python}/include/python{PYTHON}"],
            ["baseline"],
            ".abi3.so",
            [str(python / "bin" / "emulated")],
            # On QEMU's default processor, NumPy's own matrix product is wrong.
            {"QEMU_CPU": "cortex-a72", "PYTHONPATH": f"{home}/tree:{packages}"},
        )
    return Platform(
        "win-64",
        ["win_amd64"],
        [
            "x86_64-w64-mingw32-gcc",
            "-DMS_WIN64",
            "-static-libgcc",
            UNALIGNED,
            f"-I{python}/include",
        ],
        list(INSTRUCTION_SETS),
        ".pyd",
        ["wine", str(python / "python.exe")],
        {
            "WINEPREFIX": str(home / "wine"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",
            "WINEPATH": f"Z:{python};Z:{python}/Library/bin",
            "PYTHONPATH": f"Z:{home}/tree;Z:{packages}",
        },
    )


def write_launcher(path: Path, command: str) -> None:
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)


def install(platform: Platform, home: Path) -> None:
    python = home / "python"
    if not python.exists():
        conda = ["--platform", platform.conda, "-c", "conda-forge", f"python={PYTHON}"]
        run("micromamba", "create", "-y", "-q", "-p", python, *conda)
    if not (home / "packages").exists():
        needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--only-binary=:all:"]
        pip += [f"--platform={tag}" for tag in platform.wheel_tags]
        run(
            *pip, "--python-version", PYTHON, "--target", home / "packages", *needed, *TEST_PACKAGES
        )
    if platform.suffix != ".pyd":
        # Under this name it is sys.executable too, so that the tests can start it.
        wrapper = Path(platform.python[0])
        qemu = f'qemu-aarch64 -L /usr/aarch64-linux-gnu -0 "$0" {python}/bin/python{PYTHON}'
        write_launcher(wrapper, qemu)
        write_launcher(wrapper.with_name("quantize"), f"{wrapper} -m quantize")  # For the docs.
    elif not (home / "wine").exists():
        run("wine", "winecfg", "-v", "win10", env=os.environ | platform.environment)
        (python / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)  # Wine crashes in it.
        library = ["-shared", "-o", python / "bcryptprimitives.dll", "-ladvapi32"]
        run(platform.compiler[0], "-xc", "-", *library, input=RANDOM_BYTES.encode())


def build(platform: Platform, home: Path) -> Path:
    """A copy of the checkout, with the kernels compiled by setup.py's flags."""
    tree = home / "tree"
    unwanted = shutil.ignore_patterns(".*", "build", "outputs", "*.so", "__pycache__")
    shutil.copytree(ROOT, tree, ignore=unwanted, dirs_exist_ok=True)

    def compiled(extension: object) -> None:
        macros = [f"-D{name}={value}" for name, value in extension.define_macros]
        libraries = [home / "python" / "python3.dll"] * (platform.suffix == ".pyd")
        target = tree / (extension.name.replace(".", "/") + platform.suffix)
        flags = [*extension.extra_compile_args, *macros, "-w", "-shared", "-o", target]
        sources = [*extension.sources, *extension.depends]
        if not target.exists() or max(map(os.path.getmtime, sources)) > target.stat().st_mtime:
            run(*platform.compiler, *flags, *extension.sources, *libraries)

    in_parallel(compiled, list(runpy.run_path("setup.py")["extensions"](platform.instruction_sets)))
    return tree


if __name__ == "__main__":
    os.chdir(ROOT)
    home = ROOT / "build" / "platforms" / sys.argv[1]
    platform = platform_named(sys.argv[1], home)
    install(platform, home)
    # Through pipes, since Python under Wine cannot use a file as its standard output.
    there = {
        "cwd": build(platform, home),
        "env": os.environ | platform.environment,
        "stdin": subprocess.PIPE,
    }
    there |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    ours = subprocess.check_output([sys.executable, "scripts/fingerprints.py"], text=True)
    theirs = subprocess.run([*platform.python, "scripts/fingerprints.py"], **there).stdout.decode()
    differing = [line for line in theirs.splitlines() if line not in ours.splitlines()]
    is_same = ours.splitlines() == theirs.splitlines()
    print(f"the same bytes in all {len(ours.splitlines())} results" if is_same else "these differ:")
    print(*differing, sep="\n", flush=True)
    pytest = [*platform.python, "-m", "pytest", "-q", LEFT_OUT, f"-n{core_count()}", *sys.argv[2:]]
    with subprocess.Popen(pytest, **there) as tests:
        for line in tests.stdout:
            print(line.decode(errors="replace").rstrip(), flush=True)
    sys.exit(tests.returncode or not is_same)

"""Build the compiled kernels; the rest of the packaging is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("fastmaxent/_kernels")
SIMD = Path("src_c")


def extension(source: Path) -> Extension:
    """Describe one kernel module. Only `simd` links the C routines; the others use its table."""
    routines = sorted(SIMD.glob("*.c")) if source.stem == "simd" else []
    return Extension(
        f"fastmaxent._kernels.{source.stem}",
        sources=[path.as_posix() for path in [source, *routines]],
        depends=[path.as_posix() for path in sorted(SIMD.glob("*.h"))],
        include_dirs=[SIMD.as_posix()],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )


class BuildKernels(build_ext):
    """Choose flags for the compiler. Those in FASTMAXENT_CFLAGS come last, so they prevail."""

    def build_extensions(self) -> None:
        # gnu11, as strict c11 would forbid fused multiply-adds.
        flags = ["-O3", "-std=gnu11", "-g0"]
        if self.compiler.compiler_type == "msvc":
            flags = ["/std:c11", "/utf-8"]
            if not self.compiler.initialized:  # now, or the parallel builds would race to do it
                self.compiler.initialize()
            if os.environ.get("CC") == "clang-cl":  # setuptools ignores CC on Windows
                self.compiler.cc = "clang-cl"
                flags += ["/clang:-O3", "/clang:-ffp-contract=fast"]
        for module in self.extensions:
            module.extra_compile_args = flags + os.environ.get("FASTMAXENT_CFLAGS", "").split()
        super().build_extensions()


setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=cythonize(
        [extension(source) for source in sorted(KERNELS.glob("*.pyx"))],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)

"""Reaching the installed libraries from a process that began without them, to start quickly."""

import gc
import os
import sys


def prepare() -> None:
    """Call before importing anything that needs a library."""
    # Imports make many objects and no garbage, so collecting during them is wasted.
    gc.set_threshold(50_000)
    if sys.flags.no_site and "site" not in sys.modules:
        import site

        # `-I` would hide a `pip install --user`. A virtual environment still turns this off.
        site.ENABLE_USER_SITE = True
        site.main()
    _import_msgspec()


def import_large(name: str) -> None:
    """For a process that keeps the module for life. Collecting during it would add a tenth."""
    gc.disable()
    try:
        __import__(name)
    finally:
        gc.freeze()
        gc.enable()


def import_numpy() -> None:
    """For one search. OpenBLAS would start a thread on each core, and those spin as they wait."""
    threads = "OPENBLAS_NUM_THREADS"
    if threads not in os.environ:
        os.environ[threads] = "1"
        try:
            __import__("numpy")
        finally:
            del os.environ[threads]


def _import_msgspec() -> None:
    """It uses typing_extensions only if it finds it, and loading that would add 8 ms."""
    optional = "typing_extensions"
    if optional not in sys.modules:
        sys.modules[optional] = None  # type: ignore[assignment]
        try:
            __import__("msgspec")
        finally:
            del sys.modules[optional]

"""Warnings that point at the caller's code."""

import os
import sys
import warnings

from .text import printable


def warn(message: str) -> None:
    """Warn at the line that called into this package."""
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), stacklevel=level)

"""A run that names what it requires must not pass by skipping it."""

import os

import pytest

REQUIRED = os.environ.get("LAGFAST_REQUIRE", "").split(",")


def skip_unless_required(name, reason):
    (pytest.fail if name in REQUIRED else pytest.skip)(reason)

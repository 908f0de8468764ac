import pytest

from lagfast._cli import main


@pytest.fixture
def run(capsys):
    def command(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command

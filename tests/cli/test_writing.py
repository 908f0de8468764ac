"""`--write` follows the verdict, and keeps what others write."""

import json
import os

import pytest

from lagfast._cli import dataset
from support import configs
from support.data import classes_of
from support.writers import put

SERVED = [(200, 40, 40)]
MISSED = [(200, 50, 50), (200, 220, 5)]


@pytest.fixture
def write(run, tmp_path):
    def command(mix, config, *flags):
        sizes, numbers = classes_of(mix)
        rows = [f"a,640,640,0,0,{w},{h},{n}" for (w, h), n in zip(sizes, numbers, strict=True)]
        text = "\n".join(["file,width,height,xmin,ymin,xmax,ymax,class", *rows])
        return run(
            "anchors", put(tmp_path / "d.csv", text), "--img", 640, "--write", config, *flags
        )

    return command


@pytest.fixture
def config(tmp_path):
    return put(tmp_path / "a.yaml", configs.YAML)


def edit_during_the_read(monkeypatch, path, old, new):
    load = dataset.load_labels

    def load_and_edit(*arguments, **options):
        path.write_text(path.read_text().replace(old, new))
        return load(*arguments, **options)

    monkeypatch.setattr(dataset, "load_labels", load_and_edit)


def test_a_verdict_to_keep_leaves_the_file_unless_forced(write, config):
    status, out, err = write(SERVED, config, "--json")
    assert (status, json.loads(out)["written"], config.read_text()) == (0, False, configs.YAML)
    assert f"left {config} as it is" in err and "--force" in err
    assert json.loads(write(SERVED, config, "--json", "--force")[1])["written"]
    assert config.read_text() != configs.YAML


def test_placeholders_are_replaced_whatever_the_verdict(write, config, tmp_path):
    start, end = configs.YAML.index("anchors:"), configs.YAML.index("backbone")
    blank = put(tmp_path / "b.yaml", configs.YAML[:start] + "anchors: 3\n" + configs.YAML[end:])
    result = json.loads(write(SERVED, blank, "--compare", config, "--json")[1])
    assert result["written"] and not result["verdict"]["change"]
    assert "anchors: 3" not in blank.read_text()


def test_what_is_written_is_what_the_trainer_reads(write, config):
    written = json.loads(write(MISSED, config, "--json")[1])
    again = json.loads(write(MISSED, config, "--json")[1])
    assert [layer["anchors"] for layer in again["compared"]["layers"]] == written["anchors"]
    assert (written["written"], again["written"]) == (True, False)


def test_an_edit_during_the_run_is_kept(write, config, monkeypatch):
    edit_during_the_read(monkeypatch, config, "nc: 2", "nc: 12  # more now")
    assert write(MISSED, config)[0] == 0
    assert "nc: 12  # more now" in config.read_text() and "373,326" not in config.read_text()


@pytest.mark.parametrize(("old", "new"), [("10,13", "11,13"), ("[8, 3, 4]", "[8, 3, 2]")])
def test_an_edit_that_outdates_the_search_stops_the_write(write, config, monkeypatch, old, new):
    edit_during_the_read(monkeypatch, config, old, new)
    status, _, err = write(MISSED, config)
    assert (status, config.read_text()) == (1, configs.YAML.replace(old, new))
    assert "changed during the run" in err


def test_an_edit_at_the_last_moment_is_kept(write, config, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: config.write_text("mine"))
    assert (write(MISSED, config)[0], config.read_text()) == (1, "mine")


def test_force_needs_write(run):
    assert run("anchors", "data.yaml", "--force")[0] == 2

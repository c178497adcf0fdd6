"""A dataset whose home has gone. Every address here is that of the test's own server."""

import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from pifr.datasets.registry import DATASETS
from pifr.io.downloads import Download
from tests.imitations import write_imitation


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves an imitation of LFW under /mirror, and nothing at the addresses that pifr knows."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    write_imitation("lfw", tmp_path / "lfw")
    shutil.move(shutil.make_archive(folder / "lfw", "gztar", tmp_path, "lfw"), folder / "lfw.tgz")
    handler = partial(type("Quiet", (SimpleHTTPRequestHandler,), {"log_message": lambda *_: None}), directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        address, files = f"http://127.0.0.1:{server.server_port}", []
        for file in DATASETS["lfw"].obtain.files:
            if not file.is_archive:
                shutil.copy(tmp_path / "lfw" / "pairs.txt", folder / file.name)
            digest = hashlib.sha256((folder / file.name).read_bytes()).hexdigest()
            files.append(replace(file, url=f"{address}/gone/{file.name}", sha256=(digest,)))
        monkeypatch.setitem(DATASETS, "lfw", replace(DATASETS["lfw"], obtain=Download(tuple(files), "")))
        monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield address
        server.shutdown()


def lists_its_pairs(pifr, *flags):
    return "64 pairs" in pifr("protocols", "show", "rfsme-table4", "--method", "plda", *flags).stdout


@pytest.mark.parametrize("source", ["{site}/mirror", "{folder}/mirror", "{folder}/mirror/lfw.tgz"])
def test_a_mirror_or_a_local_archive_takes_the_homes_place(pifr, site, tmp_path, source):
    assert "a mirror or a local copy" in pifr("fetch", "lfw", code=2).stderr
    assert not lists_its_pairs(pifr)
    pifr("fetch", "lfw", "--from", source.format(site=site, folder=tmp_path))
    assert lists_its_pairs(pifr)


def test_a_table_fetches_what_it_lacks_only_when_asked_and_only_once(pifr, site, tmp_path, monkeypatch):
    files = [replace(file, url=file.url.replace("/gone/", "/mirror/")) for file in DATASETS["lfw"].obtain.files]
    monkeypatch.setitem(DATASETS, "lfw", replace(DATASETS["lfw"], obtain=Download(tuple(files), "")))
    table = "reproduce", "rfsme-table4", "--method", "pixels(frame=whole)"
    assert "pifr fetch lfw" in pifr(*table, code=2).stderr
    own = pifr(*table, "--fetch", "--data", f"lfw={tmp_path / 'lfw'}").stdout
    assert not lists_its_pairs(pifr)
    assert pifr(*table, "--fetch").stdout == own
    shutil.rmtree(tmp_path / "mirror")
    assert pifr(*table, "--fetch").stdout == own
    assert "apply for a licence" in pifr("reproduce", "dpfd-table3", "--fetch", code=2).stderr


def test_a_mirror_that_serves_something_else_leaves_nothing_behind(pifr, site, tmp_path):
    with (tmp_path / "mirror" / "pairs.txt").open("a") as stream:
        stream.write("\n")
    assert "SHA-256" in pifr("fetch", "lfw", "--from", f"{site}/mirror", code=2).stderr
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_an_unpacked_folder_needs_no_download(pifr, tmp_path):
    write_imitation("lfw", tmp_path / "lfw")
    assert lists_its_pairs(pifr, "--data", f"lfw={tmp_path / 'lfw'}")

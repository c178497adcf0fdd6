import bz2
import hashlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from pifr.datasets import registry
from pifr.datasets.registry import DATASETS, locate, open_dataset
from pifr.errors import InputError, UnavailableError
from pifr.io import downloads
from pifr.io.downloads import Download, RemoteFile
from pifr.io.model_downloads import MODELS

MODEL = b"weights" * 1000


def fetch(*arguments, **options):
    return registry.fetch(*arguments, **options)[0]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server with a small dataset and a model, which take the place of all real downloads."""
    folder, requests, failures = tmp_path / "mirror", [], []
    (folder / "images").mkdir(parents=True)
    (folder / "images/obj1__0.png").write_bytes(b"image")
    shutil.make_archive(folder / "set", "zip", folder, "images")
    (folder / "list.txt").write_text("list")
    (folder / "model.dat.bz2").write_bytes(bz2.compress(MODEL))

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.send_error(failures.pop()) if failures else super().do_GET()

        def log_request(self, *_):
            requests.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"

    def remote(name, unpacks_to=None, content=None):
        digest = hashlib.sha256(content or (folder / name).read_bytes()).hexdigest()
        return RemoteFile(name, f"{url}/{name}", (hashlib.sha256(b"second edition").hexdigest(), digest), unpacks_to)

    images = Download((remote("set.zip", "images"), remote("list.txt")), "")
    monkeypatch.setitem(DATASETS, "coil20", replace(DATASETS["coil20"], obtain=images))
    monkeypatch.setitem(MODELS, "dlib-cnn", Download((remote("model.dat.bz2", "model.dat", MODEL),), ""))
    monkeypatch.setattr(downloads, "_BACKOFF_SECONDS", 0)
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield SimpleNamespace(url=url, folder=folder, requests=requests, failures=failures, cache=tmp_path / "cache")
    server.shutdown()
    server.server_close()


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_fetched_dataset_is_found_and_not_fetched_again(mirror):
    assert fetch("coil20") == fetch("coil20") == locate("coil20", {})
    assert len(open_dataset("coil20", locate("coil20", {})).samples) == 1
    assert mirror.requests == ["/set.zip", "/list.txt"]
    assert files_in(mirror.cache) == ["datasets/coil20/images/obj1__0.png", "datasets/coil20/list.txt"]


def test_a_folder_that_the_finder_has_touched_still_gets_its_images(mirror, tmp_path):
    (tmp_path / "mine/images").mkdir(parents=True)
    (tmp_path / "mine/images/.DS_Store").touch()
    assert files_in(fetch("coil20", tmp_path / "mine")) == ["images/obj1__0.png", "list.txt"]


@pytest.mark.parametrize("source", ["{url}", "{url}/", "{url}/set.zip", "{folder}", "{folder}/set.zip"])
def test_other_sources_and_a_folder_in_use(mirror, tmp_path, source):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes").touch()
    root = fetch("coil20", tmp_path / "mine", source.format(**vars(mirror)))
    assert files_in(root) == ["images/obj1__0.png", "list.txt", "notes"]
    assert bool(mirror.requests) == ("url" in source)


def test_a_model_is_unpacked_and_mended(mirror):
    path = fetch("dlib-cnn")
    assert (path, path.read_bytes()) == (mirror.cache / "models/model.dat", MODEL)
    path.write_bytes(MODEL[:10])
    (mirror.folder / "model.dat.bz2").unlink()
    (mirror.folder / "model.dat").write_bytes(MODEL)
    assert fetch("dlib-cnn", source=str(mirror.folder)).read_bytes() == MODEL


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("coil20", "set.zip", b"PK", "SHA-256"),
        ("coil20", "list.txt", b"other", "SHA-256"),
        ("coil20", "list.txt", None, "404|has no list.txt"),
        ("dlib-cnn", "model.dat.bz2", bz2.compress(b"other"), "SHA-256"),
        ("dlib-cnn", "model.dat.bz2", bz2.compress(MODEL)[:-9], "not a whole"),
        ("dlib-cnn", "model.dat.bz2", b"<html>", "not a whole"),
    ],
)
def test_a_failure_leaves_nothing(mirror, local, name, file, content, message):
    (mirror.folder / file).write_bytes(content) if content else (mirror.folder / file).unlink()
    with pytest.raises(InputError, match=message):
        fetch(name, source=str(mirror.folder) if local else None)
    assert files_in(mirror.cache) == []
    with pytest.raises(UnavailableError):
        locate("coil20", {})


@pytest.mark.parametrize(("name", "limit"), [("coil20", 20), ("dlib-cnn", 1000)])
def test_the_limit_holds_packed_and_unpacked(mirror, monkeypatch, name, limit):
    monkeypatch.setattr(downloads, "MAX_BYTES", limit)
    with pytest.raises(InputError, match="over the limit"):
        fetch(name)


def test_a_busy_server_is_asked_again_but_not_for_ever(mirror):
    mirror.failures += [503, 429, 502]
    assert fetch("dlib-cnn").read_bytes() == MODEL
    mirror.failures += [503] * 20
    with pytest.raises(InputError, match=r"503.*a mirror"):
        fetch("coil20")
    assert len(mirror.requests) == 4 + 6


def test_any_published_version_is_taken(mirror):
    (mirror.folder / "model.dat.bz2").write_bytes(bz2.compress(b"second edition"))
    assert fetch("dlib-cnn").read_bytes() == fetch("dlib-cnn").read_bytes() == b"second edition"
    assert len(mirror.requests) == 1


def test_several_at_once(mirror):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fetch, ["coil20", "dlib-cnn"] * 4))
    assert len(files_in(mirror.cache)) == 3


def test_what_cannot_be_fetched(mirror):
    for name, message in [("multipie", "apply"), ("pie", "apply"), ("scface", "apply"), ("typo", "choose from")]:
        with pytest.raises(InputError, match=message):
            fetch(name)

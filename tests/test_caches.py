"""What the cache holds besides results: compiled programs and downloads."""

import hashlib
import os
import threading
from compression import zstd
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from jax._src.lru_cache import LRUCache

from rntn import compilation, downloads
from rntn.errors import InputError


@pytest.mark.parametrize("damage", ["no time", "cut off", "empty"])
def test_the_compilation_cache_works_again_after_a_kill(tmp_path, damage):
    cache, program = LRUCache(str(tmp_path), max_size=2**20), zstd.compress(bytes(range(256)))
    cache.put("kept", program)
    compilation.repair(tmp_path)
    cache.put("killed", program)
    if damage == "no time":
        (tmp_path / "killed-atime").unlink()
    else:
        (tmp_path / "killed-cache").write_bytes(program[: -9 if damage == "cut off" else 0])
    compilation.repair(tmp_path)
    assert cache.get("kept") == program
    for key in ("new", "killed"):
        cache.put(key, program)
        assert cache.get(key) == program


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_compiled_programs_are_never_taken_from_a_folder_that_others_can_write_to(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("RNTN_CACHE", str(tmp_path))
    folder = compilation.private_folder()
    assert folder.parent == tmp_path
    assert folder.stat().st_mode & 0o077 == 0
    for mode in (0o770, 0o707):
        folder.chmod(mode)
        assert compilation.private_folder() is None

    folder.chmod(0o700)
    other = os.geteuid() + 1
    folder.rename(tmp_path / f"compiled-{other}")
    monkeypatch.setattr(os, "geteuid", lambda: other)
    assert compilation.private_folder() is None


@pytest.mark.parametrize(
    ("replies", "succeeds"),
    [([503, "cut", 429, 200], True), ([500] * 4, False), ([404], False)],
)
def test_a_download_is_tried_again_after_longer_and_longer_waits(
    tmp_path, monkeypatch, replies, succeeds
):
    pending, waits = list(replies), []

    class Flaky(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = pending.pop(0)
            self.send_response(200 if reply == "cut" else reply)
            self.send_header("Content-Length", "5")
            self.end_headers()
            self.wfile.write(b"tr" if reply == "cut" else b"trees")

    monkeypatch.setenv("RNTN_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads.time, "sleep", waits.append)
    with HTTPServer(("127.0.0.1", 0), Flaky) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/flaky.zip"
        download = downloads.Download(url, hashlib.sha256(b"trees").hexdigest(), "")
        if succeeds:
            assert downloads.fetch(download).read_bytes() == b"trees"
        else:
            with pytest.raises(InputError, match="could not download"):
                downloads.fetch(download)
        server.shutdown()
    assert not pending
    assert waits == [0.5, 1, 2][: len(replies) - 1]

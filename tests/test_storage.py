import bz2
import gzip
import io
import lzma
import os
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
import safetensors.numpy

from rntn import storage
from rntn.errors import InputError

TEXT = "".join(f"line {number} of the café\n" for number in range(5000))


def zipped(*contents):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"in/{number}.txt", content)
        archive.writestr("__MACOSX/in/._0.txt", b"\0")
    return buffer.getvalue()


def tarred(*contents):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for number, content in enumerate(contents):
            (member := tarfile.TarInfo(f"./{number}.txt")).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def tarred_gz(*contents):
    return gzip.compress(tarred(*contents))


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped, tarred, tarred_gz]


def read(folder, content, name="file.txt", **options):
    (folder / name).write_bytes(content)
    with storage.reading(folder / name, **options) as file:
        return file.read()


@pytest.mark.parametrize("pack", [bytes, *PACKERS])
def test_content_decides_the_compression_and_a_bad_byte_has_its_line(tmp_path, pack):
    for name in ("file.txt", "file.gz"):
        assert read(tmp_path, pack(TEXT.encode("utf-8-sig")), name) == TEXT
    with pytest.raises(InputError, match=r"file.txt:5001: not UTF-8 .*data\.encoding"):
        read(tmp_path, pack(TEXT.encode() + b"caf\xe9\n"), setting="data.encoding")


@pytest.mark.parametrize("pack", PACKERS)
def test_a_damaged_archive_is_named(tmp_path, pack):
    whole = pack(TEXT.encode())
    with pytest.raises(InputError, match=r"file\.txt: damaged"):
        read(tmp_path, whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"file\.txt"):
        read(tmp_path, whole[:300] + b"\xff" * 300 + whole[600:])


@pytest.mark.parametrize("pack", [zipped, tarred_gz])
def test_an_archive_of_several_files_is_not_one_file(tmp_path, pack):
    with pytest.raises(InputError, match="an archive of 2 files"):
        read(tmp_path, pack(b"one", b"two"))


def test_the_encoding_is_the_one_given(tmp_path):
    for encoding in ("cp1252", "utf-16"):
        assert read(tmp_path, TEXT.encode(encoding), encoding=encoding) == TEXT
    with pytest.raises(InputError, match="--encoding=rot13: no such encoding"):
        read(tmp_path, b"", encoding="rot13", setting="--encoding")


def test_a_file_reaches_the_disk_before_its_name_and_then_its_folder_does(tmp_path, monkeypatch):
    path, synced = tmp_path / "file", []
    monkeypatch.setattr(os, "fsync", lambda f: synced.append((os.fstat(f).st_ino, path.exists())))
    storage.write_text(path, "text")
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_words_stay_out_of_the_safetensors_header(tmp_path):
    path, header = tmp_path / "file", {"words": [f"слово{number}" for number in range(1000)]}
    storage.write_arrays(path, {"counts": np.arange(3)}, header)
    arrays, found = storage.read_arrays(path)
    assert (list(arrays), found) == (["counts"], header)
    with safetensors.safe_open(path, "numpy") as file:
        assert len(str(file.metadata())) < 100


def test_arrays_are_written_as_the_library_writes_them_and_are_not_copied(tmp_path):
    kinds = ("?", "u1", "i1", "f2", "i4", "u4", "f4", "i8", "u8", "f8")
    arrays = {kind: np.arange(15).reshape(3, 5).astype(kind) for kind in kinds}
    arrays |= {"scalar": np.array(2.5), "empty": np.zeros((0, 3)), "größe": np.ones(2**22, "f4")}
    tracemalloc.start()
    try:
        storage.write_arrays(tmp_path / "file", arrays | {"f4": np.asfortranarray(arrays["f4"])})
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()
    ours, theirs = (tmp_path / "file").read_bytes(), safetensors.numpy.save(arrays)
    assert dict(safetensors.deserialize(ours)) == dict(safetensors.deserialize(theirs))

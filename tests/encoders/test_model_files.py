"""Finding a pretrained model, in a folder or on a hub, and refusing one that cannot be used."""

import hashlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import texts
import tiny

import rntn
from rntn.errors import InputError
from rntn.models.encoders import hub, source

COMMIT = "c0ffee" + "0" * 34
TREES = texts.chains([["The", "film", "works"]])


def pinned(name, **fields):
    return rntn.Pretrained(rntn.Vocabulary([]), source=str(name), **fields).pinned()


def forget():
    hub._download.cache_clear()
    source.read_source.cache_clear()


@pytest.fixture
def own_hub(tmp_path, monkeypatch):
    """A hub on this machine with the model `us/tiny`. Gives the list of the files asked for."""
    constants = pytest.importorskip("huggingface_hub.constants")
    folder, asked = tiny.bert(tmp_path / "served"), []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            repository, _, rest = self.path[1:].partition("/resolve/")
            revision, _, file = rest.partition("/")
            asked.append(file)
            checks = {
                "RepoNotFound": repository == "us/tiny",
                "RevisionNotFound": revision in ("main", COMMIT),
                "EntryNotFound": (folder / file).is_file(),
            }
            error = next((code for code, passed in checks.items() if not passed), "")
            body = b"" if error else (folder / file).read_bytes()
            self.send_response(404 if error else 200)
            self.send_header("X-Error-Code", error)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        forget()
        yield asked
        server.shutdown()
    forget()


def test_a_hubs_model_is_pinned_and_then_needs_no_network(own_hub, tmp_path):
    encoder = pinned("us/tiny")
    assert (encoder.source, encoder.revision) == ("us/tiny", COMMIT)
    assert set(own_hub) - {""} == {"config.json", "tokenizer.json", "model.safetensors"}
    own_hub.clear()
    forget()
    from_folder = texts.encoded(pinned(tmp_path / "served"), TREES)
    np.testing.assert_array_equal(texts.encoded(encoder, TREES), from_folder)
    assert not own_hub


def test_what_a_hub_lacks_is_named(own_hub, tmp_path, monkeypatch):
    for name in ("us/other", "no name"):
        with pytest.raises(InputError, match="neither a folder nor a public model"):
            pinned(name)
    with pytest.raises(InputError, match="has no such revision"):
        pinned("us/tiny", revision="v2")
    with monkeypatch.context() as patch, pytest.raises(InputError, match="Check the network"):
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        pinned("us/tiny")
    (tmp_path / "served/model.safetensors").unlink()
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        pinned("us/tiny")


def test_another_architecture_is_refused_before_its_weights_are_fetched(own_hub, tmp_path):
    tiny.bert(tmp_path / "served", model_type="mpnet")
    with pytest.raises(InputError, match=r"'mpnet', is not supported.*bert, roberta"):
        pinned("us/tiny")
    assert set(own_hub) - {""} == {"config.json"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"position_embedding_type": "relative_key"}, "'relative_key' is not supported"),
        ({"is_decoder": True}, "is_decoder=True is not supported"),
        ({"hidden_act": "swish"}, "'swish' is not supported"),
        ({"num_hidden_layers": 2}, "layer.1.* is missing"),
        ({"intermediate_size": 8}, "does not fit config.json"),
    ],
)
def test_a_config_that_does_not_fit(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        pinned(tiny.bert(tmp_path, **changes))


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file(tmp_path, file):
    (tiny.bert(tmp_path) / file).write_text("version 1")
    with pytest.raises(InputError, match=f"{file}.*damaged"):
        pinned(tmp_path)
    (tmp_path / file).unlink()
    with pytest.raises(InputError, match=f"has no {file}"):
        pinned(tmp_path)


def test_a_missing_folder_or_extra(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such folder"):
        pinned(tmp_path / "absent")
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(InputError, match=r"pip install '\.\[pretrained\]'"):
        pinned(tiny.bert(tmp_path))


def test_an_older_bert_with_only_a_list_of_pieces(tmp_path):
    wanted = texts.encoded(pinned(tiny.bert(tmp_path)), TREES)
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "vocab.txt").write_text("\n".join(tiny.word_pieces()))
    for lowercase in (True, False):
        (tmp_path / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": lowercase}))
        assert np.array_equal(texts.encoded(pinned(tmp_path), TREES), wanted) == lowercase

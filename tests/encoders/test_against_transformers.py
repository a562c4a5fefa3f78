"""Each architecture gives the states that Transformers gives."""

import jax
import numpy as np
import pytest
import texts
import tiny

import rntn
from rntn.models.encoders.hub import MissingFileError

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch", reason="needs the extra `reference`")
transformers = pytest.importorskip("transformers", reason="needs the extra `reference`")

# Each text as people write it, with a bar wherever a word of the treebank ends.
WRITTEN = ["The| film| does|n't| work|.", 'A| (|good|)| "|1/2|"|!', "bad"]
WORDS = ["The film does n't work .", "A -LRB- good -RRB- `` 1\\/2 '' !", "bad"]
TREES = texts.chains([each.split() for each in WORDS])
NO_WORDS = rntn.Vocabulary([])


@pytest.fixture(autouse=True)
def float32_on_any_device():
    with jax.default_matmul_precision("highest"):
        yield


def one_sentence_at_a_time(model, tokenizer):
    for written in WRITTEN:
        encoding, stop = tokenizer.encode(written.replace("|", "")), 0
        with torch.no_grad():
            states = model.eval()(torch.tensor([encoding.ids])).last_hidden_state[0].numpy()
        for word in written.split("|"):
            start, stop = stop + word.startswith(" "), stop + len(word)
            own = [max(start, begin) < min(stop, end) for begin, end in encoding.offsets]
            yield states[own].mean(0)


def assert_same_leaves(encoder, model, tokenizer):
    tokenizer.no_truncation()
    tokenizer.no_padding()
    wanted = list(one_sentence_at_a_time(model, tokenizer))
    np.testing.assert_allclose(texts.encoded(encoder, TREES), wanted, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "activation", "freeze", "stored_as"),
    [
        ("bert", "gelu_new", True, "bfloat16"),
        ("roberta", "gelu", False, "float32"),
        ("xlm-roberta", "relu", True, "float16"),
        ("distilbert", "gelu", True, "float32"),
    ],
)
def test_a_tiny_random_model(tmp_path, kind, activation, freeze, stored_as):
    tokenizer = tiny.tokenizer(kind)
    sizes = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3}
    sizes |= {"vocab_size": tokenizer.get_vocab_size(), "max_position_embeddings": 64}
    own = {"intermediate_size": 20, "hidden_act": activation, "layer_norm_eps": 1e-2}
    config = transformers.AutoConfig.for_model(
        kind, **sizes, **({"hidden_dim": 20} if kind == "distilbert" else own)
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=0.6)
    model.to(getattr(torch, stored_as)).save_pretrained(tmp_path)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    encoder = rntn.Pretrained(NO_WORDS, source=str(tmp_path), freeze=freeze)
    assert_same_leaves(encoder, model.float().base_model, tokenizer)


def test_minilm():
    try:
        encoder = rntn.Pretrained(
            NO_WORDS, source="sentence-transformers/all-MiniLM-L6-v2"
        ).pinned()
    except MissingFileError as error:
        pytest.skip(str(error))
    options = {"revision": encoder.revision, "local_files_only": True}
    model = transformers.AutoModel.from_pretrained(encoder.source, **options)
    tokenizer = tiny.tokenizers.Tokenizer.from_file(
        transformers.utils.cached_file(encoder.source, "tokenizer.json", **options)
    )
    assert_same_leaves(encoder, model, tokenizer)

"""The text besides film reviews that the bundled model learns from, and is measured on.

The teacher labels all of it. The corpora's own labels serve only to measure, on texts kept apart.
"""

import random
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import accumulate, compress
from pathlib import Path

import yaml
from nltk import corpus

import rntn
from rntn.models.encoders.pieces import as_text
from rntn.text.informal import is_aside
from rntn.text.nltk_data import require

Labelled = list[tuple[str, bool]]
"""Texts, and whether each is positive."""

PACKAGES = """
    twitter_samples pros_cons product_reviews_1 product_reviews_2 masc_tagged
    opinion_lexicon wordnet names gazetteers stopwords
""".split()  # noqa: SIM905

WORDS_A_KIND = 160_000
"""Labelling takes most of the time of a rebuild."""

# Sentence frames, by kind. A model wrote them.
FRAMES = yaml.safe_load(Path(__file__).with_name("frames.yaml").read_text(encoding="utf-8"))


def write_texts(folder: Path) -> list[Path]:
    """Files with a text on each line."""
    require(*PACKAGES)
    folder.mkdir(parents=True, exist_ok=True)
    kinds = {
        "tweets": _tweets(),
        "products": _products(),
        "frames": _framed(),
        "general": _general(),
    }
    for name, lines in kinds.items():
        text = "".join(" ".join(words) + "\n" for words in _sampled(lines))
        (folder / f"{name}.txt").write_text(text, encoding="utf-8", errors="replace")
    return [folder / f"{name}.txt" for name in kinds]


def held_out() -> dict[str, Labelled]:
    """Texts with people's labels, none of which `write_texts` writes."""
    require(*PACKAGES)
    lines = (line for review in corpus.product_reviews_1.reviews() for line in review.review_lines)
    signs = [(line.sent, {score[0] for _, score in line.features}) for line in lines]
    return {
        "pros and cons": [each for each in _pros_and_cons() if _is_held_out(each[0])],
        "product reviews": [
            (_joined(words), sign == {"+"}) for words, sign in signs if len(sign) == 1
        ],
    }


def groups_of_people() -> list[set[str]]:
    """First names, and nationalities, that are not also ordinary words."""

    def is_ordinary(word: str) -> bool:
        return any(each.name() == word and each.count() for each in corpus.wordnet.lemmas(word))

    polar = set(corpus.opinion_lexicon.words()) | set(corpus.stopwords.words("english"))
    groups = corpus.names.words(), corpus.gazetteers.words("nationalities.txt")
    words = ({each.strip().lower() for each in group} - polar for group in groups)
    return [{each for each in group if not is_ordinary(each)} for group in words]


def _sampled(lines: Iterable[str]) -> Iterator[list[str]]:
    """The words of distinct lines, drawn at random."""
    texts = [line.split() for line in dict.fromkeys(lines)]
    random.Random(0).shuffle(texts)
    return compress(texts, (total <= WORDS_A_KIND for total in accumulate(map(len, texts))))


def _tweets() -> Iterator[str]:
    for tweet in corpus.twitter_samples.strings():
        words = re.sub(r"^RT @\w+:", "", tweet).split()
        if not tweet.endswith("…"):  # It was cut off.
            yield " ".join(word for word in words if not is_aside(word.rstrip(".,:!?")))


def _general() -> Iterator[str]:
    """In a film review a plain statement leans negative. These show that elsewhere it does not."""
    kinds = "blog email essays ficlets jokes letters newspaper spam travel-guides twitter"
    for words in corpus.masc_tagged.sents(categories=kinds.split()):
        if kept := [word for word in words if not is_aside(word)]:
            yield _joined(kept)


def _products() -> Iterator[str]:
    yield from (text for text, _ in _pros_and_cons() if not _is_held_out(text))
    yield from map(_joined, filter(None, corpus.product_reviews_2.sents()))


def _pros_and_cons() -> Labelled:
    found = {
        text.strip(): kind == "Pros"
        for name in corpus.pros_cons.fileids()
        for kind, text in re.findall(r"<(Pros|Cons)>(.+)</\1>", corpus.pros_cons.raw(name))
    }
    return [each for each in found.items() if re.search("[A-Za-z]", each[0])]


def _is_held_out(text: str) -> bool:
    return zlib.crc32("".join(re.findall("[a-z]", text.lower())).encode()) % 10 == 0


def _joined(words: list[str]) -> str:
    """NLTK's readers cut `don't` into three words."""
    return re.sub(r"(?<=\w) ?' (?=(?:t|s|d|m|ll|re|ve)\b)", "'", as_text(words)[0])


def _framed() -> Iterator[str]:
    """Adjectives in plain, negated and contrasted sentences, and stock remarks of other domains."""
    choose, known = random.Random(0), set(rntn.Parser.load().word_features.words)
    polar = set(filter(str.isalpha, corpus.opinion_lexicon.words()))
    lemmas = {name for each in corpus.wordnet.all_synsets("a") for name in each.lemma_names()}
    adjectives = sorted(each for each in lemmas if each.lower() in known)
    common = [each for each in adjectives if each in polar]

    def filled(frame: str, adjective: str = "") -> str:
        thing, other = choose.sample(FRAMES["things"], 2)
        text = frame.format(a=adjective, b=choose.choice(common), thing=thing, other=other)
        text = re.sub(r"\[(.*?)\]", lambda found: choose.choice(found[1].split("|")), text)
        return re.sub(r"\ba (?=[aeiou])", "an ", text[0].upper() + text[1:])

    for each in adjectives:
        turned = choose.sample(FRAMES["turned"], 5 * (each in polar))
        yield from (filled(frame, each) for frame in choose.sample(FRAMES["plain"], 2) + turned)
    yield from sorted(polar - set(adjectives))
    yield from map(filled, FRAMES["remarks"] * 300)

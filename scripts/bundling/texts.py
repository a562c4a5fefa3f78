"""The text besides film reviews that the bundled model learns from, and is measured on.

The teacher labels all of it. The corpora's own labels serve only to measure, on texts kept apart.
"""

import random
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from nltk import corpus

import rntn
from rntn.models.encoders.pieces import as_text
from rntn.text.informal import is_aside
from rntn.text.nltk_data import require

Labelled = list[tuple[str, bool]]
"""Texts, and whether each is positive."""

PACKAGES = [
    "twitter_samples",
    "pros_cons",
    "product_reviews_1",
    "product_reviews_2",
    "opinion_lexicon",
    "wordnet",
]

THINGS = [
    "food",
    "service",
    "staff",
    "waiter",
    "menu",
    "meal",
    "pizza",
    "coffee",
    "portion",
    "restaurant",
    "place",
    "room",
    "hotel",
    "bed",
    "view",
    "flight",
    "seat",
    "airline",
    "trip",
    "delivery",
    "packaging",
    "seller",
    "support",
    "price",
    "quality",
    "product",
    "phone",
    "battery life",
    "screen",
    "sound",
    "headset",
    "charger",
    "laptop",
    "app",
    "update",
    "software",
    "design",
    "fabric",
    "fit",
    "book",
    "story",
    "writing",
    "album",
    "song",
    "game",
    "show",
    "team",
    "class",
    "teacher",
    "doctor",
    "car",
    "day",
    "weather",
    "idea",
    "experience",
]
FRAMES = [
    "{a} {thing}.",
    "The {thing} was {a}.",
    "The {thing} is very {a}",
    "This {thing} is so {a}!",
    "What a {a} {thing}.",
    "I found the {thing} {a}.",
    "It is a really {a} {thing}.",
    "Pretty {a}.",
]
TURNED_FRAMES = [
    "The {thing} was not {a}.",
    "The {thing} isn't {a} at all.",
    "Not a very {a} {thing}.",
    "Not {a}.",
    "The {thing} is never {a}.",
    "The {thing} is far from {a}.",
    "I don't think the {thing} is {a}.",
    "Nothing {a} about this {thing}.",
    "The {thing} could have been more {a}.",
    "It's no longer {a}.",
    "The {thing} is {a}, but the {other} is {b}.",
    "I expected a {a} {thing}, but it was {b}.",
    "Although the {other} was {b}, the {thing} was {a}.",
    "The {thing} was {a} and the {other} {b}.",
]
REMARKS = [
    "I {would|would not|wouldn't|will never|definitely would|can't|highly} recommend this _.",
    "I {love|loved|hate|like|didn't like|don't love|enjoyed|did not enjoy|can't stand|regret} the _.",
    "We {will|won't|will never|can't wait to|would gladly|doubt we will} {come back|return|go again|order again|buy it again|stay here again}.",
    "The _ {broke|died|stopped working|crashed|froze|fell apart|still works|works fine|failed|leaked} after {a day|two weeks|one use|three years|the update}.",
    "{No|Lots of|Never had any|Nothing but|I have had no|Too many|Zero} {problems|complaints|issues|regrets|bugs|delays|trouble} with the _.",
    "The _ is {worth|not worth|well worth|a waste of} {the money|the price|the wait|your time}.",
    "We {waited|had to wait|were kept waiting|were on hold} {an hour|forever|45 minutes} for the _.",
    "The _ {exceeded|met|did not meet|fell short of|was below|went beyond} my expectations.",
    "I {couldn't|could not} be {happier|more pleased|more disappointed|less impressed} with the _.",
    "I was {very|not|not at all|really|a bit} {happy|impressed|satisfied|disappointed|pleased|upset} with the _.",
    "{Five stars|One star|Zero stars|10/10|Thumbs up|Thumbs down|Avoid|Stay away|Save your money|Do not buy|A must have|Never again|Thank you|I want a refund|I sent it back}{.|!| for the _.}",
    "The {food|soup|steak|chicken|salad|bread|fish|cake|pasta} was {cold|bland|stale|fresh|tasty|dry|delicious|soggy|greasy|undercooked|burnt|tender|flavorful|salty|overpriced|raw|yummy|gross}.",
    "The {order|package|flight|food|train} {arrived|came|was} {late|early|on time|damaged|cancelled|quickly|lost|wrong|as described|delayed}.",
    "It {works|doesn't work|does not fit|fits|lasts|didn't last|charges|won't charge} {well|at all|perfectly|as advertised|like a charm|very long|properly}.",
]


def write_texts(folder: Path) -> list[Path]:
    """Three files with a text on each line."""
    require(*PACKAGES)
    folder.mkdir(parents=True, exist_ok=True)
    kinds = {"tweets": _tweets(), "products": _products(), "frames": _framed()}
    for name, lines in kinds.items():
        text = "".join(" ".join(line.split()) + "\n" for line in lines)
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


def _tweets() -> Iterator[str]:
    for tweet in corpus.twitter_samples.strings():
        words = re.sub(r"^RT @\w+:", "", tweet).split()
        if not tweet.endswith("…"):  # It was cut off.
            yield " ".join(word for word in words if not is_aside(word.rstrip(".,:!?")))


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

    def filled(frame: str, adjective: str) -> str:
        thing, other = choose.sample(THINGS, 2)
        text = frame.format(a=adjective, b=choose.choice(common), thing=thing, other=other)
        return re.sub(r"\ba (?=[aeiou])", "an ", text[0].upper() + text[1:])

    for each in adjectives:
        frames = choose.sample(FRAMES, 2) + choose.sample(TURNED_FRAMES, 5 * (each in polar))
        yield from (filled(frame, each) for frame in frames)
    yield from sorted(polar - set(adjectives))
    for remark in REMARKS * 250:
        text = re.sub(r"\{(.*?)\}", lambda found: choose.choice(found[1].split("|")), remark)
        yield text.replace("_", choose.choice(THINGS))

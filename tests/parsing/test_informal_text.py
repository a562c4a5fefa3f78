import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rntn
from rntn.evaluation.features import running_text
from rntn.text.corpus import tokenise
from rntn.text.normal import normalise
from rntn.text.sentences import split_sentences
from rntn.text.tokenizers import tokenize

SAME = {
    "I didnt, DONT, cant and Wont.": "I didn't, DON'T, can't and Won't.",
    "im sure youre right, thats it, ive seen": "i'm sure you're right, that's it, i've seen",
    "It does'nt, isn;t, isn´t, does nt": "It doesn't, isn't, isn't, doesn't",
    "isn&#39;t isn&#x27;t isn&apos;t isn&rsquo;t isn&amp;#39;t": "isn't " * 5,
    "&quot;Fun&quot; &amp; warm &amp;amp; kind&nbsp;too": '"Fun" & warm & kind too',
    "Good.&lt;br /&gt;Bad&#10;too": "Good. Bad too",
    r"isn\u2019t\u002c \"fun\" \ud83d\ude21\nNo": 'isn\'t, "fun" 😡 No',
    "terrible😡😡 ❤️good👍🏽": "terrible 😡 😡 ❤️ good 👍🏽",
    "_terrible_ *awful*, **so bad!** __very_dull__": "terrible awful, so bad! very dull",
    "terrible/boring ~dull~ bad|worse -awful- bad:(": "terrible / boring ~ dull ~ bad | worse "
    "- awful - bad :(",
}


@pytest.mark.parametrize("name", ["treebank", "tweet"])
@pytest.mark.parametrize(("typed", "clean"), SAME.items())
def test_typed_text_has_the_words_of_its_clean_spelling(typed, clean, name):
    words = tokenize(clean, name)
    assert tokenize(typed, name) == words
    assert [w for each in split_sentences([typed], name)[0] for w in each.words] == words
    corpus = tokenise([typed], name)
    assert [corpus.words[word] for word in corpus.ids[:-1]] == list(map(normalise, words))


@pytest.mark.parametrize(
    "words",
    [
        "its were well ill id hell shell wed shed lets want NT",
        ":) :-( ;-) :D :'( :/ <3 </3 ^_^ -_- >:( (: T_T",
        "👨‍👩‍👧 🇬🇧 👍🏽 ❤️ हिन्दी café",
        "@some_one #so_bad #2good jo.b+x@mail.co.uk https://t.co/a_B?x=1&y=2 bit.ly/dont imdb.com",
        "1/2 9/11 and/or w/o C++ B- well-made -LRB- <unk> 'em min.",
    ],
)
def test_what_stays_whole(words):
    assert tokenize(words) == words.split()


def test_punctuation_comes_off_what_stays_whole():
    text = "(see http://a.org/b_c), \"@jo\" @jo's #fun! 'terrible' \\u001b\\ud800"
    words = "( see http://a.org/b_c ) , `` @jo '' @jo 's #fun ! ` terrible '"
    assert tokenize(text)[:15] == words.split()
    assert all(map(str.isprintable, tokenize(text)))


@given(st.lists(st.sampled_from([*"_*/:;()@#.!'\"&-\\ 😡", "bad", "The", "dont", "&amp;", "com"])))
def test_sentences_have_the_tokens_of_their_text(parts):
    [sentences] = split_sentences([text := "".join(parts)])
    assert [word for sentence in sentences for word in sentence.words] == tokenize(text)
    assert all(word.split() == [word] for word in tokenize(text))


@pytest.mark.parametrize("unit", ["a.", "_", "!", "ab/", "&amp;", "a@", "😡"])
def test_a_long_run_with_no_space_is_quick(unit):
    began = time.process_time()
    assert split_sentences([f"bad{unit * 100_000} film"])[0][-1].words[-1] == "film"
    assert time.process_time() - began < 3


def test_a_typed_sentence_needs_no_nltk():
    code = (
        "import sys; from rntn.text.sentences import split_sentences; "
        "split_sentences(['I didnt, it isn&#39;t _fun_ :( #sad']); assert 'nltk' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_negation_scores_the_same_however_it_is_typed(real_data):
    real_data("trainDevTestTrees_PTB.zip")
    test = rntn.read_sst()["test"]
    pairs = zip(test.sentences(), test.labels[test.roots], strict=True)
    chosen = [(running_text(w), label) for w, label in pairs if "n't" in w and label != 2]
    texts, labels = zip(*chosen, strict=True)
    predictor, scores = rntn.Predictor(), []
    for spelling in ("n't", "nt", "n&#39;t", "n&amp;#39;t"):
        typed = [text.replace("n't", spelling) for text in texts]
        roots = np.array([r.probabilities for r in predictor.stream(typed, whole_lines=True)])
        positive = roots[:, 3:].sum(1) > roots[:, :2].sum(1)
        scores.append(100 * np.mean(positive == (np.array(labels) > 2)))
    print(len(texts), scores)
    assert min(scores) > 75
    assert np.ptp(scores) <= 2

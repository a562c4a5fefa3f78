import re
from html.parser import HTMLParser

import pytest
from drawn import CROSSING, WIDE, made_up

import rntn
from rntn.errors import InputError
from rntn.prediction.page import page
from rntn.prediction.style import looks, score_look
from rntn.prediction.terminal import as_text
from rntn.text.labels import SCALES


class Page(HTMLParser):
    def __init__(self, results):
        super().__init__()
        self.tags, self.text = [], []
        self.feed("".join(page(results)))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def tree_column(result):
    heading, *rows = as_text(result).splitlines()[1:]
    return [row[len(heading) + 2 :] for row in rows]


def test_a_wide_node_has_all_its_children_and_no_others():
    assert tree_column(made_up(WIDE))[:7] == [
        "The long slow film … “ fun ” .  [S]",
        "├ The long slow film  [NP]",
        "│ ├ The  [DT]",
        "│ ├ long  [JJ]",
        "│ ├ slow  [JJ]",
        "│ └ film  [NN]",
        "├ is “ fun ”  [VP]",
    ]
    assert len(Page([made_up(WIDE)]).values("tabindex")) == 12


def test_a_dependency_tree_has_a_node_for_each_word_and_its_words_in_order():
    assert tree_column(made_up(CROSSING)) == [
        "A hearing is on today zq  [root, head: is]",
        "├ A hearing on zq  [nsubj, head: hearing]",
        "│ ├ A  [det]",
        "│ └ on zq  [prep, head: on]",
        "│   └ zq  [pobj] (unknown word)",
        "└ today  [tmod]",
    ]
    assert len(Page([made_up(CROSSING)]).values("tabindex")) == 6


def test_a_regressor_shows_scores_and_a_pair_only_its_own():
    single = made_up("(S (A good) (B fun))", ())
    scores = [float(row.split()[0]) for row in as_text(single).splitlines()[2:]]
    assert scores == pytest.approx(single.outputs[[2, 0, 1], 0], abs=0.005)
    pair = made_up(rntn.paired(rntn.parse_trees("(S (A a) (B b))"), CROSSING), ())
    assert re.findall(r"\d\.\d+", as_text(pair)) == [f"{pair.score:.2f}"]
    assert Page([pair]).values("aria-label")[1:] == [
        f"a b | A hearing is on today zq: score {pair.score:.3g}"
    ]


@pytest.mark.parametrize("task", [rntn.Regress(centre=3, spread=0.8), rntn.Pairs(low=1, high=5)])
def test_scores_take_the_colours_of_the_five_classes(task):
    fills = [score_look(score, task).fill for score in (-9, 1, 2, 3, 4, 5)]
    assert fills == [looks(SCALES[5])[at].fill for at in (0, 0, 1, 2, 3, 4)]


def test_words_labels_and_categories_stay_text():
    attack = '<script>"\x1b[2J\u202e'
    tree = rntn.dependency_trees([[attack, "b"]], [[0, 1]], [[attack, "r"]], [[attack, "C"]])
    for names in [(attack, "\x1b\x07"), ("\x1b\x07", '<"')]:
        result = made_up(tree, names)
        assert not re.search("[\x1b\x07\u202e]", as_text(result) + "".join(page([result])))
        read = Page([result])
        assert "script" not in dict(read.tags)
        assert not [
            name for _, each in read.tags for name in each if name.startswith(("on", "src"))
        ]
        assert r'<script>"\x1b[2J\u202e b' in read.text


def test_the_page_shows_quotes_and_brackets_as_people_write_them():
    text = "".join(Page([made_up(r"(2 `` -LRB- 1\/2 -RRB- '')")]).text)
    assert "“ ( 1/2 ) ”" in text
    assert not re.search(r"``|''|-LRB-|\\/", text)


def test_the_overview_links_to_each_root_even_if_later_input_is_bad():
    def results():
        yield from (made_up(WIDE), made_up(CROSSING, line=2))
        raise InputError("line 3")

    pieces = []
    with pytest.raises(InputError, match="line 3"):
        pieces.extend(page(results()))
    html = "".join(pieces)
    assert re.findall('href="#(.*?)"', html)[1:] == re.findall(' id="(.*?)"', html) != []
    assert html.index("</nav>") < html.index("<figure>") < html.rindex("<figure>")

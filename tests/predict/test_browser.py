"""The prediction page and the report page in Chromium, which starts once for all these tests."""

import os
import shutil

import pytest
from drawn import CROSSING, WIDE, made_up

import rntn
from rntn.prediction.page import page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DRIVER = shutil.which("chromedriver")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver on PATH"),
]
windows = pytest.mark.parametrize("window", [(390, 664), (1366, 657)], ids=["phone", "laptop"])

# What is wrong with the boxes that are open, if the node's own should be the only one.
FAULTS = """
const node = arguments[0] || document.activeElement, view = document.documentElement;
const open = [...document.querySelectorAll('[role=tooltip]')].filter(x => x.checkVisibility());
if (open.length != 1 || !node.contains(open[0])) return [`${open.length} boxes, or another's`];
const a = open[0].getBoundingClientRect(), b = node.getBoundingClientRect();
const inside = r => r.left >= 0 && r.top >= 0
    && r.right <= view.clientWidth && r.bottom <= view.clientHeight;
const apart = a.left >= b.right || a.right <= b.left || a.top >= b.bottom || a.bottom <= b.top;
const checks = {'box outside': inside(a), 'node outside': inside(b), 'box hides node': apart,
    'box is cut': open[0].scrollHeight <= open[0].clientHeight + 1 && a.width > 50};
return Object.keys(checks).filter(name => !checks[name]).map(x => `${x}: ${node.ariaLabel}`);
"""
SIDEWAYS = "return document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update", "disable-dev-shm-usage"]
    flags += ["host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [f"user-data-dir={tmp_path_factory.mktemp('profile')}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")  # Chromium refuses to start as root without this.
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@pytest.fixture(scope="module")
def predictions(tmp_path_factory):
    """A tree that is wider and taller than any of the windows, among trees of the other kinds."""
    words = ["extraordinarily-long-winded"] * 4 + ["unremarkable"] * 18
    tall = "".join(f"(2 (2 {word}) " for word in words) + "(2 zq)" + ")" * len(words)
    results = [made_up(WIDE), made_up(tall), made_up(f"(2 {'x' * 300})", line=2)]
    results.append(made_up(CROSSING, line=3))
    path = tmp_path_factory.mktemp("page") / "page.html"
    path.write_text("".join(page(results)), encoding="utf-8")
    return path


def show(browser, path, window, theme="light"):
    size = {"width": window[0], "height": window[1], "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    features = [{"name": "prefers-color-scheme", "value": theme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    browser.execute_cdp_cmd("Emulation.setFocusEmulationEnabled", {"enabled": True})
    browser.get(path.as_uri())
    point(browser, 0, 0)
    return browser.find_elements("css selector", ".tree [tabindex]")


def point(browser, x, y):
    browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseMoved", "x": x, "y": y})


def press(browser, key):
    event = {"type": "keyDown", "key": key, "windowsVirtualKeyCode": {"Tab": 9, "Enter": 13}[key]}
    browser.execute_cdp_cmd("Input.dispatchKeyEvent", event)


@windows
def test_by_keyboard_the_root_is_first_and_every_box_is_inside(browser, predictions, window):
    nodes = show(browser, predictions, window)
    assert len(nodes) == 12 + 45 + 1 + 6
    press(browser, "Tab")
    press(browser, "Enter")
    assert browser.switch_to.active_element.accessible_name.startswith("The long slow film is “")
    for node in nodes:
        assert browser.execute_script(FAULTS, node) == []
        press(browser, "Tab")


@windows
def test_by_mouse_every_box_is_inside_and_alone(browser, predictions, window):
    nodes = show(browser, predictions, window)
    browser.execute_script("arguments[0].focus()", nodes[1])
    # Each node is pointed at close to a corner of the window, where a box has least room.
    reach = """
    arguments[0].scrollIntoView({block: arguments[1], inline: arguments[2]});
    const r = arguments[0].getBoundingClientRect();
    return [r.x + r.width / 2, r.y + r.height / 2];
    """
    browser.execute_script(
        "for (const x of document.querySelectorAll('html, .frame')) x.style.scrollPadding = '1px'"
    )
    for at, node in enumerate(nodes):
        corner = ("start", "end")[at % 2], ("start", "end")[at // 2 % 2]
        point(browser, *browser.execute_script(reach, node, *corner))
        assert browser.execute_script(FAULTS, node) == []


@pytest.mark.parametrize("window", [(320, 568), (390, 664), (1000, 700), (1366, 657)], ids=str)
def test_the_prediction_page_does_not_scroll_sideways(browser, predictions, window):
    show(browser, predictions, window)
    assert browser.execute_script(SIDEWAYS) == 0


def test_the_overview_leads_to_each_tree_in_its_colour(browser, predictions):
    show(browser, predictions, (390, 664))
    link = browser.find_elements("css selector", "nav a")[-1]
    link.click()
    root = browser.switch_to.active_element
    assert root.accessible_name.startswith("A hearing is on today zq: ")
    assert len({each.value_of_css_property("background-color") for each in (link, root)}) == 1


def test_the_dark_theme_has_light_text_on_a_dark_page(browser, predictions):
    show(browser, predictions, (390, 664), "dark")
    red = (
        "return +getComputedStyle(document.querySelector(arguments[0]))[arguments[1]].match(/\\d+/)"
    )
    assert browser.execute_script(red, "html", "backgroundColor") < 50
    assert browser.execute_script(red, ".tree span", "color") > 200


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / ("a_long_name_for_a_sweep_" * 3)
    tiny = ["data=sample", "split.fraction=0.25", "model=rnn", "model.dim=4", "train.epochs=2"]
    rntn.sweep(*tiny, "optimizer.lr=0.0001,0.05", "seed=0,1", f"out={folder}")
    rntn.report(folder).write()
    return folder / "report" / "report.html"


@windows
def test_the_report_does_not_scroll_sideways(browser, report, window):
    show(browser, report, window)
    assert browser.find_elements("css selector", "table")
    assert browser.execute_script(SIDEWAYS) == 0

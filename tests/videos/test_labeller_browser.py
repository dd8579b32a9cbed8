"""The labelling widget, in JupyterLab in a real browser.

The tests share one page and one kernel. Each has a label file of its own.
"""

import re
import stat

import nbformat
import pytest
from playwright.sync_api import expect

from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.files import read_json, read_text
from tsl_nb.videos.toys import toy_video

pytestmark = pytest.mark.slow
NASTY = '=the <img src=x onerror="window.ran=1"> "bar", $5 & $6 Zoë'
NOTES = (
    "My labels\n"
    "Notes;Glance;Video;Sentence\n"
    '"two\nlines";1,5;007.mp4;a door\n'
    "check;3,5;007.mp4;a cat\n"
    ";5,5;007.mp4;a dog\n"
    "Zoë’s;2;second.mov;a café\n"
)
OPEN = (
    "from pathlib import Path\nfrom tsl_nb import Labeller, Moment\n"
    "widget = Labeller('videos', Path('which').read_text())\nwidget"
)
# Holds up the widget's answers, on whichever thread the kernel gives them.
BUSY = (
    "import time\nanswer = widget.answer\n"
    "def late(request):\n"
    "    while Path('busy').exists(): time.sleep(0.05)\n"
    "    return answer(request)\n"
    "widget.answer = late\nprint('slowed', Path('which').read_text())"
)
RESULTS = (
    "import numpy as np\n"
    "from tsl_nb.videos.matches import Answer, Hit, Match, Searched\n"
    "from tsl_nb.videos.results import Results\n"
    "film = Searched(Path('videos/007.mp4'), '007.mp4', 12, [])\n"
    "match = Match(film, [Hit.of(film, Moment(6.5, 7.5, 0.8))], np.ones(12))\n"
    f"Results([Answer({NASTY!r}, [match], 0.8, 0.5)], [film])"
)
CELLS = [OPEN, OPEN, BUSY, RESULTS]
RECORD_COMMANDS = """() => {
  window.commands = [];
  window.recording ??= jupyterapp.commands.commandExecuted.connect(
    (_, { id }) => window.commands.push(id));
}"""
CELL_KEYS = ["d", "d", "x", "a", "b", "m", "Shift+Enter", "Control+Enter"]


class Widget:
    """The labeller in one cell."""

    def __init__(self, cell):
        self.page, self.root = cell.page, cell.locator(".tsl-labeller")
        self.box = self.root.get_by_label("Sentence")
        self.select = self.root.get_by_label("Video")
        self.video = self.root.locator("video")
        self.status = self.root.get_by_role("status")
        self.rows = self.root.locator("li")
        self.unsaved = self.root.locator(".unsaved .bar")

    def ready(self, name=None):
        if name:
            expect(self.select).to_have_value(name)
        expect(self.box).to_be_enabled()
        return self

    def click(self, button):
        self.root.get_by_role("button", name=button).click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def says(self, start):
        expect(self.status).to_have_text(re.compile(f"^{start}"))

    def seek(self, time):
        self.video.evaluate(f"v => {{ v.currentTime = {time} }}")

    def enter(self, sentence):
        self.box.fill(sentence)
        self.press("Enter")

    def label(self, sentence, at):
        self.ready().seek(at)
        self.enter(sentence)
        self.says("Saved")
        expect(self.rows.first).to_contain_text(sentence)

    @property
    def time(self):
        return self.video.evaluate("v => v.currentTime")


class Notebook:
    """A page that shows `CELLS`."""

    def __init__(self, page, root):
        self.page, self.root = page, root
        self.cells = page.locator(".jp-Notebook .jp-Cell")

    def idle(self):
        expect(self.page.locator(".jp-StatusBar-Widget")).to_contain_text(
            "| Idle"
        )

    def command(self, name):
        self.page.evaluate("id => jupyterapp.commands.execute(id)", name)

    def kernel(self, call):
        context = "jupyterapp.shell.currentWidget.sessionContext"
        self.page.evaluate(f"async () => {{ await {context}.{call} }}")

    def run(self, number):
        cell = self.cells.nth(number)
        cell.locator(".jp-InputArea-editor").click()
        self.command("notebook:clear-cell-output")
        self.page.keyboard.press("Control+Enter")
        return cell

    def open(self, number=0):
        return Widget(self.run(number)).ready()

    def slow_down(self):
        expect(self.run(2)).to_contain_text(f"slowed {self.file}")
        (self.root / "busy").touch()

    def catch_up(self):
        (self.root / "busy").unlink(missing_ok=True)

    def saved(self):
        records = read_annotations(self.file)
        return [(r.key, r.sentence, r.frame) for r in records]


@pytest.fixture(scope="module")
def shared(new_page, jupyterlab):
    root = jupyterlab.root
    (root / "videos").mkdir()
    toy_video(root / "videos/007.mp4")
    toy_video(root / "videos/second.mov")  # needs a copy to play
    cells = list(map(nbformat.v4.new_code_cell, CELLS))
    book = nbformat.v4.new_notebook(cells=cells)
    book.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(book, root / "label.ipynb")
    notebook = Notebook(new_page(), root)
    notebook.page.goto(jupyterlab.address.format("label.ipynb"))
    notebook.idle()
    return notebook


@pytest.fixture
def book(shared, tmp_path):
    shared.file = tmp_path / "train.csv"
    (shared.root / "which").write_text(str(shared.file))
    shared.command("notebook:clear-all-cell-outputs")
    yield shared
    shared.catch_up()
    shared.page.screenshot(path=tmp_path / "screenshot.png")
    assert shared.page.evaluate("window.ran") is None


@pytest.fixture
def widget(book):
    """Open on 007.mp4, in a file that has been through a spreadsheet."""
    book.file.write_text(NOTES + ";0;007.mp4;a start\n", "utf-8")
    widget = book.open().ready("007.mp4")
    expect(widget.rows).to_have_count(4)
    return widget


def test_labelling_two_videos(book):
    widget = book.open()
    expect(widget.box).to_be_focused()
    widget.label("a bar hops", 2.5)
    widget.click("Next video")
    widget.label(NASTY, 4.25)
    widget.label("a slip", 1)
    expected = [("007", "a bar hops", 2.5), ("second", NASTY, 4.25)]
    assert book.saved() == [*expected, ("second", "a slip", 1)]
    assert "\"'=the" in read_text(book.file)
    widget.click("Undo")
    expect(widget.rows).to_have_count(1)
    assert book.saved() == expected
    widget.rows.click()
    assert widget.time == 4.25

    reopened = book.open(1).ready("second.mov")
    expect(reopened.rows).to_have_count(1)


def test_results_play_in_a_notebook(book):
    book.open()  # for its imports
    cell = book.run(3)
    expect(cell.locator("h3")).to_have_text(NASTY)
    cell.locator(".tsl .strip button").click()
    video = cell.locator(".tsl video")
    expect(video).to_have_js_property("ended", True)
    assert video.evaluate("v => v.currentTime") == pytest.approx(1, abs=0.15)


def test_editing_by_keyboard_alone(book, widget):
    before = read_text(book.file)
    widget.press("ArrowDown", "ArrowDown", "ArrowDown", "F2", "End")
    book.page.keyboard.type("; asleep")
    widget.press("Enter")
    widget.says("Corrected")
    widget.press("ArrowRight", "Shift+ArrowLeft", "Alt+m")
    widget.says("Moved")
    widget.press("ArrowDown", "Delete")
    widget.says("Deleted")
    assert read_text(book.file) == before.replace(
        "check;3,5;007.mp4;a cat", 'check;4,40;007.mp4;"a cat; asleep"'
    ).replace('"two\nlines";1,5;007.mp4;a door\n', "")
    for news in ("a door", "a cat; asleep", "a cat”"):
        widget.press("Control+z")
        widget.says(f"Undone: back to “{news}")
    assert read_text(book.file) == before
    widget.press("PageDown")
    widget.ready("second.mov")
    widget.press("Enter")
    expect(widget.video).to_have_js_property("paused", False)


def test_editing_by_mouse_after_the_file_was_sorted(book, widget):
    widget.rows.filter(has_text="a cat").click()
    widget.click("Correct")
    widget.root.get_by_label("Correction").fill("a lynx")
    moved = "video,sentence,glance,notes\n007.mp4,a cat,3.5,x\n007.mp4,a dog,5.5,\n"
    book.file.write_text(moved)
    widget.click("Apply")
    widget.says("Corrected")
    widget.seek(2)
    widget.click("Move")
    widget.says("Moved")
    assert read_text(book.file) == moved.replace("cat,3.5", "lynx,2.00")

    widget.rows.filter(has_text="a dog").click()
    book.file.write_text(edited := moved.replace("dog", "wolf"))
    widget.click("Delete")
    widget.says("Not done: .* has changed elsewhere")
    assert read_text(book.file) == edited
    widget.rows.filter(has_text="a wolf").click()
    widget.click("Delete")
    widget.says("Deleted")
    assert book.saved() == [("007", "a cat", 3.5)]


def test_typing_goes_on_after_the_players_own_controls(book, widget):
    area, mouse = widget.video.bounding_box(), book.page.mouse
    left, bottom = area["x"], area["y"] + area["height"]
    mouse.move(left + 100, bottom - 22)  # the timeline
    mouse.down()
    book.page.wait_for_function("document.querySelector('video').currentTime")
    expect(widget.box).to_be_focused()
    mouse.move(left + area["width"] / 2, bottom - 22, steps=3)
    mouse.up()
    middle = widget.video.evaluate("v => v.duration / 2")
    assert widget.time == pytest.approx(middle, abs=0.5)
    mouse.click(left + 24, bottom - 48)  # play
    expect(widget.video).to_have_js_property("paused", False)
    expect(widget.box).to_be_focused()
    widget.press("a", "b")
    expect(widget.box).to_have_value("ab")


def test_no_key_reaches_the_notebook(book, widget):
    def commands_after(start):
        """Each key is pressed afresh, since a letter moves on to the box."""
        book.page.evaluate(RECORD_COMMANDS)
        for key in ("x", "Shift+Enter"):
            start()
            widget.press(key)
        widget.press(*CELL_KEYS, "Escape", "ArrowUp")
        widget.box.fill("", force=True)
        return book.page.evaluate("commands")

    def from_another_cell(target, **where):
        book.cells.nth(3).locator(".jp-InputArea-editor").click()
        target.click(**where)

    def delete_a_row():
        widget.rows.first.click()
        widget.press("Delete")
        widget.says("Deleted")

    def close_the_editor():
        widget.rows.first.dblclick()
        widget.click("Cancel")

    # A second click on the video would otherwise fill the screen with it.
    widget.video.evaluate("v => v.controlsList.add('nofullscreen')")
    width = widget.root.bounding_box()["width"]
    corner = {"position": {"x": width - 8, "y": 200}}
    starts = {
        "background": lambda: from_another_cell(widget.root, **corner),
        "keys": widget.root.locator(".keys").click,
        "video": lambda: from_another_cell(widget.video),
        "list": widget.rows.first.click,
        "select": widget.select.focus,
        "button": widget.root.get_by_role("button", name="Move").focus,
        "editor": close_the_editor,
        "deleted": delete_a_row,
    }
    for place, start in starts.items():
        assert commands_after(start) == [], place
    book.slow_down()
    assert commands_after(lambda: widget.click("Next video")) == []
    expect(widget.box).to_be_disabled()
    expect(book.cells).to_have_count(len(CELLS))

    book.cells.nth(3).locator(".jp-InputArea-editor").click()
    widget.press("Escape")  # the recorder does hear keys from elsewhere
    book.page.wait_for_function("commands.length")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "is gone"),
        (lambda path: path.chmod(0o444), "is read-only"),
        (lambda path: path.write_text("name,age\n"), "header"),
        (lambda path: path.write_text('video,text,glance\nv,"a,1\n'), "quot"),
    ],
    ids=["deleted", "read-only", "replaced", "unclosed"],
)
def test_a_refused_sentence_is_kept_and_can_be_saved_later(
    book, widget, spoil, cause
):
    widget.seek(2)
    spoil(book.file)
    widget.enter('a "bar" hops')
    widget.says(f"Not done: .*{cause}")
    expect(widget.box).to_have_value('a "bar" hops')
    book.file.unlink(missing_ok=True)
    book.file.write_text("video,sentence,glance\n")
    widget.seek(5)
    widget.click("Try again")
    widget.says("Saved")
    assert book.saved() == [("007", 'a "bar" hops', 2)]
    expect(widget.unsaved).to_have_count(0)
    expect(widget.box).to_have_value("")
    expect(widget.box).to_be_focused()


def test_two_widgets_keep_each_others_labels(book):
    first = book.open()
    first.label("sentence", 1)
    second = book.open(1)
    second.label("video,sentence,glance,duration", 2)
    first.label("the third", 3)
    expect(first.rows).to_have_count(3)
    second.enter("video,sentence,glance,duration")
    second.says("Already in the file")
    second.click("Undo")
    second.says("Undone")
    assert book.saved() == [("007", "sentence", 1), ("007", "the third", 3)]


def test_a_busy_kernel_and_a_switch_of_video(book):
    widget = book.open()
    book.slow_down()
    widget.seek(2)
    widget.enter("in the first")
    widget.says("Waiting for the kernel")
    widget.box.fill("in the second")
    widget.click("Next video")
    widget.press("Enter")
    widget.says("Not done: no video")
    expect(widget.unsaved).to_be_visible()
    expect(widget.unsaved).to_contain_text("in the first")
    assert book.file.read_text().count("\n") == 1
    book.catch_up()
    widget.ready("second.mov")
    expect(widget.unsaved).to_have_count(0)
    expect(widget.rows).to_have_count(0)
    widget.press("Enter")
    widget.says("Saved “in the second” at 0:00.0 of second.mov")
    assert book.saved() == [
        ("007", "in the first", 2),
        ("second", "in the second", 0),
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_private_file_that_excel_saved(book, widget, encoding):
    book.file.write_text(NOTES, encoding, newline="\r\n")
    book.file.chmod(0o600)
    widget.label("Łukasz 走る", 4)
    widget.press("ArrowDown", "ArrowDown", "Delete")
    widget.says("Deleted “a dog”")
    assert read_text(book.file) == NOTES.replace(
        ";5,5;007.mp4;a dog\n", ""
    ) + (";4,00;007.mp4;Łukasz 走る\n")
    assert stat.S_IMODE(book.file.stat().st_mode) == 0o600


def test_a_workbook_is_refused(book):
    (book.root / "which").write_text(str(book.file.with_suffix(".xlsx")))
    expect(book.run(0)).to_contain_text("train.xlsx: is a workbook")


def test_it_goes_on_where_it_was_left(book):
    def is_back_at(widget, time):
        assert widget.ready("second.mov").time == pytest.approx(time)

    widget = book.open()
    widget.label("in the first", 1)
    widget.click("Next video")
    widget.ready("second.mov").press(*["ArrowRight"] * 3)
    bookmark = book.file.with_name(".train.csv.bookmark")
    for _ in range(900):
        if read_json(bookmark) == {"video": "second.mov", "time": 3}:
            break
        book.page.wait_for_timeout(100)
    book.page.evaluate("localStorage.clear()")  # as in another browser
    is_back_at(widget := book.open(), 3)

    widget.press("ArrowRight")
    book.command("docmanager:save")
    book.page.reload()
    is_back_at(widget, 4)

    book.kernel("session.kernel.restart()")
    widget.box.focus()
    widget.press("ArrowRight")
    widget.enter("for a dead kernel")
    widget.says("Waiting|Not done")
    widget.box.fill("half typ")
    book.idle()
    is_back_at(widget := book.open(), 5)
    expect(widget.box).to_have_value("half typ")
    widget.click("Try again")
    widget.says("Saved")
    assert book.saved()[1:] == [("second", "for a dead kernel", 5)]

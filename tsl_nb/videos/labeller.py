"""One-click labelling, as a widget for JupyterLab.

Type what happens, and press Enter while it is happening: that is a one-frame
label. This module is the kernel's half, and `labeller.js` is the page's.

The page asks for a video a piece at a time, so the widget works wherever the
kernel runs, and opens no port. A video is looked up by its name among the
folder's own, so the page cannot ask for any other file.
"""

from contextlib import suppress
from dataclasses import asdict, fields
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsl_nb.base.errors import InputError, needs
from tsl_nb.base.ids import video_key
from tsl_nb.data.features import file_stamp
from tsl_nb.data.files import read_json, write_json
from tsl_nb.videos.frames import Video, probe, video_files
from tsl_nb.videos.label_files import Label, LabelFile
from tsl_nb.videos.previews import playable
from tsl_nb.videos.wording import clock

if TYPE_CHECKING:
    import anywidget
    import traitlets
else:
    anywidget = needs("anywidget")
    traitlets = needs("traitlets")

type Message = dict[str, Any]

PIECE = 2**22  # bytes


def asset(suffix: str) -> str:
    """The page's HTML, CSS or JavaScript."""
    return (files("tsl_nb.videos") / f"labeller.{suffix}").read_text("utf-8")


def describe(label: Label) -> str:
    return f"“{label.sentence}” at {clock(label.time)} of {label.video}"


def shown(label: Label) -> Message:
    """A label as the page lists it, and later hands it back."""
    return asdict(label) | {"text": f"{clock(label.time)}  {label.sentence}"}


def chosen(request: Message) -> Label:
    """The inverse of `shown`."""
    return Label(*(request["label"][field.name] for field in fields(Label)))


class Labeller(anywidget.AnyWidget):
    """Plays a folder's videos, and saves one-frame labels to a CSV file."""

    _esm = asset("js")
    _css = asset("css")
    _html = traitlets.Unicode(asset("html")).tag(sync=True)
    _file = traitlets.Unicode().tag(sync=True)  # for the browser's storage

    def __init__(self, videos: str | Path, labels: str | Path) -> None:
        self.files = video_files(Path(videos).expanduser().absolute())
        self.table = LabelFile(Path(labels).expanduser())
        path = self.table.path
        # Not in the cache, which may be cleared and does not move with them.
        self.bookmark = path.with_name(f".{path.name}.bookmark")
        self.probed: dict[tuple[str, str], Video] = {}
        super().__init__(_file=self.table.id)
        self.on_msg(lambda _, request, __: self.send(*self.answer(request)))

    def answer(self, request: Message) -> tuple[Message, list[bytes]]:
        """The reply to one request of the page, and any bytes of video."""
        reply: Message = {"id": request.get("id")}
        name = request.get("video", "")
        try:
            match request["do"]:
                case "start":
                    reply |= {"videos": [*self.files], "place": self.place()}
                case "piece":
                    piece, more = self.piece(name, request["number"])
                    return reply | {"more": more}, [piece]
                case "bookmark":
                    self.mark(name, request["time"])
                case "list":
                    reply |= self.listing(name)
                case _:
                    try:
                        reply |= self.change(request, name)
                    finally:  # a refusal often means that the list is stale
                        with suppress(InputError):
                            reply |= self.listing(name)
        except (InputError, OSError) as error:
            reply["error"] = str(error)
        return reply, []

    def video(self, name: str) -> Video:
        if name not in self.files:
            raise InputError(f"{name!r} is not one of the videos")
        version = (name, str(file_stamp(self.files[name])))
        if version not in self.probed:
            self.probed[version] = probe(self.files[name])
        return self.probed[version]

    def piece(self, name: str, number: int) -> tuple[bytes, bool]:
        """Some bytes of a video, and whether more follow."""
        with playable(self.video(name)).open("rb") as file:
            file.seek(PIECE * number)
            return file.read(PIECE), bool(file.read(1))

    def mark(self, name: str, time: float) -> None:
        """Note where the user is, as privately as their labels."""
        mode = self.table.path.stat().st_mode & 0o666 | 0o600
        self.bookmark.touch(mode)
        with suppress(OSError):  # it may be a colleague's
            self.bookmark.chmod(mode)
        write_json(self.bookmark, {"video": name, "time": time})

    def place(self) -> Message:
        """Where to go on: the bookmark, or the last label, or the start."""
        with suppress(InputError):
            match read_json(self.bookmark):
                case {"video": str(name), "time": int() | float() as time}:
                    if name in self.files and time >= 0:
                        return {"video": name, "time": time}
        names = {video_key(name): name for name in self.files}
        with suppress(InputError):  # the page hears of it with the list
            for label in reversed(self.table.labels()):
                if name := names.get(video_key(label.video), ""):
                    return {"video": name, "time": label.time}
        return {"video": next(iter(self.files)), "time": 0}

    def listing(self, name: str) -> Message:
        """What the file now says about this video, last row first."""
        labels = self.table.labels()
        here = [x for x in labels if video_key(x.video) == video_key(name)]
        file = self.table.path.name
        return {
            "video": name,
            "labels": [shown(label) for label in reversed(here)],
            "count": f"Labels: {len(here)} here, {len(labels)} in {file}",
        }

    def change(self, request: Message, name: str) -> Message:
        """Change the file, and say what reading it back has shown."""
        match request["do"]:
            case "add":
                duration = self.video(name).duration
                old, new = self.table.add(
                    name, request["sentence"], request["time"], duration
                )
                verb = "Already in the file:" if old else "Saved"
            case "correct":
                label = chosen(request)
                old, new = self.table.correct(label, request["sentence"])
                verb = "Corrected to"
            case "move":
                duration = self.video(name).duration
                label = chosen(request)
                old, new = self.table.move(label, request["time"], duration)
                verb = "Moved:"
            case "delete":
                old, new = self.table.delete(chosen(request))
                verb = "Deleted"
            case _:
                old, new = self.table.undo()
                verb = "Undone: back to" if new else "Undone: removed"
        subject = new or old
        assert subject
        return {
            "news": f"{verb} {describe(subject)}.",
            "changed": new and shown(new),
        }

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsl_nb.base.errors import InputError, needs
from tsl_nb.base.ids import video_key
from tsl_nb.task.labels import Record
from tsl_nb.videos.frames import Video, probe, video_files
from tsl_nb.videos.label_files import LabelFile
from tsl_nb.videos.previews import playable
from tsl_nb.videos.results import clock

if TYPE_CHECKING:
    import anywidget
else:
    anywidget = needs("anywidget")


SCRIPT = """
export default { render({ model, el }) {
  el.className += " tsl-labeller tex2jax_ignore mathjax_ignore";
  el.dataset.lmSuppressShortcuts = "true";
  el.innerHTML = `<div><select aria-label="Video"></select>
    <button class="next">Next video</button></div>
    <video controls></video>
    <div><input aria-label="Sentence" disabled
      placeholder="Type what happens, and press Enter while it does">
    <button class="undo">Undo last label</button></div><p role="status"></p><ul></ul>`;
  const [select, next, video, input, undo, status, list] =
    ["select", ".next", "video", "input", ".undo", "p", "ul"].map(s => el.querySelector(s));
  let ticket, pieces;
  const send = message => model.send({ video: select.value, ticket, ...message });
  const open = () => {
    [ticket, pieces, input.disabled, status.textContent] = [Math.random(), [], true, "Loading…"];
    URL.revokeObjectURL(video.src); video.removeAttribute("src"); video.load();
    send({ do: "piece", number: 0 });
  };
  const receive = (m, buffers) => {
    if (m.ticket !== ticket) return;
    if (m.labels) list.replaceChildren(...m.labels.map(([time, text]) => Object.assign(
      document.createElement("li"),
      { textContent: text, onclick: () => video.currentTime = time })));
    if (m.status) status.textContent = m.status;
    if (m.unsaved && !input.value) input.value = m.unsaved;
    if (m.videos) {
      select.replaceChildren(...m.videos.map(name => new Option(name, name)));
      select.value = m.resume; open();
    }
    if (buffers?.length) {
      pieces.push(new Blob(buffers));
      if (m.more) send({ do: "piece", number: pieces.length });
      else video.src = URL.createObjectURL(new Blob(pieces));
    }
  };
  model.on("msg:custom", receive);
  video.onloadeddata = () => { input.disabled = false; input.focus({ preventScroll: true }); };
  video.onerror = () => status.textContent = "This browser cannot play the video.";
  select.onchange = open;
  next.onclick = () => {
    select.selectedIndex = (select.selectedIndex + 1) % select.length; open();
  };
  undo.onclick = () => send({ do: "undo" });
  input.onkeydown = event => {
    event.stopPropagation();
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (!input.value.trim()) return video.paused ? video.play() : video.pause();
    send({ do: "add", sentence: input.value, time: video.currentTime });
    [input.value, status.textContent] = ["", "Saving… (the kernel must be idle)"];
  };
  ticket = Math.random(); send({ do: "start" });
  return () => { model.off("msg:custom", receive); URL.revokeObjectURL(video.src); };
} };
"""


STYLE = """
.tsl-labeller {max-width: 680px; color: var(--jp-content-font-color1)}
.tsl-labeller div {display: flex; gap: 8px; margin: 6px 0}
.tsl-labeller input, .tsl-labeller select {flex: 1; min-width: 0; padding: 5px}
.tsl-labeller video {width: 100%; height: 340px; background: black}
.tsl-labeller ul {padding: 0; list-style: none; max-height: 160px; overflow: auto}
.tsl-labeller li {cursor: pointer; padding: 2px 8px; border-left: 2px dashed #D55E00}
"""


PIECE = 2**22  # bytes


class Labeller(anywidget.AnyWidget):
    """Plays a folder's videos, and saves one-frame labels to a CSV file."""

    _esm, _css = SCRIPT, STYLE

    def __init__(self, videos: str | Path, labels: str | Path) -> None:
        self.files = video_files(Path(videos).expanduser().absolute())
        self.table = LabelFile(Path(labels).expanduser())
        self.probed: dict[str, Video] = {}
        self.last: list[
            Record
        ] = []  # the last label that the page was told of
        super().__init__()
        self.on_msg(
            lambda _, request, buffers: self.send(*self.answer(request))
        )

    def answer(
        self, request: dict[str, Any]
    ) -> tuple[dict[str, Any], list[bytes]]:
        """The reply to one request of the page, and any bytes of video."""
        reply = {"ticket": request.get("ticket")}
        name = request.get("video", "")
        try:
            if request["do"] == "start":
                names = {video_key(name): name for name in self.files}
                seen = [
                    names[r.key] for r in self.table.read() if r.key in names
                ]
                return reply | {
                    "videos": list(self.files),
                    "resume": seen[-1] if seen else next(iter(self.files)),
                }, []
            if request["do"] == "piece":
                with playable(self.video(name)).open("rb") as file:
                    file.seek(PIECE * request["number"])
                    piece, more = file.read(PIECE), bool(file.read(1))
                return reply | (
                    {"more": True} if more else self.state(name, "")
                ), [piece]
            return reply | self.state(name, self.change(request, name)), []
        except (InputError, OSError) as error:
            return reply | {
                "status": f"Not done: {error}",
                "unsaved": request.get("sentence"),
            }, []

    def video(self, name: str) -> Video:
        if name not in self.files:
            raise InputError(f"{name!r} is not one of the videos")
        if name not in self.probed:
            self.probed[name] = probe(self.files[name])
        return self.probed[name]

    def change(self, request: dict[str, Any], name: str) -> str:
        """Add or undo a label, and say so."""
        if request["do"] == "add":
            self.table.add(
                name,
                request["sentence"],
                request["time"],
                self.video(name).duration,
            )
            return "Saved. "
        if not self.last:
            return "Nothing to undo. "
        (last,) = self.last
        self.table.undo(last)
        return f"Removed “{last.sentence}” of {last.video}. "

    def state(self, name: str, news: str) -> dict[str, Any]:
        """What the file now says about this video."""
        records = self.table.read()
        self.last = records[-1:]
        here = [
            (r.frame, r.sentence)
            for r in records
            if r.key == video_key(name) and r.frame is not None
        ]
        return {
            "labels": [
                (time, f"{clock(time)}  {text}")
                for time, text in reversed(here)
            ],
            "status": f"{news}Labels: {len(here)} here, {len(records)} in {self.table.path.name}.",
        }

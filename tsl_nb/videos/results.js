// The click handler of a whole result, which is `this`. As an attribute it needs
// no script element, and so survives a notebook's copying of its outputs.
const button = event.target.closest("[data-start]");
if (button) {
  const video = this.querySelector("video");
  video.currentTime = Number(button.dataset.start);
  video.scrollIntoView({ block: "nearest" });
  video.play();
}

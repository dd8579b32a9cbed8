// The click handler of a whole result. As an attribute it needs no script
// element, and so survives a notebook's copying of its outputs.
const button = event.target.closest("[data-moment]");
if (button) {
  const moments = button.closest("section").querySelectorAll(".moment");
  const moment = moments[button.dataset.moment];
  moment.scrollIntoView({ block: "nearest" });
  const video = moment.querySelector("video");
  if (video) {
    video.currentTime = 0;
    video.play().catch(() => {}); // it rejects if another moment is clicked first
  }
}

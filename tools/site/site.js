// Draws the figures of a page in its theme, and fits its equations to its width.

const isDark = () => document.body.classList.contains("quarto-dark");

// A figure's own template, in the colours of the page.
function themed(template = {}) {
  const ink = getComputedStyle(document.body).color;
  const [faint, panel] = isDark() ? ["#3a3f45", "#2b2f34"] : ["#e8e8e8", "#f6f7f8"];
  const old = template.layout ?? {};
  const axis = {linecolor: ink, tickcolor: ink, zerolinecolor: ink, gridcolor: faint};
  const layout = {
    ...old,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: {...old.font, color: ink},
    xaxis: {...old.xaxis, ...axis},
    yaxis: {...old.yaxis, ...axis},
    shapedefaults: {...old.shapedefaults, fillcolor: ink},
    annotationdefaults: {...old.annotationdefaults, arrowcolor: ink},
    sliderdefaults: {bgcolor: panel, bordercolor: "#888", tickcolor: ink},
    hoverlabel: {...old.hoverlabel, bgcolor: panel, font: {color: ink}},
    // Plotly paints the active button white, whatever the template says.
    updatemenudefaults: {bgcolor: "#e8e8e8", font: {color: "#222"}},
  };
  return {...template, layout};
}

function draw(plot) {
  const figure = JSON.parse(plot.firstElementChild.textContent);
  const {layout} = figure;
  plot.replaceChildren();
  layout.template = themed(layout.template);
  delete layout.width;
  // On a phone a drag must scroll the page, and not zoom the plot.
  if (innerWidth < 600) Object.assign(layout, {dragmode: false, font: {size: 10}});
  plot.style.height = `${layout.height ?? 360}px`;
  Plotly.newPlot(plot, {...figure, config: {displayModeBar: false}});
}

// A plot inside a fold has no width until the fold opens.
function drawOrResize(plot) {
  if (!plot.clientWidth) return;
  if (!plot.layout) draw(plot);
  else if (plot.querySelector("svg").clientWidth !== plot.clientWidth) Plotly.Plots.resize(plot);
}

// Browsers never break an equation, so one that is too wide is set smaller.
// Below half its size it could not be read, and scrolls instead.
function fit(math) {
  math.style.fontSize = "";
  const line = math.parentElement.closest(".equations, p, li, div");
  const width = math.getBoundingClientRect().width;
  if (line.clientWidth && width > line.clientWidth - 8)
    math.style.fontSize = `${1.1 * Math.max(0.5, (line.clientWidth - 8) / width)}em`;
}

const plots = document.querySelectorAll(".plot");

function layOut() {
  plots.forEach(drawOrResize);
  document.querySelectorAll("main math:not(table math)").forEach(fit);
}

addEventListener("DOMContentLoaded", () => {
  layOut();
  for (const event of ["resize", "toggle", "shown.bs.collapse"])
    addEventListener(event, layOut, true);
  document.fonts.addEventListener("loadingdone", layOut);

  // The theme's style sheet may arrive after the switch, so look at the ink.
  let ink = getComputedStyle(document.body).color;
  const repaint = () => {
    if (ink === (ink = getComputedStyle(document.body).color)) return;
    for (const plot of plots)
      if (plot.layout) Plotly.relayout(plot, {template: themed(plot.layout.template)});
  };
  new MutationObserver(repaint).observe(document.body, {attributeFilter: ["class"]});
  document.addEventListener("load", repaint, true);
});

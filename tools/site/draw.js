// Draws each figure of a page from the data that it holds.
for (const plot of document.querySelectorAll(".plot")) {
  const figure = JSON.parse(plot.firstElementChild.textContent);
  plot.replaceChildren();
  // On a phone a drag must scroll the page, and not zoom the plot.
  if (innerWidth < 600) Object.assign(figure.layout, {dragmode: false, font: {size: 10}});
  plot.style.height = figure.layout.height + "px";
  Plotly.newPlot(plot, figure.data, figure.layout, {responsive: true, displayModeBar: false});
}

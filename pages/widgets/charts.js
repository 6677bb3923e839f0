// Two buttons that save the chart above them.
export default function ({ data, parentElement }) {
  parentElement.querySelector(":scope > .ce")?.remove();
  const row = parentElement.appendChild(Object.assign(document.createElement("div"), { className: "ce saving" }));
  for (const format of ["png", "svg"]) {
    const button = row.appendChild(document.createElement("button"));
    button.textContent = `Save as ${format.toUpperCase()}`;
    button.onclick = () => {
      const plot = row.closest("[data-testid=stVerticalBlock]").querySelector(".js-plotly-plot");
      const paper_bgcolor = getComputedStyle(document.querySelector(".stApp")).backgroundColor;
      const figure = { data: plot.data, layout: { ...plot.layout, paper_bgcolor } };
      const size = { width: plot.clientWidth, height: plot.clientHeight, scale: format === "png" ? 3 : 1 };
      window.Plotly.downloadImage(figure, { format, filename: data.name, ...size });
    };
  }
}

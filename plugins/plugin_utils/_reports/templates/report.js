const sites = [...document.querySelectorAll(".site")];
const getField = (id) => document.getElementById(id);

function applyFilters() {
  const words = getField("search").value.toLowerCase().split(/\s+/);
  const verdict = getField("verdict").value;
  const check = getField("check").value;
  const group = getField("group").value;
  for (const site of sites) {
    const text = site.dataset.text.toLowerCase();
    site.hidden =
      (verdict !== "" && site.dataset.verdict !== verdict) ||
      (check !== "" && site.querySelectorAll(".cell")[check].matches(".pass, .none")) ||
      (group !== "" && group !== "all" && !JSON.parse(site.dataset.groups).includes(group)) ||
      !words.every((word) => text.includes(word));
  }
  getField("shown").value = `${sites.filter((site) => !site.hidden).length} of ${sites.length} shown`;
}

getField("filters").addEventListener("input", applyFilters);
getField("filters").addEventListener("change", applyFilters);
getField("filters").addEventListener("submit", (event) => event.preventDefault());
// A site's evidence joins the page only when it is opened, which keeps a large fleet quick.
for (const site of sites) {
  site.addEventListener("toggle", () => {
    const evidence = site.querySelector("template");
    evidence?.replaceWith(evidence.content);
  });
}
applyFilters();

const filter = document.getElementById("filter");
const statusChoice = document.getElementById("status");

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const item of document.querySelectorAll("[data-status]")) {
    const text = item.dataset.text.toLowerCase();
    const hasStatus = ["", item.dataset.status].includes(statusChoice.value);
    item.hidden = !(hasStatus && words.every((word) => text.includes(word)));
  }
  const rows = [...document.querySelectorAll("#tests [data-status]")];
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${rows.length} tests`;
}

document.querySelector("nav").hidden = false;
document.querySelector("nav").addEventListener("input", applyFilter);
applyFilter();

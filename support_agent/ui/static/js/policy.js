document.getElementById("add-currency")?.addEventListener("click", () => {
  const total = document.getElementById("id_limits-TOTAL_FORMS");
  const rows = document.getElementById("limits");
  rows.insertAdjacentHTML("beforeend", document.getElementById("new-limits").innerHTML.replaceAll("__prefix__", total.value));
  total.value = Number(total.value) + 1;
  rows.lastElementChild.querySelector("input").focus();
});

document.querySelector(".policy [aria-invalid]")?.focus();

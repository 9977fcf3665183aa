// Rows of a form that can be added, moved and removed: a [data-rows] holds an <ol>, a <template> and a button to add.
"use strict";

document.addEventListener("click", (event) => {
  const button = /** @type {HTMLButtonElement | null} */ (event.target.closest("[data-row]"));
  if (!button) return;
  const rows = button.closest("[data-rows]");
  const list = rows.querySelector(":scope > ol");
  const row = button.closest("li");
  /** @type {HTMLElement} */
  let focused = button;
  switch (button.dataset.row) {
    case "add":
      list.append(rows.querySelector(":scope > template").content.cloneNode(true));
      focused = list.lastElementChild.querySelector("select, input:not([type=hidden])");
      break;
    case "up":
      row.previousElementSibling?.before(row);
      break;
    case "down":
      row.nextElementSibling?.after(row);
      break;
    case "remove":
      row.remove();
      focused = rows.querySelector(":scope > [data-row=add]");
  }
  focused.focus();
  list.dispatchEvent(new Event("input", { bubbles: true }));
});

// A plan that is shown is that of the form as it was, so it goes when the form changes.
document.addEventListener("input", (event) => {
  event.target.closest("form[data-previews]")?.querySelector(".result")?.replaceChildren();
});

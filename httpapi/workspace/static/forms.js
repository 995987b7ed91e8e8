// What every form needs: the seal, confirmations, and small conveniences.

// Storage belongs to one port, unlike a cookie. A sign-in chooses the seal, and every later form shows it.
const nextSeal = crypto.randomUUID();
document.addEventListener("formdata", ({ target: form, formData }) => {
  if (form.method !== "post") return;
  if ("signin" in form.dataset) localStorage.setItem("seal", nextSeal);
  formData.set("seal", localStorage.getItem("seal") ?? "");
}, true);

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) event.preventDefault();
  if (form.id === "batch") carryLines(form);
});

// carryLines makes a batch respect lines that were unticked in the requests that it approves.
function carryLines(batch) {
  for (const stale of batch.querySelectorAll("input")) stale.remove();
  for (const selected of document.querySelectorAll("[form=batch]:checked")) {
    for (const [name, value] of new FormData(selected.closest("article").querySelector("[action='/approve']"))) {
      if (name !== "plan" && name !== "seal") batch.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
  }
}

// Pages come back so fast that a double click's second half could land on the next page's button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")?.type === "submit") event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-select-all]")) {
    const boxes = [...document.querySelectorAll("[form=batch]:enabled:not([data-suspect])")];
    const checked = boxes.some((box) => !box.checked);
    for (const box of boxes) box.checked = checked;
  }
  if (target.matches("[data-copy]")) {
    getSelection().selectAllChildren(target.previousElementSibling);
    await navigator.clipboard.writeText(target.previousElementSibling.textContent);
    target.textContent = "Copied";
    setTimeout(() => { target.textContent = "Copy"; }, 2000);
  }
});

for (const zone of document.querySelectorAll("[data-zone]")) zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;

// A browser may load a link ahead of time, while its address is being typed.
const signIn = () => document.querySelector("[data-auto]")?.requestSubmit();
if (document.prerendering) document.addEventListener("prerenderingchange", signIn);
else signIn();

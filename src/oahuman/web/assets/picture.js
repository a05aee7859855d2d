// Gestures on the photo. Gradio runs this once, and provides `element` and `trigger`.

async function send(file) {
  if (!file) return;
  element.classList.add("sending");
  const address = `visits?name=${encodeURIComponent(file.name)}`;
  try {
    const answer = await fetch(address, { method: "PUT", body: file });
    trigger("upload", answer.ok ? await answer.json() : { error: `${file.name} was refused` });
  } catch {
    trigger("upload", { error: `${file.name} could not be sent; is it a folder?` });
  } finally {
    element.classList.remove("sending");
  }
}

element.addEventListener("change", ({ target }) => {
  send(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
});

element.addEventListener("click", ({ target, clientX, clientY }) => {
  const photo = target.closest(".photo");
  if (target.closest("[data-browse]")) {
    element.querySelector("input").click();
  } else if (target.dataset.person) {
    trigger("pick", { person: Number(target.dataset.person) });
  } else if (photo) {
    const { left, top, width, height } = photo.getBoundingClientRect();
    const inside = (share) => Math.min(1, Math.max(0, share));
    trigger("pick", { x: inside((clientX - left) / width), y: inside((clientY - top) / height) });
  }
});

// Anywhere on the page, or a near miss would have the browser leave it to show the file.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  element.classList.add("awaiting");
});
document.addEventListener("dragleave", () => element.classList.remove("awaiting"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  element.classList.remove("awaiting");
  send(event.dataTransfer.files[0]);
});
document.addEventListener("paste", (event) => send(event.clipboardData.files[0]));

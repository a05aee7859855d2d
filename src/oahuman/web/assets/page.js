// Sends the visitor's gestures and draws the views that come back. It keeps no state of its own.

import { watchJoints } from "./joints.js";
import { Link } from "./link.js";
import { spreadNumbers } from "./numbers.js";
import { watchPointer } from "./pointer.js";
import * as viewer from "./viewer.js";

// The arguments are Gradio's: setting `props` patches the HTML inside `element`.
export function start(element, props, trigger) {
  const alerts = () => [...element.querySelectorAll("[role=alert]")];

  async function draw({ left, right, model }) {
    const known = alerts().map((alert) => alert.textContent);
    Object.assign(props, { left, right });
    await null; // Gradio patches in a microtask
    const height = element.querySelector("[data-kind=height]");
    if (height.value !== height.defaultValue) height.value = height.defaultValue;
    for (const image of element.querySelectorAll(".photo > img")) {
      if (image.complete && !image.naturalWidth) image.src += ""; // its request was cut off
    }
    spreadNumbers(element);
    showHeldJoint();
    const news = alerts().find((alert) => !known.includes(alert.textContent));
    news?.scrollIntoView({ block: "nearest" });
    viewer.show(model);
  }

  function notify(words) {
    const notice = document.querySelector("#notice");
    if (notice.textContent !== words) notice.textContent = words;
    element.firstElementChild.inert = element.lastElementChild.inert = Boolean(words);
  }

  const link = new Link(draw, notify);
  const showHeldJoint = watchJoints(element, link);
  viewer.connect(() => trigger("select"));
  watchControls(element, link);
  watchFiles(element, link);
  watchPointer(element, link);
  addEventListener("resize", () => spreadNumbers(element));
  element.dataset.ready = "";
}

function watchControls(element, link) {
  const send = ({ dataset, name, value }) => link.send({ kind: dataset.kind, name, value });
  element.addEventListener("click", ({ target }) => {
    if (target.matches("button[data-kind]")) send(target);
    else if (target.matches("[data-reset]")) viewer.reset();
    if (target.matches("[data-to-photo]")) {
      element.querySelector("#picture").scrollIntoView({ block: "nearest" });
    }
  });
  element.addEventListener("input", ({ target }) => send(target));
  element.addEventListener("keydown", ({ target, key }) => {
    if (key === "Enter" && target.dataset.kind === "height") element.querySelector("#make").click();
  });
}

function watchFiles(element, link) {
  const browse = () => document.querySelector("#browse");
  const send = ([file]) => file && link.send(file);
  element.addEventListener("click", ({ target }) => {
    if (target.closest("[data-browse]")) browse().click();
    else if (target.closest("[data-add]")) document.querySelector("#add").click();
  });
  document.addEventListener("change", ({ target }) => {
    if (target === browse()) send(target.files);
    else if (target.id === "add") for (const file of target.files) link.add(file);
    else return;
    target.value = ""; // so that the same file can be chosen again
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
    send(event.dataTransfer.files);
  });
  document.addEventListener("paste", (event) => send(event.clipboardData.files));
}

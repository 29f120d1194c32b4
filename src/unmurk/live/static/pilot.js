// The page asks for each picture when it has drawn the last, so none can queue on the way.
const $ = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const FROZEN_MILLISECONDS = 1200; // Just after the server has said so on the picture itself.

const painters = new Map();
let picture, drawnAt, changes = Promise.resolve(), unanswered = 0, asked = 0;

async function ask(path, method = "GET") {
  const answer = await fetch(path, { method, signal: AbortSignal.timeout(3000) });
  if (!answer.ok) throw new Error((await answer.json()).error);
  return answer;
}

async function forever(step, interval) {
  for (;;) await step().then(() => interval && pause(interval), () => pause(250));
}

let number = "";
async function draw() {
  const answer = await ask(`snapshot?after=${number}`);
  const blob = await answer.blob(), bitmap = await createImageBitmap(blob), canvas = $("picture");
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  }
  canvas.getContext("2d", { alpha: false }).drawImage(bitmap, 0, 0);
  bitmap.close();
  [number, picture, drawnAt] = [answer.headers.get("picture-number"), blob, performance.now()];
  $("warning").hidden = true;
}

// If unmurk itself stops or hangs, only the page can say that its picture is old.
function watch() {
  const age = performance.now() - drawnAt;
  if (!(age > FROZEN_MILLISECONDS)) return;
  Object.assign($("warning"), { hidden: false, textContent: `NO PICTURE FROM UNMURK FOR ${Math.floor(age / 1000)} s` });
}

function showControls(values) {
  for (const [name, paint] of painters) paint(values[name]);
  for (const name of ["bypass", "split"]) $(name).ariaPressed = values[name];
  const mode = values.bypass ? "BYPASS" : values.split ? "ORIGINAL | CORRECTED" : "";
  Object.assign($("mode"), { hidden: !mode, textContent: mode });
}

// Changes go one at a time, so that they arrive in order.
function change(name, value) {
  unanswered++, asked++;
  changes = changes
    .then(() => ask(`controls?${new URLSearchParams({ [name]: value })}`, "POST"))
    .then((answer) => answer.json())
    .then((values) => unanswered === 1 && showControls(values), () => {})
    .finally(() => unanswered--);
}

async function showStatus() {
  const before = unanswered ? -1 : asked;
  let status;
  try {
    if (!painters.size) (await (await ask("controls")).json()).filter(({ name }) => !$(name)).forEach(addControl);
    status = await (await ask("status")).json();
  } catch {
    $("figures").textContent = "unmurk is not answering";
    return;
  }
  const figures = `${status.rate.toFixed(0)} fps · delay ${(1000 * status.delay).toFixed(0)} ms · ${status.dropped} dropped`;
  $("figures").textContent = status.problem ? `Waiting: ${status.problem}` : figures;
  Object.assign($("troubles"), { hidden: !status.troubles.length, textContent: status.troubles.join("\n") });
  if (before === asked) showControls(status.controls); // A joystick may have changed them.
}

let lastGroup;
function addControl({ name, kind, automatic, about, between, group }) {
  const id = `control-${name}`, row = make("div", { className: "control", title: about }), shown = make("output");
  const input = make("input", { id, type: { switch: "checkbox", number: "range", colour: "color" }[kind] });
  const auto = make("button", { textContent: kind === "colour" ? "None" : "Auto", onclick: () => change(name, "auto") });
  const hex = (levels) => "#" + levels.map((level) => Math.round(level).toString(16).padStart(2, "0")).join("");
  const levels = () => input.value.match(/\w\w/g).map((level) => parseInt(level, 16));
  if (kind === "number") Object.assign(input, { min: between[0], max: between[1], step: (between[1] - between[0]) / 100 });
  input.oninput = () => change(name, kind === "switch" ? input.checked : kind === "colour" ? levels() : input.value);
  if (kind === "number") input.ondblclick = () => change(name, "reset");
  row.append(make("label", { htmlFor: id, textContent: name }), shown, ...(automatic ? [auto] : []), input);
  if (group && group !== lastGroup) $("sliders").append(make("h2", { textContent: (lastGroup = group) }));
  $("sliders").append(row);
  painters.set(name, (value) => {
    auto.ariaPressed = value === null;
    if (kind === "switch") input.checked = value;
    else if (kind === "colour") input.value = hex(value ?? [128, 128, 128]);
    else [input.value, shown.value] = [value ?? (between[0] + between[1]) / 2, value?.toFixed(2) ?? ""];
  });
}

$("bypass").onclick = () => change("bypass", "toggle");
$("split").onclick = () => change("split", "toggle");
$("reset").onclick = () => change("reset", "");
$("adjust").onclick = () => ($("adjust").ariaPressed = !($("adjustments").hidden = !$("adjustments").hidden));
$("full").onclick = () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen());
$("snapshot").onclick = () => {
  if (!picture) return;
  const href = URL.createObjectURL(picture), time = new Date().toISOString().replaceAll(":", "-");
  make("a", { href, download: `unmurk-${time}.jpg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
};
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  // On a keyboard with no Latin letters, the key's place counts.
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
  [...document.querySelectorAll("nav button")].find((button) => button.ariaKeyShortcuts === letter)?.click();
});

forever(draw, 0);
forever(showStatus, 300);
setInterval(watch, 100);
